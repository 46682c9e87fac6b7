use super::assess::{Record, plain};
use crate::kinds::listed::fixture::*;
use crate::kinds::listed::{Details, Listed};
use crate::model::Kind;
use crate::model::recorded::Features;
use crate::plan::{ItemState, Past};

const BALANCER: &str = "web.elb.example";
const HERITAGE: &str = "\"heritage=external-dns,external-dns/owner=c\"";
const NOT_EXTERNAL_DNSS: &str = "kept: no TXT record";

fn record(name: &str, record_type: &str, values: &[&str]) -> Record<()> {
    let (zone, name, record_type) = ("Z".into(), name.into(), record_type.into());
    let values = values.iter().map(|value| value.to_string()).collect();
    Record { zone, name, record_type, set_identifier: None, alias: None, values, original: () }
}

fn alias(name: &str, record_type: &str) -> Record<()> {
    Record { alias: Some(format!("dualstack.{}.", BALANCER.to_uppercase())), ..record(name, record_type, &[]) }
}

fn txt(name: &str) -> Record<()> {
    record(name, "TXT", &[HERITAGE])
}

fn in_set(set: &str, record: Record<()>) -> Record<()> {
    Record { set_identifier: Some(set.into()), ..record }
}

fn with_a_balancer(state: ItemState) -> Fixture {
    let mut fixture = Fixture::asking_for("dns-record").with(Kind::LoadBalancer, "web", state);
    fixture.others[0].dns_name = Some(BALANCER.into());
    fixture.sweep.options.dns_zones = vec!["Z".into()];
    fixture
}

/// The load balancer has been removed.
fn sweep() -> Fixture {
    with_a_balancer(ItemState::Removed)
}

#[track_caller]
fn assert_outcomes<const N: usize>(fixture: &Fixture, records: [(Record<()>, &str); N]) {
    let (listing, outcomes): (Vec<Listed<_>>, Vec<_>) =
        records.into_iter().map(|(r, outcome)| (r.into_listed(), outcome)).unzip();
    let ids = Vec::from_iter(listing.iter().map(|listed| listed.id.clone()));
    let plan = fixture.plan(listing);
    ids.iter().zip(outcomes).for_each(|(id, outcome)| assert_starts(state_in(&plan, id), outcome));
}

#[test]
fn a_record_goes_with_its_txt_record_under_any_of_the_usual_names() {
    for name in ["www.x", "a-www.x", "cname-www.x"] {
        assert_outcomes(&sweep(), [(alias("www.x", "A"), READY), (txt(name), READY)]);
    }
    assert_outcomes(&sweep(), [(record("www.x", "CNAME", &[BALANCER]), READY), (txt("cname-www.x"), READY)]);
}

#[test]
fn nothing_else_does() {
    assert_outcomes(&sweep(), [(record("www.x", "CNAME", &["other.elb.example"]), ABSENT), (txt("www.x"), ABSENT)]);
    assert_outcomes(&sweep(), [(alias("www.x", "A"), NOT_EXTERNAL_DNSS), (txt("aaaa-www.x"), ABSENT)]);
    assert_outcomes(&sweep(), [(alias("www.x", "A"), NOT_EXTERNAL_DNSS), (record("www.x", "TXT", &["spf"]), ABSENT)]);
    assert_outcomes(
        &sweep(),
        [(alias("www.x", "A"), NOT_EXTERNAL_DNSS), (record("www.x", "SPF", &[HERITAGE]), ABSENT)],
    );
    assert_outcomes(
        &sweep(),
        [(alias("www.x", "MX"), ABSENT), (record("www.x", "NS", &[BALANCER]), ABSENT), (txt("www.x"), ABSENT)],
    );
    assert_outcomes(&sweep(), [(Record { zone: "Y".into(), ..alias("www.x", "A") }, ABSENT)]);
    assert_outcomes(
        &sweep(),
        [(in_set("a", alias("www.x", "A")), NOT_EXTERNAL_DNSS), (in_set("b", txt("www.x")), ABSENT)],
    );
    // `a-www` may be the TXT record of the record that has that very name.
    let namesake = record("a-www.x", "A", &["192.0.2.1"]);
    assert_outcomes(&sweep(), [(alias("www.x", "A"), NOT_EXTERNAL_DNSS), (txt("a-www.x"), ABSENT), (namesake, ABSENT)]);
}

