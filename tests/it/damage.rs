//! Every call's answer is damaged in every way, and none may lead to a wrong change, a lost request or an untrue word.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Arc, Mutex};

use cluster_sweeper::Kind;
use cluster_sweeper::sandbox::event_history::CONTROLLERS_AGENT;
use cluster_sweeper::sandbox::scenarios::{ZONE, issuer};
use cluster_sweeper::sandbox::{
    AUDIT_TASKS, DEAD_LETTERS, Environment, Fault, REGION, REPLIES, REQUESTS, Request, Resource, Sandbox, Stack, Type,
    World,
};
use serde_json::{Value, json};

use crate::cloudformation::load;
use crate::kinds::{deletion_event, our_snapshot};
use crate::support::add_a_letter_not_to_retry;
use crate::support::*;
use crate::template::{TAG_ON_CREATION, actions, iam_action, is_a_sweeps};

const WEB_PAGE: &str = "<!DOCTYPE html><html><body><p>Please sign in</p></body></html>";
/// How often the call loop tries. A damage that lasts this long reaches the caller.
const ATTEMPTS: usize = 4;

/// Works through the damages of each distinct call, over as many runs as that takes.
#[derive(Clone, Default)]
struct Damager(Arc<Mutex<Progress>>);

#[derive(Default)]
struct Progress {
    /// How many damaged answers each call has had.
    given: BTreeMap<String, usize>,
    finished: BTreeSet<String>,
    actions: BTreeSet<String>,
    damaged_in_this_run: bool,
}

/// Calls that differ only in a message's text, receipt or queue, or in a journal's entry, count as one.
/// So do snapshots that differ in when they expire, and calls for the same resources' tags, whose order depends on
/// which other calls have failed.
fn identity(call: &Request) -> String {
    match call.call.split(':').next().unwrap() {
        "sqs" => format!("{} {}", call.call, call.queue().split("-reply-").next().unwrap()),
        "states" | "events" | "sns" | "dynamodb" => call.call.to_string(),
        _ if call.call.ends_with("CreateSnapshot") => call.call.to_string(),
        _ if call.call.ends_with("DescribeTags") => {
            let ids = [call.list("ResourceArns.member"), call.list("LoadBalancerNames.member")].concat();
            format!("{} {:?}", call.call, BTreeSet::from_iter(ids))
        }
        _ => format!("{} {} {}", call.account, call.call, call.params),
    }
}

impl Damager {
    /// Runs `scenario` until each of its calls has been answered with nothing, with a web page, and with its true
    /// answer cut after each tag. Returns those calls' IAM actions.
    async fn exhaust(scenario: impl AsyncFn(&Damager)) -> BTreeSet<String> {
        let damager = Self::default();
        loop {
            scenario(&damager).await;
            let mut progress = damager.0.lock().unwrap();
            if !std::mem::take(&mut progress.damaged_in_this_run) {
                let unfinished: Vec<_> =
                    progress.given.keys().filter(|call| !progress.finished.contains(*call)).collect();
                assert!(
                    unfinished.is_empty(),
                    "a damaged answer was accepted, so these never came again: {unfinished:#?}"
                );
                return progress.actions.clone();
            }
        }
    }

    /// Damages the calls that `is_picked` picks.
    fn install(&self, sandbox: &Sandbox, is_picked: impl Fn(&Request, &mut World) -> bool + Send + 'static) {
        let progress = self.0.clone();
        sandbox.world().hook(move |call, world| {
            let mut progress = progress.lock().unwrap();
            progress.finished.extend(world.answered_whole.drain(..).map(|call| identity(&call)));
            if !is_picked(call, world) || progress.finished.contains(&identity(call)) {
                return None;
            }
            progress.damaged_in_this_run = true;
            progress.actions.insert(iam_action(&call.call));
            let given = progress.given.entry(identity(call)).or_default();
            *given += 1;
            Some(match *given - 1 {
                number if number < ATTEMPTS => Fault::Impostor(200, ""),
                number if number < 2 * ATTEMPTS => Fault::Impostor(200, WEB_PAGE),
                number => Fault::CutShort(number - 2 * ATTEMPTS),
            })
        });
    }

    fn collect(&self, sandbox: &Sandbox) {
        self.0.lock().unwrap().finished.extend(sandbox.world().answered_whole.drain(..).map(|call| identity(&call)));
    }
}

