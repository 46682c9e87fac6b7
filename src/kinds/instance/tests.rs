use super::assess::{Node, nodes};
use crate::kinds::listed::Details;
use crate::kinds::listed::fixture::*;
use crate::model::cluster::Instance;
use crate::plan::Plan;
use crate::plan::liveness::Liveness;

fn node(id: &str, state: &str, instance_type: &str) -> Instance {
    Instance {
        id: id.into(),
        vpc: Some("vpc-a".into()),
        state: state.into(),
        tags: tags(&format!("{OWNED} karpenter.sh/nodepool=default aws:eks:cluster-name=c")),
        instance_type: instance_type.into(),
        launched: Some(hours(-1)),
        ..Instance::default()
    }
}

fn plan_of(words: &str, instances: Vec<Instance>) -> Plan {
    let fixture = Fixture::asking_for(words);
    fixture.plan(nodes(
        &Liveness { signs_of_sleep: Ok(Vec::new()), eks: Ok(None), instances: Ok(instances) },
        &fixture.sweep,
    ))
}

#[test]
fn only_the_orphans_go() {
    let plan = plan_of("instance", vec![node("i-1", "running", "m5.large"), node("i-2", "shutting-down", "m5.large")]);
    assert_eq!([state_in(&plan, "i-1"), state_in(&plan, "i-2")], [READY, ABSENT]);
    assert_eq!(plan.items().next().unwrap().vpc.as_deref(), Some("vpc-a"));
    let by_hand = Instance { tags: tags(OWNED), ..node("i-2", "running", "m5.large") };
    assert_eq!(plan_of("instance", vec![node("i-1", "running", "m5.large"), by_hand]).items().count(), 0);
}

#[test]
fn a_node_has_a_price_only_if_it_runs_and_its_type_is_known() {
    let instances =
        vec![node("i-1", "running", "m5.large"), node("i-2", "stopped", "m5.large"), node("i-3", "running", "p5")];
    let listed = nodes(
        &Liveness { signs_of_sleep: Ok(Vec::new()), eks: Ok(None), instances: Ok(instances.clone()) },
        &Fixture::asking_for("").sweep,
    );
    assert_eq!(Node::describe(&listed[2]).unwrap(), "p5");
    let plan = plan_of("", instances);
    assert_eq!(Vec::from_iter(plan.leftovers().map(|leftover| leftover.monthly_usd)), [Some(70.08), Some(0.0), None]);
    assert!(state_in(&plan, "i-2").contains("it is stopped") && state_in(&plan, "i-3").contains("no list price"));
}
