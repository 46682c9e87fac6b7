use itertools::Itertools;

use super::*;
use crate::kinds::network::assess::holds::is_going;

/// Each item as `id:ItemState`, with `^` for one that is stuck behind another.
fn outline(plan: &Plan) -> String {
    let state = |state: &ItemState| match state {
        ItemState::Kept(_) => "Kept".into(),
        ItemState::Stuck(obstacle) => format!("{:?}", obstacle.severity),
        ItemState::Behind(obstacle) => format!("^{:?}", obstacle.severity),
        other => format!("{other:?}"),
    };
    plan.items().map(|item| format!("{}:{}", item.id, state(&item.state))).join(" ")
}

fn outline_of(inventory: &Inventory) -> String {
    outline(&plan_for(&sweep(), inventory))
}

fn hindered(inventory: &Inventory, obstacles: &[(&str, Severity)]) -> Plan {
    let obstacles = obstacles.iter().map(|(id, severity)| (key(id), Obstacle::new(*severity, "is stuck"))).collect();
    plan(&sweep(), &[inventory], &obstacles, &Plan::default())
}

fn rule(id: &str, holder: &str, named: &str) -> Rule {
    Rule { id: id.into(), group_id: holder.into(), referenced_group_id: Some(named.into()), ..Rule::default() }
}

/// The group `sg`, which a rule of `nodes` names, with these load balancers and target groups.
fn around_a_group(elb: impl IntoIterator<Item = ElbResource>, node_tags: &str) -> Inventory {
    let rules = vec![rule("sgr", "nodes", "sg"), rule("own", "sg", "sg"), rule("unrelated", "nodes", "other")];
    Inventory { rules, ..inventory(elb, [group("sg", OWNED), group("nodes", node_tags)]) }
}

fn with_balancer(tag_list: &str) -> Inventory {
    around_a_group([elb("lb", tag_list, &["sg"]), elb("tg", OWNED, &["lb"])], "")
}

#[test]
fn each_phase_waits_for_the_one_before() {
    let mut inventory = with_balancer(OWNED);
    inventory.balancers.push(ElbResource { kind: ElbKind::Classic, ..elb("classic", OWNED, &[]) });
    inventory.detached_interfaces.push(interface("", OWNED, &[]));
    assert_eq!(outline_of(&inventory), "classic:Ready lb:Ready tg:Queued eni:Queued sgr:Queued sg:Queued");
    inventory.balancers.clear();
    assert_eq!(outline_of(&inventory), "tg:Queued eni:Ready sgr:Queued sg:Queued");
    (inventory.target_groups, inventory.detached_interfaces) = Default::default();
    assert_eq!(outline_of(&inventory), "sgr:Ready sg:Queued");
    inventory.rules.remove(0);
    assert_eq!(outline_of(&inventory), "sg:Ready");
}

#[test]
fn a_balancer_that_stays_keeps_what_it_uses() {
    assert_eq!(outline_of(&with_balancer(KEPT)), "lb:Kept tg:Kept sg:Kept");
    assert_eq!(outline_of(&with_balancer("KubernetesCluster=d")), "tg:Kept sgr:^Held sg:Held");
    let blocked = hindered(&with_balancer(OWNED), &[("lb", Severity::Blocked)]);
    assert_eq!(outline(&blocked), "lb:Blocked tg:^Blocked sgr:^Blocked sg:^Blocked");
    let unread = plan_for(
        &sweep(),
        &inventory([elb("lb", KEPT, &[]), ElbResource { tags: None, ..elb("tg", "", &["lb"]) }], []),
    );
    assert_eq!(unread.items().map(|item| (&*item.id, item.matched)).collect_vec(), [("lb", true), ("tg", false)]);
}