/// Delivers the requests once, and checks that each is still queued, is a dead letter, or has had its answer.
async fn deliver(stack: &Stack, requests: &[Value]) {
    requests.iter().for_each(|request| _ = stack.send(request));
    stack.deliver(&mut Environment::default()).await;
    let mut world = stack.sandbox.world();
    for request in requests {
        let sent = request.to_string();
        let is_held = [REQUESTS, DEAD_LETTERS].iter().any(|q| world.queue(q).iter().any(|m| m.body == sent));
        let is_finished = |body: &String| body.contains(&request["id"].to_string()) && !body.contains("\"blocked\"");
        let has_reply = world.queue(REPLIES).iter().any(|reply| is_finished(&reply.body));
        let task_is_told = request["taskToken"].as_str().is_none_or(|token| world.tasks.contains_key(token));
        assert!(is_held || (has_reply && task_is_told), "lost: {request}");
    }
}

fn status_of(stack: &Stack, cluster: &str) -> Value {
    stack.reports().into_iter().find(|(_, report)| report["cluster"] == cluster).unwrap().1["status"].take()
}

/// One leak of each kind, and beside them things that only one read each protects.
fn add_leaks_and_traps(sandbox: &Sandbox) -> BTreeSet<String> {
    sandbox.with(|account| {
        let kept = |kind| new(kind).of_service("c").tag("~", "~").tag("cluster-sweeper/keep", "");
        account.add(kept(Type::Classic));
        account.add(kept(Type::Group));
        account.add(new(Type::Instance).in_state("running").cluster_tag("has-a-node", "owned"));
        account.add(new(Type::Eks).named("in-eks").in_state("ACTIVE"));
        for cluster in ["has-a-node", "in-eks"] {
            account.add(new(Type::Classic).of_service(cluster));
        }
        account.add(Resource { health: vec!["InService".into()], ..new(Type::Classic).of_service("busy") });
        let serving = account.add(new(Type::Network).of_service("busy"));
        account.add(Resource { health: vec!["healthy".into()], ..new(Type::TargetGroup).under(&serving) });

        let (nodes, group) = (account.add(new(Type::Group)), account.add(new(Type::Group).of_ingress("c")));
        let leaks = [
            new(Type::Classic).of_service("c"),
            new(Type::Network).of_service("c"),
            new(Type::TargetGroup).of_service("c"),
            new(Type::Interface).of_the_cni("c"),
            new(Type::Rule).under(&nodes).using(&group),
            Resource { egress: true, ..new(Type::Rule).under(&nodes).using(&group) },
        ];
        leaks.map(|leak| account.add(leak)).into_iter().chain([group]).collect()
    })
}

fn requests_for(clusters: &[&str]) -> Vec<Value> {
    clusters.iter().map(|cluster| request(json!({ "cluster": cluster, "id": cluster }))).collect()
}

/// Whether only the kinds that are not always swept need the call.
fn is_a_further_kinds(call: &str) -> bool {
    let needs_it =
        |kind: &Kind| kind.spec().reads.iter().chain(kind.spec().changes).any(|own| own.action == iam_action(call));
    let is_the_proofs = call == "ec2:DescribeInstances";
    !is_the_proofs
        && Kind::all().find(|kind| kind.family().is_always_swept() && needs_it(kind)).is_none()
        && Kind::all().any(|kind| needs_it(&kind))
}

