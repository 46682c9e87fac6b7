//! What must hold for every kind of resource. A new kind joins by existing: `specimen` has no wildcard arm.

use std::collections::BTreeSet;

use cluster_sweeper::Kind;
use cluster_sweeper::sandbox::scenarios::{ZONE, issuer};
use cluster_sweeper::sandbox::{Account, Fault, REGION, Resource, Sandbox, Stack, Type};
use serde_json::{Value, json};

use crate::cloudformation::{DeployedTemplate, load, parameters};
use crate::iam::Iam;
use crate::kinds::{add_provider_of_a_dying_cluster, deletion_event, our_snapshot};
use crate::support::*;
use crate::template::{actions, iam_action, is_a_read};

const FURTHER_KINDS: &str = "--vpc vpc-0000000a --also-delete all --dns-zone Z0123456789EXAMPLE";

/// One leak of a kind.
struct Specimen {
    id: String,
    terraform_type: &'static str,
    terraform_id: String,
}

/// Adds a leak of `cluster`, with whatever else it needs in order to be one.
fn specimen(kind: Kind, cluster: &str, account: &mut Account) -> Specimen {
    let vpc = if cluster == "c" { VPC } else { OTHER_VPC };
    let mut add = |resource| account.add(resource);
    let (id, terraform_type) = match kind {
        Kind::ClassicLoadBalancer => (add(new(Type::Classic).of_service(cluster)), "aws_elb"),
        Kind::LoadBalancer => (add(new(Type::Network).of_service(cluster)), "aws_lb"),
        Kind::TargetGroup => (add(new(Type::TargetGroup).of_service(cluster)), "aws_lb_target_group"),
        Kind::NetworkInterface => (add(new(Type::Interface).of_the_cni(cluster)), "aws_network_interface"),
        Kind::SecurityGroup => (add(new(Type::Group).of_ingress(cluster)), "aws_security_group"),
        Kind::SecurityGroupRule => {
            let (holder, named) = (add(new(Type::Group)), add(new(Type::Group).of_ingress(cluster)));
            (add(new(Type::Rule).under(&holder).using(&named)), "aws_vpc_security_group_ingress_rule")
        }
        Kind::Instance => (add(Resource::karpenter_node(cluster, VPC)), "aws_instance"),
        Kind::Volume => (add(Resource::claimed_volume(cluster)), "aws_ebs_volume"),
        Kind::Snapshot => {
            (add(our_snapshot(cluster, if cluster == "c" { "2025-01-01" } else { "2026-01-01" })), "aws_ebs_snapshot")
        }
        Kind::LaunchTemplate => (add(Resource::karpenter_template(cluster)), "aws_launch_template"),
        Kind::InstanceProfile => (add(Resource::karpenter_profile(cluster, REGION, 1)), "aws_iam_instance_profile"),
        Kind::LogGroup => (add(Resource::control_plane_logs(cluster)), "aws_cloudwatch_log_group"),
        Kind::OidcProvider => (add_provider_of_a_dying_cluster(account, cluster), "aws_iam_openid_connect_provider"),
        Kind::DnsRecord => {
            let balancer = add(new(Type::Network).of_service(cluster));
            let [id, _] = account.publish(&balancer, &format!("{cluster}.example.com"));
            return Specimen { id, terraform_type: "aws_route53_record", terraform_id: format!("{ZONE}_{cluster}_A") };
        }
        Kind::VpcEndpoint => (account.add_guardduty(vpc)[0].clone(), "aws_vpc_endpoint"),
        Kind::GuardDutyGroup => (account.add_guardduty(vpc)[1].clone(), "aws_security_group"),
        Kind::ElasticIp => (add(new(Type::Address).cluster_tag(cluster, "owned")), "aws_eip"),
        Kind::NatGateway => (add(new(Type::NatGateway).cluster_tag(cluster, "owned")), "aws_nat_gateway"),
        Kind::NetworkEndpoint
        | Kind::Subnet
        | Kind::RouteTable
        | Kind::NetworkAcl
        | Kind::InternetGateway
        | Kind::EgressOnlyGateway
        | Kind::Vpc => {
            unreachable!("the function does not know a network, which `network.rs` tests")
        }
    };
    Specimen { terraform_id: id.clone(), id, terraform_type }
}

fn removable_kinds() -> impl Iterator<Item = Kind> {
    Kind::of_the_function()
}

/// An account with a leak of the cluster `c`, and one of the same kind that belongs to `c-2`.
struct Trial {
    kind: Kind,
    stack: Stack,
    ours: Specimen,
    foreign: Specimen,
    _iam: Iam,
}

impl Trial {
    fn new(kind: Kind) -> Self {
        let mut stack = Stack::new(&Sandbox::paused());
        let settings = [("SWEEPER_DNS_ZONES", ZONE), ("SWEEPER_MAX_RECEIVES", "6"), ("SWEEPER_SNAPSHOT_DAYS", "7")];
        stack.variables.extend(settings.map(|(name, value)| (name, value.into())));
        let [ours, foreign] =
            ["c", "c-2"].map(|cluster| stack.sandbox.with(|account| specimen(kind, cluster, account)));
        Self { kind, _iam: Iam::enforce(&stack.sandbox), stack, ours, foreign }
    }