#[test]
fn an_interface_lingers_or_holds_by_whose_it_is() {
    let used_by = |user: NetworkInterface, balancers: Vec<ElbResource>| {
        let detached_interfaces = vec![user.clone()];
        outline_of(&Inventory { detached_interfaces, group_users: vec![user], ..around_a_group(balancers, "") })
    };
    let described = |description| interface(description, "", &["sg"]);
    assert_eq!(used_by(described("ELB gone"), vec![]), "sgr:^Brief sg:Brief");
    assert_eq!(
        used_by(NetworkInterface { available: false, ..described("Amazon EKS c") }, vec![]),
        "sgr:^Brief sg:Brief"
    );
    assert_eq!(used_by(described("Amazon EKS c"), vec![]), "sgr:^Blocked sg:Blocked");
    assert_eq!(used_by(described("Amazon EKS c1"), vec![]), "sgr:^Held sg:Held");
    assert_eq!(used_by(described("ELB lb"), vec![elb("lb", "", &[])]), "sgr:^Held sg:Held");
    assert_eq!(used_by(interface("", KEPT, &["sg"]), vec![]), "eni:Kept sgr:^Held sg:Held");
    assert_eq!(used_by(interface("", OWNED, &["sg"]), vec![]), "eni:Ready sgr:Queued sg:Queued");
}

#[test]
fn no_rule_goes_while_one_of_them_must_stay() {
    assert_eq!(outline_of(&around_a_group([], "cluster-sweeper/keep=")), "sgr:^Held sg:Held");
    let mut inventory = around_a_group([], "");
    inventory.rules.push(rule("sgr2", "nodes", "sg"));
    assert_eq!(outline(&hindered(&inventory, &[("sgr", Severity::Blocked)])), "sgr:Blocked sgr2:^Blocked sg:^Blocked");
    let keeping = sweep().asking(|spec| spec.keep = ["sgr"].into_iter().collect());
    assert_eq!(outline(&plan_for(&keeping, &inventory)), "sgr:^Held sgr2:^Held sg:Held");
    inventory.rules[0].tags = tags("cluster-sweeper/keep=");
    assert_eq!(outline_of(&inventory), "sgr:^Held sgr2:^Held sg:Held");
    inventory.groups.get_mut("nodes").unwrap().vpc = Some("vpc-peer".into());
    assert_eq!(outline_of(&inventory), "sg:Ready");
    assert_eq!(outline(&plan_for(&sweep().asking(|spec| spec.vpc = None), &inventory)), "sg:Ready");
}

#[test]
fn a_target_group_without_a_vpc_follows_its_balancer() {
    let without_vpc = |id, attached| ElbResource { vpc: None, ..elb(id, OWNED, attached) };
    let elsewhere = |id, tag_list, attached| ElbResource { vpc: Some("vpc-b".into()), ..elb(id, tag_list, attached) };
    let mut inventory = inventory(
        [
            elb("lb", OWNED, &[]),
            without_vpc("tg-attached", &["lb"]),
            without_vpc("tg-loose", &[]),
            elb("tg-kept", KEPT, &[]),
            elsewhere("far", OWNED, &[]),
            without_vpc("tg-far", &["far"]),
            elsewhere("tg-elsewhere", OWNED, &[]),
            elsewhere("tg-kept-elsewhere", KEPT, &[]),
        ],
        [],
    );
    let first = plan_for(&sweep(), &inventory);
    assert_eq!(outline(&first), "lb:Ready tg-attached:Queued tg-kept:Kept tg-loose:Kept");
    inventory.balancers.remove(0);
    let second = plan(&sweep(), &[&inventory], &Obstacles::new(), &first);
    assert_eq!(outline(&second), "lb:Vanished tg-attached:Ready tg-kept:Kept tg-loose:Kept");
}