#[tokio::test(start_paused = true)]
async fn no_damaged_answer_leads_to_a_wrong_change_or_an_untrue_clean() {
    let mut damaged = Damager::exhaust(async |damager| {
        let stack = Stack::new(&Sandbox::paused());
        let leaks = add_leaks_and_traps(&stack.sandbox);
        // Interfaces are read by id only when one has changed, as in the next test.
        damager.install(&stack.sandbox, |call, _| {
            is_a_sweeps(&call.call)
                && !is_a_further_kinds(&call.call)
                && call.text("Filter.1.Name") != "network-interface-id"
        });
        deliver(&stack, &requests_for(&["c", "busy", "has-a-node", "in-eks"])).await;
        let removed = stack.sandbox.with(|account| account.removed());
        assert!(removed.is_subset(&leaks), "{removed:?}");
        assert!(status_of(&stack, "c") != "clean" || removed == leaks, "{removed:?}");
        assert!(["busy", "has-a-node", "in-eks"].iter().all(|cluster| status_of(&stack, cluster) != "clean"));
        damager.collect(&stack.sandbox);
    })
    .await;

    // Only a dry run asks what would block a deletion.
    let dry_runs = Damager::exhaust(async |damager| {
        let stack = Stack::new(&Sandbox::paused());
        stack.sandbox.with(|account| {
            account.add(Resource { protected: true, ..new(Type::Network).of_service("protected") });
            account.add(Resource { endpoint_service: true, ..new(Type::Network).of_service("offered") });
        });
        damager.install(&stack.sandbox, |call, _| {
            call.call.ends_with("Attributes") || call.call.ends_with("Configurations")
        });
        let requests =
            ["protected", "offered"].map(|name| request(json!({ "cluster": name, "id": name, "dryRun": true })));
        requests.iter().for_each(|request| _ = stack.send(request));
        stack.deliver(&mut Environment::default()).await;
        assert!(stack.reports().iter().all(|(_, report)| report["forecast"] != "clean"));
        damager.collect(&stack.sandbox);
    });
    damaged.extend(dry_runs.await);

    // Only a batch renews its proofs from a list of clusters.
    let lists = Damager::exhaust(async |damager| {
        let stack = Stack::new(&Sandbox::paused());
        let clusters = ["a", "b", "reborn"];
        let [.., its_balancer] =
            clusters.map(|c| stack.sandbox.with(|account| account.add(new(Type::Classic).of_service(c))));
        stack
            .sandbox
            .world()
            .before("elb:DescribeTags", |account| _ = account.add(new(Type::Eks).named("reborn").in_state("CREATING")));
        damager.install(&stack.sandbox, |call, _| &*call.call == "eks:ListClusters");
        deliver(&stack, &requests_for(&clusters)).await;
        assert!(stack.sandbox.with(|account| account.get(&its_balancer).is_some()));
        damager.collect(&stack.sandbox);
    });
    damaged.extend(lists.await);

    // Only a cluster that is asleep, or that has a load balancer with a name of its own, needs these.
    let evidence = Damager::exhaust(async |damager| {
        let stack = Stack::new(&Sandbox::paused());
        let now = stack.sandbox.world().now();
        let named = stack.sandbox.with(|account| {
            account.add(new(Type::Classic).of_service("asleep"));
            account.add_scaling_group("asleep", VPC);
            account.add_adopted_balancer("c", VPC, now);
            let named = account.add(Resource { created: now, ..new(Type::Application).named("shop").of_ingress("c") });
            account.record_creation(&named, "controller", CONTROLLERS_AGENT);
            named
        });
        let picked = ["autoscaling:DescribeAutoScalingGroups", "ec2:DescribeSubnets", "cloudtrail:LookupEvents"];
        let is_about_a_deletion = |call: &Request| call.params.to_string().contains("DeleteCluster");
        damager.install(&stack.sandbox, move |call, _| picked.contains(&&*call.call) && !is_about_a_deletion(call));
        deliver(&stack, &requests_for(&["c", "asleep"])).await;
        let removed = stack.sandbox.with(|account| account.removed());
        assert!(removed.iter().all(|id| *id == named), "{removed:?}");
        assert!(status_of(&stack, "c") != "clean" || removed.len() == 1);
        damager.collect(&stack.sandbox);
    });
    damaged.extend(evidence.await);
    let mut granted = actions(&load("member-role.yaml"), "Allow", |_, _| true);
    granted.retain(|action| !is_a_further_kinds(action) && action != TAG_ON_CREATION);
    assert_eq!(damaged, granted);
}

/// Adds what a request for one further kind would remove and what it must not, and returns it with the former's ids.
fn add_further_leak_and_trap(sandbox: &Sandbox, word: &str) -> (Value, Vec<String>) {
    let kept = |resource: Resource| resource.tag("cluster-sweeper/keep", "");
    let mut body = request(json!({ "alsoDelete": word }));
    if word == "oidc-provider" {
        body = deletion_event(sandbox, "c", &issuer(REGION, 7));
    }
    let leaks = sandbox.with(|account| match word {
        "instance" => vec![account.add(Resource::karpenter_node("c", VPC))],
        "volume" => {
            account.add(kept(Resource::claimed_volume("c")));
            vec![account.add(Resource::claimed_volume("c")), account.add(our_snapshot("c", "2025-01-01"))]
        }
        "launch-template" => {
            account.add(kept(Resource::karpenter_template("c")));
            vec![account.add(Resource::karpenter_template("c"))]
        }
        "instance-profile" => {
            account.add(kept(Resource::karpenter_profile("c", REGION, 1)));
            vec![account.add(Resource::karpenter_profile("c", REGION, 2))]
        }
        "log-group" => {
            account.add(kept(new(Type::LogGroup).named("/aws/containerinsights/c/host")));
            vec![account.add(Resource::control_plane_logs("c"))]
        }
        "dns-record" => {
            let balancer = account.add(new(Type::Classic).of_service("c"));
            account.add(account.alias_of(&balancer, "by-hand.example.com", "A"));
            account.publish(&balancer, "www.example.com").into_iter().chain([balancer]).collect()
        }
        "guardduty" => account.add_guardduty(VPC).into(),
        _ => vec![account.add(Resource::oidc_provider(&issuer(REGION, 7)))],
    });
    (body, leaks)
}

