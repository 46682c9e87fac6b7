//! The sweeps that version 0.2 left open carry on.

use cluster_sweeper::sandbox::{Account, DEAD_LETTERS, REQUESTS, Resource, Sandbox, Stack, Type};
use serde_json::Value;

use crate::iam::Iam;
use crate::support::*;

/// What each of the two clusters had before 0.2 began on it. The ids follow from this order.
struct Leaks {
    classic: String,
    protected: String,
    installers_group: String,
    volume: String,
}

fn add_leaks(account: &mut Account, cluster: &str) -> Leaks {
    let installers_group =
        account.add(new(Type::Group).named(&format!("{cluster}-nodes")).cluster_tag(cluster, "owned"));
    let protected = new(Type::Application).named(&format!("k8s-{cluster}-0123456789")).of_ingress(cluster);
    Leaks {
        classic: account.add(new(Type::Classic).of_service(cluster)),
        protected: account.add(Resource { protected: true, ..protected.using(&installers_group) }),
        installers_group,
        volume: account.add(Resource::claimed_volume(cluster)),
    }
}

/// Puts back the table, the queues and the snapshots as 0.2 left them.
fn restore(sandbox: &Sandbox, left: &Value) {
    let mut world = sandbox.world();
    world.table = serde_json::from_value(left["table"].clone()).unwrap();
    for queue in [REQUESTS, DEAD_LETTERS] {
        for stored in left[queue].as_array().unwrap() {
            let message = world.send(queue, stored["body"].as_str().unwrap());
            message.id = stored["id"].as_str().unwrap().into();
            message.sent = serde_json::from_value(stored["sent"].clone()).unwrap();
            message.attributes = serde_json::from_value(stored["attributes"].clone()).unwrap();
        }
    }
    for id in left["removed"].as_array().unwrap() {
        world.home().vanish(id.as_str().unwrap());
    }
    for stored in left["snapshots"].as_array().unwrap() {
        let [tags, created] = ["tags", "created"].map(|field| stored[field].clone());
        let (tags, created) = (serde_json::from_value(tags).unwrap(), serde_json::from_value(created).unwrap());
        world.home().add(Resource { tags, created, ..new(Type::Snapshot).under(stored["volume"].as_str().unwrap()) });
    }
}

#[tokio::test(start_paused = true)]
async fn a_waiting_request_and_a_dead_letter_finish_and_take_no_more_than_they_would_have() {
    let left: Value = project_file("tests/it/released/open-sweeps.json").parse().unwrap();
    let sandbox = Sandbox::paused();
    let _iam = Iam::enforce(&sandbox);
    let [dead, waiting] = ["dead", "waiting"].map(|cluster| sandbox.with(|account| add_leaks(account, cluster)));
    tokio::time::sleep(std::time::Duration::from_hours(1)).await;
    restore(&sandbox, &left);
    assert_eq!(as_json(&sandbox, "status").await.1.as_array().unwrap().len(), 2);

    let stack = Stack::new(&sandbox);
    for leaks in [&dead, &waiting] {
        sandbox.with(|account| account.edit(&leaks.protected).protected = false);
    }
    let trunk = sandbox
        .with(|account| account.add(new(Type::Interface).described("aws-k8s-trunk-eni").using(&dead.installers_group)));
    stack.run_schedule().await.unwrap();
    stack.drain().await;

    for (cluster, leaks) in [("dead", &dead), ("waiting", &waiting)] {
        let (_, report) = stack.reports().into_iter().rfind(|(_, report)| report["cluster"] == cluster).unwrap();
        assert_ends(&report, "clean", "removed");
        let ids = [&leaks.classic, &leaks.protected, &leaks.installers_group];
        assert_eq!(ids.map(|id| outcome_of(&report, id)), ["removed", "removed", "kept"]);
    }
    assert!(sandbox.with(|account| account.get(&dead.volume).is_some()), "its request did not ask for volumes");
    assert!(sandbox.with(|account| account.get(&trunk).is_some()), "0.2 took no untagged trunk interface");
    let expiries = sandbox.with(|account| {
        let snapshots = account.children(&waiting.volume, Type::Snapshot);
        snapshots.iter().map(|snapshot| snapshot.tags["cluster-sweeper/expires"] == "never").collect::<Vec<_>>()
    });
    assert_eq!(expiries, [false, true], "the old snapshot stays, and the volume is saved in one that lasts");
    assert_eq!(as_json(&sandbox, "status").await.1, Value::Array(Vec::new()));

    stack.send(r#"{"cluster": "dead"}"#);
    stack.drain().await;
    assert!(sandbox.with(|account| account.get(&trunk).is_none()), "a new request has this release's rules");
}