#[test]
fn a_port_rule_goes_only_after_a_listing_without_its_balancer() {
    let described = "kubernetes.io/rule/nlb/client=lb";
    let build = |balancer: Option<&str>, node_tags, confirmed: bool| {
        let port = |id: &str, description: &str| Rule {
            id: id.into(),
            group_id: "nodes".into(),
            cidr: Some("0.0.0.0/0".into()),
            description: Some(description.into()),
            ..Rule::default()
        };
        Inventory {
            rules: vec![
                port("port", described),
                port("mtu", "kubernetes.io/rule/nlb/mtu"),
                port("blank", "kubernetes.io/rule/nlb/health="),
            ],
            unused_port_rules: confirmed.then(|| ("nodes".into(), described.into())).into_iter().collect(),
            ..inventory(balancer.map(|tag_list| elb("lb", tag_list, &[])), [group("nodes", node_tags)])
        }
    };
    assert_eq!(outline_of(&build(Some(OWNED), "", false)), "lb:Ready port:Queued");
    assert_eq!(outline_of(&build(Some(KEPT), SHARED, true)), "lb:Kept nodes:Kept");
    assert_eq!(outline_of(&build(Some("KubernetesCluster=d"), SHARED, true)), "nodes:Kept");
    assert_eq!(outline_of(&build(None, SHARED, false)), "port:AwaitsListing nodes:Kept");
    assert_eq!(outline_of(&build(None, SHARED, true)), "port:Ready nodes:Kept");
    assert_eq!(outline_of(&build(None, KEPT, true)), "port:Kept nodes:Kept");
    assert_eq!(outline_of(&build(None, "", true)), "");
    assert_eq!(
        outline(&plan_for(&sweep().asking(|spec| spec.vpc = Some("vpc-b".into())), &build(None, SHARED, true))),
        ""
    );
    let after = |earlier: &Inventory| {
        outline(&plan(&sweep(), &[&build(None, "", true)], &Obstacles::new(), &plan_for(&sweep(), earlier)))
    };
    assert_eq!(after(&build(Some(OWNED), "", false)), "lb:Vanished port:Ready");
    assert_eq!(after(&build(Some(KEPT), "", false)), "");
    assert_eq!(after(&inventory([elb("other", OWNED, &[])], [])), "other:Vanished");
    assert!(
        plan_for(&sweep(), &build(None, SHARED, false)).has(&ItemState::AwaitsListing)
            && !plan_for(&sweep(), &build(None, SHARED, true)).has(&ItemState::AwaitsListing)
    );
}

#[test]
fn a_plan_remembers_what_went_and_spares_what_is_no_longer_ours() {
    let mut inventory =
        around_a_group([elb("a", OWNED, &[]), elb("b", OWNED, &[]), elb("c", OWNED, &[]), elb("kept", KEPT, &[])], "");
    inventory.detached_interfaces.push(interface("", OWNED, &[]));
    let mut first = plan_for(&sweep(), &inventory);
    for (id, state) in [("a", ItemState::Removed), ("a", ItemState::Vanished), ("kept", ItemState::Removed)] {
        first.advance(&key(id), &state);
    }
    assert!(first.get(&key("a")).unwrap().state.was_removed() && first.get(&key("kept")).unwrap().is_kept());
    (inventory.balancers, inventory.detached_interfaces) = (vec![elb("c", "", &[])], vec![]);
    inventory.groups.get_mut("sg").unwrap().tags.clear();
    let second = plan(&sweep(), &[&inventory], &Obstacles::new(), &first);
    assert_eq!(outline(&second), "a:Removed b:Vanished c:Spared eni:Vanished sgr:Spared sg:Spared");
    assert_eq!(plan(&sweep(), &[&inventory], &Obstacles::new(), &second), second);
}

#[test]
fn only_what_was_approved_is_ready() {
    let inventory = inventory([elb("agreed", OWNED, &[]), elb("late", OWNED, &[]), elb("staying", OWNED, &[])], []);
    let staying = [(key("staying"), Obstacle::new(Severity::Held, "is serving"))].into();
    let mut sweep = sweep();
    sweep.state.approval = Some(Approval { may_go: [key("agreed")].into(), staying });
    assert_eq!(outline(&plan_for(&sweep, &inventory)), "agreed:Ready late:Unconfirmed staying:Held");
}

