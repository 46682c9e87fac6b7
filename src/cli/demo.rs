//! `demo`: the real function at work on the simulated account.

use std::collections::BTreeSet;

use itertools::Itertools;
use serde_json::{Value, json};
use tokio::time::Instant;

use super::exit::Exit;
use super::{Console, layout, render};
use crate::model::Kind;
use crate::model::report::{Outcome, Report, Resource as Reported};
use crate::sandbox::{DEAD_LETTERS, Resource, Sandbox, Stack, Type};
use crate::text::counted;

const WITH_AN_ADOPTED_BALANCER: &str = "shop-staging";
const WITH_NODES: &str = "batch-jobs";
const STUCK_VPC: &str = "vpc-0a1b2c3d4e5f60007";
const FURTHER_KINDS: &str = "instance,volume";
const REQUESTS: [(&str, &str); 5] = [
    (WITH_AN_ADOPTED_BALANCER, "was deleted, and left load balancers behind; Terraform made one"),
    ("search-dev", "was deleted, and AWS is slow to release its interfaces"),
    ("payments-old", "was deleted, and one load balancer has deletion protection"),
    (WITH_NODES, "was deleted, and its Karpenter nodes and its volume are asked for"),
    ("shop-prod", "is alive, in shop-staging's VPC, and was named by mistake"),
];

pub async fn run(console: &dyn Console, sandbox: &Sandbox, as_json: bool) -> Exit {
    // The delays' jitter would otherwise change the output from run to run.
    fastrand::seed(1);
    let is_neighbours =
        |r: &&Resource| r.tags.iter().any(|(key, value)| key.ends_with("/shop-prod") || value == "shop-prod");
    let count_neighbours = || sandbox.with(|account| account.all().filter(is_neighbours).count());
    let (stack, started, neighbours) = (Stack::new(sandbox), Instant::now(), count_neighbours());
    let also_delete = |cluster| (cluster == WITH_NODES).then_some(FURTHER_KINDS);
    let ids =
        REQUESTS.map(|(cluster, _)| stack.send(json!({ "cluster": cluster, "alsoDelete": also_delete(cluster) })));
    stack.drain().await;

    let reports = stack.reports();
    let calls =
        sandbox.world().calls.iter().map(|call| call.name.to_string()).sorted().dedup_with_count().collect_vec();
    let letters = sandbox.world().queue(DEAD_LETTERS).clone();
    if as_json {
        let calls: Value = calls.iter().map(|(count, name)| (name, *count)).collect();
        console.print(&render::json(
            &json!({ "reports": reports.iter().map(|(_, report)| report).collect_vec(), "calls": calls }),
        ));
        return Exit::Clean;
    }

    console
        .print("This account is simulated: nothing here reaches AWS.\nThe function and the AWS SDK are the real ones.");
    for (id, (cluster, story)) in ids.iter().zip(REQUESTS) {
        console.print(&format!("\n{} {story}.", render::paint(render::BOLD, cluster)));
        let own = reports.iter().filter(|(message, _)| message == id);
        let mut shown = BTreeSet::new();
        for (delivery, report) in
            own.filter_map(|(_, report)| serde_json::from_value::<Report>(report.clone()).ok()).enumerate()
        {
            let is_a_spared_balancer = |r: &Reported| {
                r.outcome == Outcome::Kept && r.kind == Kind::LoadBalancer && cluster == WITH_AN_ADOPTED_BALANCER
            };
            let acted_on = report
                .resources
                .iter()
                .filter(|r| is_a_spared_balancer(r) || !matches!(r.outcome, Outcome::Kept | Outcome::Waiting));
            // A report also has what the earlier deliveries removed.
            let acted_on = acted_on.filter(|r| r.outcome != Outcome::Planned && shown.insert(r.id.clone()));
            render::resources(&acted_on.collect_vec(), false).iter().for_each(|line| console.print(line));
            let ending = format!("Delivery {} ends {}", delivery + 1, render::verdict(&report));
            console.print(&layout::wrap(&ending, "  ", "    "));
        }
        for letter in letters.iter().filter(|letter| letter.body.contains(cluster)) {
            let outcome =
                if letter.attributes["retry"] == "true" { "is retried every hour" } else { "waits for a person" };
            console.print(&format!("  The request is now a dead letter, which {outcome}."));
        }
    }
    console.print(&format!("  {} of its {neighbours} resources are untouched.", count_neighbours()));

    let total = counted(calls.iter().map(|(count, _)| count).sum(), "call");
    console.print(&format!("\n{total} in {} simulated seconds, from the account's log:", started.elapsed().as_secs()));
    let by_service = calls.iter().chunk_by(|(_, name)| name.split(':').next().unwrap_or_default());
    let sum = |calls: Vec<&(usize, String)>| calls.iter().map(|(count, _)| count).sum::<usize>();
    let rows =
        by_service.into_iter().map(|(service, calls)| vec![format!("{:>4}", sum(calls.collect())), service.into()]);
    console.print(&layout::columns(rows).join("\n"));
    free_a_stuck_vpc(console, sandbox).await
}

async fn free_a_stuck_vpc(console: &dyn Console, sandbox: &Sandbox) -> Exit {
    sandbox.with(|account| {
        account.add_cluster("preview-7", STUCK_VPC);
        account.add(Resource::new(Type::Subnet, STUCK_VPC));
    });
    let words = ["cluster-sweeper", "clean", STUCK_VPC, "--yes"];
    let command = render::paint(render::BOLD, &words.join(" "));
    console.print(&format!("\nWith no function, when a destroy is stuck and its error gives only an id:\n$ {command}"));
    Box::pin(super::run(words, console, sandbox)).await
}