    fn for_every_kind() -> impl Iterator<Item = Self> {
        removable_kinds().map(Self::new)
    }

    /// Asks for the trial's kind, unless `more` says otherwise, and returns the last report.
    async fn sweep(&self, more: Value) -> Value {
        let mut body = request(json!({ "alsoDelete": self.kind.word() }));
        body.as_object_mut().unwrap().extend(more.as_object().cloned().unwrap_or_default());
        // Only the deletion's record tells the issuer to a sweep that crashed before it had seen the cluster.
        if self.kind == Kind::OidcProvider && more.is_null() {
            body = deletion_event(&self.stack.sandbox, "c", &issuer(REGION, 0));
        }
        self.stack.send(body);
        self.stack.drain().await;
        self.stack.reports().pop().unwrap().1
    }

    fn has(&self, specimen: &Specimen) -> bool {
        self.stack.sandbox.with(|account| account.get(&specimen.id).is_some())
    }

    /// The specimen is still there, and that is because a sweep saw it and chose to leave it.
    #[track_caller]
    fn assert_kept(&self, report: &Value) {
        assert!(self.has(&self.ours), "{report:#}");
        match self.kind {
            // A kept node is a sign of life.
            Kind::Instance => assert_ends(report, "refused", &self.ours.id),
            Kind::SecurityGroupRule => assert_ends(report, "blocked", "marked to keep"),
            // An expired snapshot is no cluster's, so one that stays is not reported.
            Kind::Snapshot => assert_ends(report, "clean", "nothing"),
            _ => assert_eq!((&report["status"], outcome_of(report, &self.ours.id)), (&json!("clean"), "kept")),
        }
    }

    fn actions_made(&self) -> BTreeSet<String> {
        self.stack.sandbox.world().calls.iter().map(|call| iam_action(&call.name)).collect()
    }
}

#[tokio::test(start_paused = true)]
async fn what_was_not_asked_for_is_a_leftover_and_no_new_kind_is_among_the_resources() {
    let released = ["classic-load-balancer", "load-balancer", "target-group", "network-interface", "security-group"];
    let reported = Kind::of_the_function().chain([Kind::ElasticIp, Kind::NatGateway]);
    for trial in reported.filter(|kind| !kind.family().is_always_swept() && *kind != Kind::Snapshot).map(Trial::new) {
        let report = trial.sweep(json!({ "alsoDelete": null })).await;
        assert!(trial.has(&trial.ours) && leftovers(&report).contains(&&*trial.ours.id), "{report:#}");
        assert!(!leftovers(&report).contains(&&*trial.foreign.id), "{report:#}");
        assert_eq!(report["status"], if trial.kind == Kind::Instance { "blocked" } else { "clean" });
        let mut resources = report["resources"].as_array().unwrap().iter();
        assert!(resources.all(|resource| released.contains(&resource["kind"].as_str().unwrap())), "{report:#}");
    }
}

#[tokio::test(start_paused = true)]
async fn a_leak_goes_and_another_clusters_stays() {
    for trial in Trial::for_every_kind() {
        let report = trial.sweep(Value::Null).await;
        assert_eq!((&report["status"], outcome_of(&report, &trial.ours.id)), (&json!("clean"), "removed"));
        assert!(!trial.has(&trial.ours) && trial.has(&trial.foreign), "{:?}", trial.kind);
    }
}

#[tokio::test(start_paused = true)]
async fn the_keep_tag_keeps_it() {
    // A DNS record has no tags.
    for trial in Trial::for_every_kind().filter(|trial| trial.kind != Kind::DnsRecord) {
        trial
            .stack
            .sandbox
            .with(|account| account.edit(&trial.ours.id).tags.insert("cluster-sweeper/keep".into(), "".into()));
        trial.assert_kept(&trial.sweep(Value::Null).await);
    }
}

#[tokio::test(start_paused = true)]
async fn a_keep_list_keeps_it() {
    for trial in Trial::for_every_kind() {
        trial.assert_kept(&trial.sweep(json!({ "keep": [trial.ours.id] })).await);
    }
}

#[tokio::test(start_paused = true)]
async fn a_terraform_state_keeps_it() {
    for trial in Trial::for_every_kind() {
        let Specimen { terraform_id: id, terraform_type, .. } = &trial.ours;
        let managed =
            json!({ "mode": "managed", "type": terraform_type, "instances": [{ "attributes": { "id": id } }] });
        let file = tempfile::NamedTempFile::new().unwrap();
        serde_json::to_writer(&file, &json!({ "version": 4, "resources": [managed] })).unwrap();
        let clean = async |trial: &Trial, more: &str| {
            said(&trial.stack.sandbox, &format!("clean c --yes --timeout 2m --snapshot-days 7 {FURTHER_KINDS} {more}"))
                .await
        };
        let transcript = clean(&trial, &format!("--keep-state {}", file.path().display())).await;
        assert!(trial.has(&trial.ours) && transcript.contains("remove will be kept"), "{transcript}");
        let trial = Trial::new(trial.kind);
        let transcript = clean(&trial, "").await;
        assert!(!trial.has(&trial.ours) && transcript.contains("exit code 0"), "without the state: {transcript}");
    }
}