#[test]
fn waiting_outranks_blocked_and_only_an_empty_plan_is_clean() {
    use Severity::*;
    let two = inventory([elb("a", OWNED, &[]), elb("b", OWNED, &[])], []);
    for (a, b, ending) in [
        (Blocked, Blocked, Ending::Blocked),
        (Blocked, Held, Ending::Held),
        (Held, Brief, Ending::Waiting),
        (Passing, Fault, Ending::Fault),
    ] {
        assert_eq!(hindered(&two, &[("a", a), ("b", b)]).conclude(None).ending, ending);
    }
    let half = hindered(&two, &[("a", Blocked)]);
    assert!(half.is_stuck(Blocked) && !half.is_stuck(Held));
    let reason = "load balancer a is stuck; still to remove: load balancer b".into();
    assert_eq!(half.conclude(None), Finding { ending: Ending::Waiting, reason });
    let denied = Finding { ending: Ending::Blocked, reason: "denied".into() };
    assert_eq!(half.conclude(Some(denied.clone())).reason, "denied; load balancer a is stuck");
    assert_eq!(Plan::default().conclude(Some(denied.clone())), denied);
    let behind = hindered(&with_balancer(OWNED), &[("lb", Blocked)]).conclude(None);
    assert_eq!(behind, Finding { ending: Ending::Blocked, reason: "load balancer lb is stuck".into() });
    assert_eq!(hindered(&around_a_group([], ""), &[("sg", Held)]).conclude(None).reason, "security group sg is stuck");

    let mut done = plan_for(&sweep(), &two);
    done.advance(&key("a"), &ItemState::Removed);
    done.advance(&key("b"), &ItemState::Vanished);
    assert_eq!(done.conclude(None), Finding { ending: Ending::Clean, reason: "removed 1 load balancer".into() });
    assert_eq!(plan_for(&sweep(), &with_balancer(KEPT)).conclude(None).reason, "nothing to remove");
    assert!(Plan::default().conclude(None).reason.starts_with("nothing that a sweep looks at bears"));
}

#[test]
fn a_forecast_overlooks_what_passes_and_puts_a_refusal_first() {
    let two = inventory([elb("a", OWNED, &[]), elb("b", OWNED, &[])], []);
    assert_eq!(hindered(&two, &[("a", Severity::Brief)]).forecast(vec![]).reason, "would remove 2 load balancers");
    assert_eq!(hindered(&two, &[("a", Severity::Held)]).forecast(vec![]).ending, Ending::Held);
    let objections = [(Ending::Waiting, "wait"), (Ending::Refused, "no")]
        .map(|(ending, reason)| Finding { ending, reason: reason.into() });
    assert_eq!(
        Plan::default().forecast(objections.into()),
        Finding { ending: Ending::Refused, reason: "no; wait".into() }
    );
}

#[test]
fn the_gravest_hindrance_decides_even_if_it_is_anothers() {
    let inventory = Inventory { group_users: vec![interface("ELB gone", "", &["sg"])], ..with_balancer(OWNED) };
    assert!(outline(&hindered(&inventory, &[("lb", Severity::Blocked)])).ends_with("sg:^Blocked"));
}

#[test]
fn items_carry_what_a_report_and_a_person_need() {
    let mut inventory = around_a_group([ElbResource { name: "web".into(), ..elb("arn", OWNED, &[]) }], "");
    inventory.groups.get_mut("sg").unwrap().name = "front".into();
    let plan = plan_for(&sweep(), &inventory);
    let items = plan.items().map(|item| (item.label(), item.name.as_deref(), item.matched, item.rule.as_ref()));
    let expected = [
        ("load balancer web".to_owned(), Some("web"), true, None),
        ("rule sgr".to_owned(), None, false, Some(&inventory.rules[0])),
        ("security group sg".to_owned(), Some("front"), true, None),
    ];
    assert_eq!(items.collect_vec(), expected);
    assert_eq!(Obstacle::new(Severity::Fault, "it hung").in_step("checked").why, "could not be checked: it hung");
}

#[test]
fn a_target_group_holds_up_no_rule_or_group() {
    assert_eq!(outline_of(&around_a_group([elb("tg", OWNED, &[])], "")), "tg:Queued sgr:Ready sg:Queued");
}