#[test]
fn a_record_follows_its_load_balancer() {
    assert_outcomes(&with_a_balancer(kept()), [(alias("www.x", "A"), "kept: load balancer"), (txt("www.x"), ABSENT)]);
    assert_outcomes(
        &with_a_balancer(held()),
        [(alias("www.x", "A"), "cannot go now"), (txt("www.x"), "cannot go now")],
    );

    let mut fixture = sweep();
    let recorded =
        fixture.others.remove(0).recorded(Features { dns_name: Some(BALANCER.into()), ..Features::default() });
    assert_outcomes(&fixture, [(alias("www.x", "A"), ABSENT), (txt("www.x"), ABSENT)]);
    fixture.earlier.recall(Past { all: vec![recorded], ..Past::default() });
    assert_outcomes(&fixture, [(alias("www.x", "A"), READY), (txt("www.x"), READY)]);
}

#[test]
fn a_txt_record_stays_for_its_other_values_and_for_a_record_that_stays() {
    let shared = record("www.x", "TXT", &[HERITAGE, "spf"]);
    assert_outcomes(&sweep(), [(alias("www.x", "A"), READY), (shared, "kept: it also has values")]);
    let by_hand = record("www.x", "AAAA", &["2001:db8::1"]);
    assert_outcomes(
        &sweep(),
        [(alias("www.x", "A"), READY), (by_hand, ABSENT), (txt("www.x"), "kept: Z/www.x/AAAA, which stays")],
    );
    assert_outcomes(
        &sweep(),
        [(alias("www.x", "A"), READY), (record("www.x", "MX", &["mail"]), ABSENT), (txt("a-www.x"), READY)],
    );
    assert_outcomes(
        &sweep(),
        [(alias("a-www.x", "A"), READY), (alias("www.x", "A"), NOT_EXTERNAL_DNSS), (txt("a-www.x"), "kept")],
    );

    let mut keeping = sweep();
    keeping.sweep.keep = ["Z_www_AAAA_eu".to_owned()].iter().collect();
    let (one, other) = (in_set("eu", alias("www.x", "A")), in_set("eu", alias("www.x", "AAAA")));
    assert_outcomes(&keeping, [(one, READY), (other, "kept: it is on the keep list"), (txt("www.x"), "kept")]);
    // The two records go in different batches, so the TXT record can go with neither.
    let both_go =
        [(alias("a-www.x", "A"), READY), (alias("www.x", "A"), READY), (txt("www.x"), READY), (txt("a-www.x"), "kept")];
    assert_outcomes(&sweep(), both_go);
}

#[test]
fn a_kept_txt_record_stays_in_the_report_while_it_exists() {
    let shared = || record("www.x", "TXT", &[HERITAGE, "spf"]).into_listed();
    let mut fixture = with_a_balancer(ItemState::Vanished);
    fixture.earlier = fixture.plan([alias("www.x", "A").into_listed(), shared()]);
    assert_starts(fixture.outcome([shared()]), "kept: it also has values");
    assert_eq!(state_in(&fixture.plan([txt("other.x").into_listed()]), &shared().id), ABSENT);
    assert_outcomes(&fixture, [(alias("www.x", "A"), READY), (txt("www.x"), READY)]);

    fixture.earlier = fixture.plan([alias("www.x", "A"), txt("www.x")].map(Record::into_listed));
    assert_outcomes(&fixture, [(txt("www.x"), "kept: it changed during the sweep")]);
}

#[test]
fn with_no_zone_it_is_unread_if_it_was_asked_for() {
    let unread = |fixture: Fixture| fixture.plan([txt("www.x").into_listed()]).unread().count();
    assert_eq!([Fixture::asking_for("dns-record"), Fixture::asking_for(""), sweep()].map(unread), [1, 0, 0]);
}

#[test]
fn its_id_name_and_description_are_plain() {
    assert_eq!(plain(r"\052.Example.COM."), "*.example.com");
    let listed = in_set("eu-1 _", alias("www.x", "A")).into_listed();
    assert_eq!((&*listed.id, listed.name.as_deref()), ("Z/www.x/A/eu-1_20_5f", Some("www.x")));
    assert_eq!(Record::describe(&listed).unwrap(), "alias of dualstack.WEB.ELB.EXAMPLE.");
}