#[tokio::test(start_paused = true)]
async fn a_live_clusters_stays() {
    let node = new(Type::Instance).in_state("running").cluster_tag("c", "owned");
    for sign_of_life in [new(Type::Eks).named("c").in_state("ACTIVE"), node] {
        for trial in Trial::for_every_kind() {
            trial.stack.sandbox.with(|account| account.add(sign_of_life.clone()));
            assert_ne!(trial.sweep(Value::Null).await["status"], "clean");
            assert_eq!(trial.stack.sandbox.with(|account| account.removed()), BTreeSet::new());
        }
    }
}

#[tokio::test(start_paused = true)]
async fn a_denied_read_is_never_clean() {
    for kind in removable_kinds() {
        let mut denials = 0;
        for read in kind.spec().reads {
            let (trial, action) = (Trial::new(kind), iam_action(read.action));
            let denied = action.clone();
            let deny = Fault::Error("AccessDenied");
            trial.stack.sandbox.world().hook(move |call, _| (iam_action(&call.call) == denied).then_some(deny));
            let report = trial.sweep(Value::Null).await;
            // Some reads serve only a dry run, or a resource with more to it than the specimen has.
            if trial.actions_made().contains(&action) {
                denials += 1;
                assert!(report["status"] != "clean" && trial.has(&trial.ours), "{action} denied: {report:#}");
            }
        }
        assert!(denials > 0, "no read of {kind:?} was made");
    }
}

#[tokio::test(start_paused = true)]
async fn a_crash_at_any_call_is_harmless() {
    for undisturbed in Trial::for_every_kind() {
        undisturbed.sweep(Value::Null).await;
        // A crash at one read is like a crash at the read before it.
        let calls = undisturbed.stack.sandbox.world().calls.clone();
        let follows_a_read =
            |index: usize| index > 0 && [index - 1, index].iter().all(|at| is_a_read(&calls[*at].name));
        let numbers = (0..calls.len()).filter(|index| !follows_a_read(*index)).map(|index| index + 1);
        let leaks = undisturbed.stack.sandbox.with(|account| account.removed());
        for (number, after_effect) in numbers.flat_map(|number| [(number, false), (number, true)]).step_by(stride()) {
            let trial = Trial::new(undisturbed.kind);
            let Trial { stack, kind, .. } = &trial;
            let crash = Fault::Crash { after_effect };
            stack.sandbox.world().hook(move |_, world| (world.calls.len() == number).then_some(crash));
            trial.sweep(Value::Null).await;
            assert_eq!(stack.sandbox.with(|account| account.removed()), leaks, "{kind:?}, {crash:?} at call {number}");
            assert_eq!(stack.reports().pop().unwrap().1["status"], "clean", "{kind:?}, {crash:?} at call {number}");
        }
    }
}

#[test]
fn its_reads_are_always_granted_and_its_changes_only_when_switched_on_and_never_on_the_keep_tag() {
    let on_the_keep_tag = json!({ "Null": { "aws:ResourceTag/cluster-sweeper/keep": "false" } });
    let every_word: Vec<&str> = Kind::all().filter_map(Kind::word).collect();
    for role in [load("template.yaml"), load("member-role.yaml")] {
        let granted = |mode: &str, words: &[&str]| {
            let given = parameters(&[("Mode", mode), ("AlsoDelete", &words.join(",")), ("DnsZones", ZONE)]);
            let deployed = DeployedTemplate::new(&role, given);
            actions(&role, "Allow", |condition, _| condition.is_none_or(|name| deployed.holds(name)))
        };
        let denied = actions(&role, "Deny", |_, statement| statement["Condition"] == on_the_keep_tag);
        for kind in Kind::of_the_function() {
            for read in kind.spec().reads.iter().map(|call| iam_action(call.action)) {
                assert!(granted("report", &[]).contains(&read), "{read}");
            }
            let other_words: Vec<&str> = every_word.iter().copied().filter(|word| Some(*word) != kind.word()).collect();
            // Every sweep may delete groups, so GuardDuty's needs no right of its own.
            let is_always_granted = kind.word().is_none() || kind == Kind::GuardDutyGroup;
            for change in kind.spec().changes.iter().map(|call| iam_action(call.action)) {
                assert!(granted("delete", &Vec::from_iter(kind.word())).contains(&change), "{change}");
                assert_eq!(granted("delete", &other_words).contains(&change), is_always_granted, "{change}");
                assert!(!granted("report", &every_word).contains(&change), "{change}");
                assert!(denied.contains(&change) || kind == Kind::DnsRecord, "{change}");
            }
        }
    }
}