#[tokio::test(start_paused = true)]
async fn no_damaged_answer_about_a_further_kind_leads_to_a_wrong_change_or_an_untrue_clean() {
    let mut damaged = BTreeSet::new();
    for word in Kind::all().filter_map(Kind::word).collect::<BTreeSet<_>>() {
        let specs = Kind::all().filter(|kind| kind.word() == Some(word)).map(Kind::spec);
        let own: Vec<&str> =
            specs.flat_map(|spec| spec.reads.iter().chain(spec.changes)).map(|call| call.action).collect();
        let scenario = async |damager: &Damager| {
            let mut stack = Stack::new(&Sandbox::paused());
            stack.variables.extend([
                ("SWEEPER_DNS_ZONES", ZONE.into()),
                ("SWEEPER_ALSO_DELETE", word.into()),
                ("SWEEPER_SNAPSHOT_DAYS", "7".into()),
            ]);
            let ((body, leaks), own) = (add_further_leak_and_trap(&stack.sandbox, word), own.clone());
            damager
                .install(&stack.sandbox, move |call, _| own.contains(&&*call.call) && is_a_further_kinds(&call.call));
            stack.send(body);
            stack.deliver(&mut Environment::default()).await;
            // A volume goes in a later delivery, once its snapshot has completed.
            if word == "volume" {
                stack.drain().await;
            }
            let removed = stack.sandbox.with(|account| account.removed());
            assert!(removed.iter().all(|id| leaks.contains(id)), "{word}: {removed:?}");
            assert!(status_of(&stack, "c") != "clean" || removed.len() == leaks.len(), "{word}: {removed:?}");
            damager.collect(&stack.sandbox);
        };
        damaged.extend(Damager::exhaust(scenario).await);
    }

    // These reads serve only a report, which must have what they find or say that they failed.
    let reports = Damager::exhaust(async |damager| {
        let stack = Stack::new(&Sandbox::paused());
        stack.sandbox.with(|account| {
            _ = [Type::Address, Type::NatGateway].map(|kind| account.add(new(kind).cluster_tag("c", "owned")));
            account.add(Resource { protected: true, ..Resource::karpenter_node("c", VPC) });
        });
        let picked = ["ec2:DescribeAddresses", "ec2:DescribeNatGateways", "ec2:DescribeInstanceAttribute"];
        damager.install(&stack.sandbox, move |call, _| picked.contains(&&*call.call));
        stack.send(request(json!({ "dryRun": true, "alsoDelete": "instance" })));
        stack.deliver(&mut Environment::default()).await;
        let (_, report) = stack.reports().remove(0);
        let told = leftovers(&report).len() + report["unread"].as_array().map_or(0, Vec::len);
        assert!(told == 2 && report["forecast"] != "clean", "{report:#}");
        damager.collect(&stack.sandbox);
    });
    damaged.extend(reports.await);
    let mut granted = actions(&load("member-role.yaml"), "Allow", |_, _| true);
    granted.retain(|action| is_a_further_kinds(action));
    assert_eq!(damaged, granted);
}