#[test]
fn what_is_listed_after_its_removal_holds_its_dependants_and_is_not_removed_again() {
    use crate::model::kind::Removal;
    for removal in [Removal::Immediate, Removal::Eventual] {
        let mut inventory = with_balancer(OWNED);
        let mut first = plan_for(&sweep(), &inventory);
        first.advance(&key("lb"), &ItemState::after(removal));
        let listed = plan(&sweep(), &[&inventory], &Obstacles::new(), &first);
        assert_eq!(outline(&listed), "lb:Deleting tg:Queued sgr:Queued sg:Queued");
        assert_eq!(listed.conclude(None).reason, "removed, but AWS still lists load balancer lb");
        let retried = plan(&sweep(), &[&inventory], &Obstacles::new(), &listed.for_another_sweep());
        assert!(outline(&retried).starts_with("lb:Ready"));

        inventory.balancers[0].created = Some(Timestamp::UNIX_EPOCH);
        assert!(outline(&plan(&sweep(), &[&inventory], &Obstacles::new(), &listed)).starts_with("lb:Ready"));
        inventory.balancers.clear();
        assert!(
            outline(&plan(&sweep(), &[&inventory], &Obstacles::new(), &listed))
                .starts_with("lb:Removed tg:Queued sgr:Ready")
        );
    }
}

#[test]
fn a_balancer_that_is_a_target_waits_for_the_one_in_front() {
    let mut inventory = inventory([elb("alb", OWNED, &[]), elb("nlb", OWNED, &[]), elb("tg", OWNED, &["nlb"])], []);
    inventory.balancer_targets.insert(("alb".into(), "tg".into()));
    let plan = plan_for(&sweep(), &inventory);
    assert_eq!(
        ["alb", "nlb"].map(|id| plan.get(&key(id)).unwrap().state.clone()),
        [ItemState::Queued, ItemState::Ready]
    );
}

#[test]
fn a_balancer_is_going_unless_it_is_kept_or_stuck_for_long() {
    let names = ["ready", "brief", "held"];
    let inventory = inventory(names.map(|id| elb(id, OWNED, &[])).into_iter().chain([elb("kept", KEPT, &[])]), []);
    let stuck = [("brief", Severity::Brief), ("held", Severity::Held)];
    let obstacles = stuck.map(|(id, severity)| (key(id), Obstacle::new(severity, "is stuck"))).into();
    let plan = plan(&sweep(), &[&inventory], &obstacles, &Plan::default());
    let going = ["ready", "brief", "held", "kept", "unknown"].map(|id| is_going(&id.into(), &plan));
    assert_eq!(going, [true, true, false, false, false]);
}

#[test]
fn an_interface_that_is_attached_during_the_sweep_is_spared_and_one_that_has_gone_is_not() {
    let detached = interface("", OWNED, &[]);
    let with = |interface| Inventory { detached_interfaces: vec![interface], ..Inventory::default() };
    let first = plan_for(&sweep(), &with(detached.clone()));
    assert_eq!(first.items().next().unwrap().vpc.as_deref(), Some(VPC));
    for (id, state) in [("eni", ItemState::Spared), ("eni-2", ItemState::Vanished)] {
        let attached = NetworkInterface { id: id.into(), available: false, ..detached.clone() };
        let later = plan(&sweep(), &[&with(attached)], &Obstacles::new(), &first);
        assert_eq!(later.items().next().unwrap().state, state);
    }
}

#[test]
fn an_interface_shows_that_the_cluster_ran_only_if_a_controller_described_it() {
    for (description, ran) in [("aws-K8S-i-1", true), ("made by an installer", false)] {
        let inventory =
            Inventory { detached_interfaces: vec![interface(description, OWNED, &[])], ..Inventory::default() };
        assert_eq!(plan_for(&sweep(), &inventory).shows_that_the_cluster_ran(), ran);
    }
}

#[test]
fn anothers_classic_balancer_with_the_name_of_a_removed_one_holds_the_group_and_its_rules() {
    let classic = |tag_list, created| ElbResource {
        kind: ElbKind::Classic,
        created: jiff::Timestamp::from_second(created).ok(),
        ..elb("web", tag_list, &["sg"])
    };
    let mut first = plan_for(&sweep(), &around_a_group([classic(OWNED, 1)], ""));
    first.advance(&Kind::ClassicLoadBalancer.key(&"web".into()), &ItemState::Removed);
    let second = plan(&sweep(), &[&around_a_group([classic("", 2)], "")], &Obstacles::new(), &first);
    assert!(second.is_stuck(Severity::Held) && second.ready().next().is_none(), "{}", outline(&second));
}
