use itertools::Itertools;

use super::*;
use crate::kinds::network::details::{Details, Topic, questions};
use crate::kinds::network::listing::{Listing, TagsRead};
use crate::model::claims::names_cluster;

fn referring(id: &str, tag_list: &str, named: &[&str], ports_for: &[&str]) -> SecurityGroup {
    let rule_descriptions = ports_for.iter().map(|name| format!("kubernetes.io/rule/nlb/client={name}")).collect();
    SecurityGroup { refers_to: ids(named).into_iter().collect(), rule_descriptions, ..group(id, tag_list) }
}

/// A cluster, all that touches it, and strangers that do not.
fn part() -> Inventory {
    let groups = vec![
        group("sg", OWNED),
        referring("referrer", "", &["sg"], &[]),
        referring("ports", "", &[], &["lb"]),
        referring("nodes", SHARED, &[], &["served", "long-gone"]),
        group("second", ""),
        referring("stranger", "KubernetesCluster=d", &["second"], &["strangers"]),
    ];
    let detached = vec![
        interface("aws-K8S-i-1", "", &["sg", "second"]),
        NetworkInterface { id: "strangers-eni".into(), ..interface("", "", &["stranger"]) },
    ];
    let elb = vec![
        elb("lb", OWNED, &[]),
        elb("vanished", OWNED, &[]),
        elb("tg-untagged", "", &["lb"]),
        elb("user", "", &["sg"]),
        elb("host", "", &[]),
        elb("tg", OWNED, &["host"]),
        elb("served", "", &[]),
        elb("strangers", "", &["stranger"]),
    ];
    let listing = Listing::new(groups, detached, elb);
    let is_tagged = |resource: &&ElbResource| names_cluster(resource.tags.as_ref().unwrap(), "c");
    let tags_of = |resource: &ElbResource| match &*resource.id {
        "vanished" => TagsRead::Gone,
        _ => TagsRead::Read(resource.tags.clone().unwrap()),
    };
    listing.part_for(
        &"c".into(),
        &Plan::default(),
        &listing.elb_resources().iter().filter(is_tagged).collect_vec(),
        tags_of,
    )
}

#[test]
fn a_clusters_part_of_a_listing_has_all_that_touches_it_and_no_more() {
    let part = part();
    assert_eq!(part.elb_resources().map(|resource| &resource.id).join(" "), "host lb served user tg tg-untagged");
    assert_eq!(part.groups.keys().join(" "), "nodes ports referrer second sg");
    assert_eq!(part.detached_interfaces.iter().map(|interface| &interface.id).join(" "), "eni");
    let orphaned = part.unused_port_rules.iter().map(|(holder, description)| format!("{holder} {description}"));
    assert_eq!(orphaned.collect_vec(), ["nodes kubernetes.io/rule/nlb/client=long-gone"]);
}

#[test]
fn details_are_asked_of_what_the_plan_rests_on_and_what_they_lack_has_gone() {
    let mut part = part();
    let asked = questions(&sweep(), &part, &Plan::default());
    let about = |topic| asked.iter().filter(|(own, _)| *own == topic).map(|(_, id)| id).join(" ");
    assert_eq!(
        [Topic::Group, Topic::RulesOfGroup, Topic::UsersOfGroup, Topic::Interface].map(about),
        ["nodes ports referrer second sg", "nodes ports referrer", "sg", "eni"]
    );
    let rule = |holder: &str| Rule { id: holder.into(), group_id: holder.into(), ..Rule::default() };
    let late = NetworkInterface { id: "late".into(), ..interface("", "", &["sg", "unlisted"]) };
    let details = Details {
        groups: vec![group("sg", OWNED), group("batch-mates", "")],
        rules: vec![rule("nodes"), rule("batch-mates")],
        users: vec![late, interface("", "", &["batch-mates"])],
        ..Details::default()
    };
    part.update(&asked, &details);
    assert_eq!((part.groups.keys().join(" "), part.rules.len(), part.group_users.len()), ("sg".into(), 1, 1));
    assert!(questions(&sweep(), &part, &Plan::default()).contains(&(Topic::Group, "unlisted".into())));
}