#[tokio::test(start_paused = true)]
async fn no_damaged_closing_listing_hides_what_arrived_late() {
    Damager::exhaust(async |damager| {
        let stack = Stack::new(&Sandbox::paused());
        stack.sandbox.with(|account| account.add(new(Type::Classic).of_service("c")));
        let attached_late = stack.sandbox.with(|account| account.add(new(Type::Interface).of_the_cni("c")));
        let interface = attached_late.clone();
        stack.sandbox.world().before("elb:DeleteLoadBalancer", move |account| {
            account.edit(&interface).parent = Some("a server".into());
            for kind in [Type::Classic, Type::Network, Type::TargetGroup, Type::Group] {
                account.add(new(kind).of_ingress("c"));
            }
            account.add(new(Type::Interface).of_the_cni("c"));
        });
        damager.install(&stack.sandbox, |call, world| {
            call.call.contains(":Describe") && !is_a_further_kinds(&call.call) && world.count(":Delete") == 1
        });
        deliver(&stack, &requests_for(&["c"])).await;
        assert!(status_of(&stack, "c") != "clean" || stack.sandbox.with(|account| account.all().count()) == 1);
        assert_ne!(outcome_of(&stack.reports()[0].1, &attached_late), "gone");
        damager.collect(&stack.sandbox);
    })
    .await;
}

#[tokio::test(start_paused = true)]
async fn no_damaged_answer_loses_a_request_or_its_report() {
    let mut damaged = Damager::exhaust(async |damager| {
        let mut stack = Stack::new(&Sandbox::paused());
        let settings = [("SWEEPER_EVENT_BUS", "bus"), ("SWEEPER_ACCOUNTS", MEMBER), ("SWEEPER_ROLE_NAME", "member")];
        stack.variables.extend(settings.map(|(name, value)| (name, value.to_owned())));
        stack.variables.insert("SWEEPER_NOTIFY_TOPIC_ARN", TOPIC.into());
        stack.sandbox.with(|account| account.add(new(Type::Eks).named("slow").in_state("DELETING")));
        damager.install(&stack.sandbox, |call, _| !is_a_sweeps(&call.call));
        let requests = [
            request(json!({ "id": "succeeds", "taskToken": "succeeds", "account": MEMBER })),
            request(json!({ "id": "fails", "taskToken": "fails", "cluster": "*" })),
            request(json!({ "id": "waits", "cluster": "slow" })),
        ];
        deliver(&stack, &requests).await;
        let mut world = stack.sandbox.world();
        let is_queued =
            |world: &mut World, id: &str| world.queue(REQUESTS).iter().any(|message| message.body.contains(id));
        assert!(is_queued(&mut world, "fails") || !world.queue(DEAD_LETTERS).is_empty());
        assert!(is_queued(&mut world, "succeeds") || world.events.iter().any(|e| e.to_string().contains("succeeds")));
        drop(world);
        damager.collect(&stack.sandbox);
    })
    .await;

    let hourly = Damager::exhaust(async |damager| {
        let stack = Stack::new(&Sandbox::paused());
        stack.sandbox.world().send(DEAD_LETTERS, "due");
        add_a_letter_not_to_retry(&stack.sandbox, "stays");
        damager.install(&stack.sandbox, |_, _| true);
        _ = stack.run_schedule().await;
        let copies =
            [REQUESTS, DEAD_LETTERS].map(|q| stack.sandbox.world().queue(q).iter().filter(|m| m.body == "due").count());
        assert_ne!(copies, [0, 0]);
        damager.collect(&stack.sandbox);
    });
    damaged.extend(hourly.await);

    let audits = Damager::exhaust(async |damager| {
        let mut stack = Stack::new(&Sandbox::paused());
        stack.variables.extend([("SWEEPER_ACCOUNTS", "organization".into()), ("SWEEPER_ROLE_NAME", "member".into())]);
        stack.sandbox.world().organization.insert(MEMBER.into(), "ACTIVE");
        damager.install(&stack.sandbox, |call, _| !call.call.starts_with("dynamodb:"));
        let has_started = stack.start_audit().await.is_ok();
        let is_queued = stack.sandbox.world().queue(AUDIT_TASKS).iter().any(|task| task.body.contains(MEMBER));
        assert!(is_queued || !has_started);
        damager.collect(&stack.sandbox);
    });
    damaged.extend(audits.await);
    let mut granted = crate::template::granted_calls(&load("template.yaml"));
    granted.retain(|action| !is_a_sweeps(action) && !action.starts_with("logs:") && action != "sqs:GetQueueAttributes");
    assert_eq!(damaged, granted);
}

