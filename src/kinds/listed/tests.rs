//! What protects every kind, whatever its own rule says.

use super::fixture::*;
use super::*;
use crate::model::VpcId;
use crate::plan::ItemState;

/// A family that makes a case of whatever has the owned tag.
struct Plain;

impl Details for Plain {
    const FAMILY: Family = Family::LaunchTemplate;
    const KIND: Kind = Kind::LaunchTemplate;

    fn add_to(draft: &mut Draft, resources: &[&Listed<Self>]) {
        for listed in resources {
            let mut case = listed.case(listed.marks(draft.sweep).owned_tag());
            case.item.matched = !listed.tags.contains_key("unmatched");
            case.shows_that_the_cluster_ran = !listed.tags.contains_key("installers");
            case.add_to(draft);
        }
    }
}

fn template(more_tags: &str) -> Listed<Plain> {
    tagged(Kind::LaunchTemplate, "lt", &format!("{OWNED} {more_tags}"), Plain)
}

fn asking() -> Fixture {
    Fixture::asking_for("launch-template,guardduty")
}

#[test]
fn an_item_has_its_resources_name_vpc_and_time() {
    let (name, vpc, created) = (Some("name".to_owned()), Some(VpcId::from("vpc-a")), Some(hours(1)));
    let plan =
        asking().plan([template("").with(|it| (it.name, it.vpc, it.created) = (name.clone(), vpc.clone(), created))]);
    let item = plan.items().next().unwrap();
    assert_eq!((&item.name, &item.vpc, item.created, &item.state), (&name, &vpc, created, &ItemState::Ready));
}

#[test]
fn what_may_be_a_successors_or_a_namesakes_stays() {
    assert_starts(asking().outcome([template("").with(|it| it.created = Some(hours(2)))]), "kept: it was created at");
    let mut fixture = asking();
    fixture.sweep.state.namesake = Some("there is one".into());
    assert_starts(fixture.outcome([template("")]), "kept: only the name ties it");
    assert_eq!(fixture.outcome([template("").with(|it| it.kind = Kind::GuardDutyGroup)]), READY);
}

#[test]
fn what_is_in_no_vpc_waits_for_the_load_balancers_alone() {
    let beside = |kind, state| asking().with(kind, "other", state);
    assert_starts(beside(Kind::LoadBalancer, held()).outcome([template("")]), "cannot go now: it stays as long as");
    assert_eq!(beside(Kind::LoadBalancer, kept()).outcome([template("")]), READY);
    assert_eq!(beside(Kind::SecurityGroup, held()).outcome([template("")]), READY);
    assert_eq!(
        beside(Kind::LoadBalancer, held()).outcome([template("").with(|it| it.kind = Kind::GuardDutyGroup)]),
        READY
    );
}

#[test]
fn a_leftover_is_waste_unless_it_is_wanted_or_may_be_anothers() {
    let weakly_tied = |more: &str| tagged(Kind::LaunchTemplate, "lt", &format!("eks:eks-cluster-name=c {more}"), Plain);
    for (listed, is_unwanted, shows_that_it_ran) in [
        (template(""), true, true),
        (template("unmatched="), true, false),
        (template("installers="), true, false),
        (template("cluster-sweeper/keep="), false, false),
        (template("").with(|it| it.created = Some(hours(2))), false, false),
        (weakly_tied(""), true, false),
        (weakly_tied("cluster-sweeper/keep="), false, false),
        (weakly_tied("").with(|it| it.created = Some(hours(2))), false, false),
    ] {
        let (tags, plan) = (listed.tags.clone(), Fixture::asking_for("").plan([listed]));
        let found = (plan.leftovers().next().unwrap().is_unwanted, plan.shows_that_the_cluster_ran());
        assert_eq!(found, (is_unwanted, shows_that_it_ran), "{tags:?}");
    }
}