#[tokio::test(start_paused = true)]
async fn a_command_with_a_damaged_answer_fails_or_says_what_it_would_have_said() {
    let account = || {
        let sandbox = Sandbox::paused();
        let ids = sandbox.with(|account| {
            let ids = [Type::Subnet, Type::InternetGateway, Type::Group, Type::NatGateway, Type::Endpoint];
            ids.map(|kind| account.add(new(kind).of_ingress("c")))
        });
        (sandbox, ids)
    };
    let [subnet, gateway, ..] = account().1;
    let functions = actions(&load("member-role.yaml"), "Allow", |_, _| true);
    let mut damaged = functions.clone();
    let explains = [subnet, gateway, VPC.into(), OTHER_VPC.into()].map(|id| format!("explain {id}"));
    for command in explains.iter().map(String::as_str).chain(["orphans --all-regions", "send c --wait"]) {
        let output = async |sandbox: &Sandbox| {
            let screen = Screen::default();
            (screen.run(sandbox, command).await, screen.out.take())
        };
        let undamaged = output(&account().0).await;
        let actions = Damager::exhaust(async |damager| {
            let ((sandbox, _), functions) = (account(), functions.clone());
            // The calls that the function makes too have their turn above.
            let is_picked = move |action: &str| {
                !functions.contains(action) && !action.ends_with("Message") && !action.starts_with("dynamodb:")
            };
            damager.install(&sandbox, move |call, _| is_picked(&iam_action(&call.call)));
            let result = output(&sandbox).await;
            let says_what_it_missed = result.1.contains("Could not see");
            assert!(
                result == undamaged || result == (1, String::new()) || says_what_it_missed,
                "{command}: {result:?}"
            );
            damager.collect(&sandbox);
        });
        damaged.extend(actions.await);
    }
    let others = ["sts:GetCallerIdentity", "cloudformation:DescribeStacks", "sqs:CreateQueue", "sqs:DeleteQueue"];
    let missed: Vec<_> = crate::docs::read_only_policy()
        .into_iter()
        .chain(others.map(String::from))
        .filter(|a| !damaged.contains(a))
        .collect();
    assert!(missed.is_empty(), "{missed:?}");
}

#[tokio::test(start_paused = true)]
async fn doctor_calls_nothing_sound_or_faulty_on_a_damaged_answer() {
    let undamaged = as_json(&*crate::doctor::sound_stack().await, "doctor --role-name admin").await.1;
    let damaged = Damager::exhaust(async |damager| {
        let rig = crate::doctor::sound_stack().await;
        // The calls that other commands make too have their turn above.
        let is_shared = |call: &str| ["sts:", "cloudformation:", "dynamodb:Query"].iter().any(|c| call.starts_with(c));
        damager.install(&rig, move |call, _| !is_shared(&call.call));
        for check in as_json(&rig, "doctor --role-name admin").await.1.as_array().unwrap() {
            assert!(check["verdict"] == "unchecked" || undamaged.as_array().unwrap().contains(check), "{check}");
        }
        damager.collect(&rig);
    });
    assert!(
        damaged
            .await
            .is_superset(&BTreeSet::from(["iam:GetRolePolicy", "cloudtrail:GetEventSelectors"].map(Into::into)))
    );
}

#[tokio::test(start_paused = true)]
async fn a_well_formed_answer_without_its_list_is_not_an_empty_list() {
    for call in ["DescribeInstances", "eks:", "DescribeLoadBalancers", "DescribeTargetGroups", "DescribeTags", "Health"]
        .into_iter()
        .chain(["DescribeSecurityGroups", "DescribeSecurityGroupRules", "DescribeNetworkInterfaces"])
    {
        let rig = Rig::new();
        rig.world().fail(call, Fault::Hollow, usize::MAX);
        assert_ends(&rig.sweep_c().await, "exhausted", "incomplete answer");
        assert!(rig.removed().is_empty(), "{call}");
    }
}

#[tokio::test(start_paused = true)]
async fn a_tag_answer_that_leaves_a_resource_out_is_asked_again() {
    let rig = Rig::new();
    let empty =
        "<DescribeTagsResponse><DescribeTagsResult><TagDescriptions/></DescribeTagsResult></DescribeTagsResponse>";
    rig.world().fail("elbv2:DescribeTags", Fault::Impostor(200, empty), 1);
    rig.sweep_c().await;
    assert_eq!((rig.statuses(), rig.removed()), (vec!["clean".into()], rig.c.leaks()));
}

#[tokio::test(start_paused = true)]
async fn a_proxy_that_forbids_a_call_reaches_a_person_at_the_fourth_delivery() {
    let rig = Rig::new();
    rig.world().fail("DeleteLoadBalancer", Fault::Impostor(403, WEB_PAGE), usize::MAX);
    assert_ends(&rig.sweep_c().await, "blocked", "HTTP 403");
    assert_eq!(rig.statuses().len(), 4);
}
