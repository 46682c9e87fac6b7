//! `orphans` across accounts, its formats, and cleaning from its report.

use std::time::Duration;

use cluster_sweeper::sandbox::scenarios::Cluster;
use cluster_sweeper::sandbox::{ACCOUNT, Fault, REGION, Resource, Sandbox, Type};
use serde_json::{Value, json};
use tempfile::NamedTempFile;
use tokio::time::sleep;

use crate::support::*;

const THIRD: &str = "000077778888";
const EVERYWHERE: &str = "orphans --organization --role-name member --region us-east-1,eu-west-1";
const HOSTILE: &str = "=cmd|' /C calc'!A0 <script>alert(1)</script> `x`\u{1b}[2J\n\"";

/// Three accounts with an orphan each. Two of those have one name.
struct Fleet {
    sandbox: Sandbox,
    orphans: [Cluster; 3],
}

const PLACES: [(&str, &str, &str); 3] =
    [(ACCOUNT, REGION, "ci-1"), (MEMBER, "eu-west-1", "ci-1"), (THIRD, REGION, "shop")];

impl Fleet {
    fn new() -> Self {
        let sandbox = Sandbox::paused();
        let orphans = PLACES.map(|(account, region, cluster)| {
            let mut world = sandbox.world();
            world.organization.insert(account.into(), "ACTIVE");
            let ids = world.account(account, region).add_cluster(cluster, VPC);
            world.account(account, region).edit(&ids.classic).tags.insert("Team".into(), format!("{cluster}-team"));
            ids
        });
        Self { sandbox, orphans }
    }

    fn deny_the_role_in(&self, account: &'static str) {
        let denial = Fault::Error("AccessDenied");
        self.sandbox.world().hook(move |call, _| call.text("RoleArn").contains(account).then_some(denial));
    }

    async fn report(&self, options: &str) -> String {
        let screen = Screen::default();
        screen.run(&self.sandbox, &format!("{EVERYWHERE} {options}")).await;
        screen.out.take()
    }

    /// For each orphan, how many of its resources were removed.
    fn removals(&self) -> [usize; 3] {
        PLACES.map(|(account, region, _)| self.sandbox.world().account(account, region).removed().len())
    }
}

fn saved(text: &str) -> NamedTempFile {
    let file = NamedTempFile::new().unwrap();
    std::fs::write(&file, text).unwrap();
    file
}

fn from(command: &str, file: &NamedTempFile) -> String {
    format!("{command} --from {} --role-name member", file.path().display())
}

#[tokio::test(start_paused = true)]
async fn each_format_shows_the_accounts_the_owners_and_what_was_not_read() {
    for format in ["table", "csv", "markdown"] {
        let fleet = Fleet::new();
        fleet.deny_the_role_in(THIRD);
        let command = format!("{EVERYWHERE} --show-tag team --format {format}");
        insta::assert_snapshot!(format, Screen::default().transcript(&fleet.sandbox, &command).await);
    }
}

#[tokio::test(start_paused = true)]
async fn the_json_has_each_account_and_resource_at_one_role_for_each_account() {
    let fleet = Fleet::new();
    fleet.sandbox.world().organization.insert("999999999999".into(), "SUSPENDED");
    let (code, found) = as_json(&fleet.sandbox, &format!("{EVERYWHERE} --show-tag team")).await;
    assert_eq!((code, fleet.sandbox.world().count("sts:AssumeRole")), (3, 2));
    let orphan = found["orphans"].as_array().unwrap().iter().find(|orphan| orphan["account"] == THIRD).unwrap();
    let mut ids = fleet.orphans[2].leaks();
    ids.retain(|id| !id.starts_with("sgr-"));
    let listed = orphan["resources"].as_array().unwrap().iter().map(|each| each["id"].as_str().unwrap().to_owned());
    assert_eq!((listed.collect(), &orphan["tags"]), (ids, &json!({ "team": ["shop-team"] })));
}

#[tokio::test(start_paused = true)]
async fn what_cannot_be_read_is_listed_once_and_never_passes_for_clean() {
    let fleet = Fleet::new();
    fleet.deny_the_role_in(THIRD);
    fleet.sandbox.world().hook(|call, _| (call.account == MEMBER).then_some(Fault::Error("UnauthorizedOperation")));
    let (code, found) = as_json(&fleet.sandbox, &format!("{EVERYWHERE} nothing-is-called-this")).await;
    let accounts = |list: &Value| list.as_array().unwrap().iter().map(|gap| gap["account"].clone()).collect::<Vec<_>>();
    assert_eq!((code, orphans_in(&found).len()), (1, 0));
    assert_eq!(
        (accounts(&found["unreadAccounts"]), accounts(&found["unreadRegions"])),
        (vec![json!(THIRD)], vec![json!(MEMBER); 2])
    );
    assert_eq!(fleet.report("--format csv").await.matches("not read").count(), 2);

    fleet.sandbox.world().fail("organizations:", Fault::Error("AccessDeniedException"), 1);
    assert_has(&said(&fleet.sandbox, EVERYWHERE).await, &["exit code 1", "cannot list the accounts", "--account"]);
}

#[tokio::test(start_paused = true)]
async fn filters_say_what_they_leave_out() {
    let fleet = Fleet::new();
    let created = fleet.sandbox.world().now();
    fleet.sandbox.with(|account| {
        account.add(Resource { created, ..new(Type::Classic).of_service("young") });
        account.add(new(Type::Group).of_ingress("ageless"));
    });
    for (filter, expected, remark) in [
        ("'ci-*'", &["ci-1", "ci-1"][..], "3 more clusters."),
        ("--exclude 'ci-*,?o*,a*'", &["shop"], "4 more clusters."),
        ("--older-than 2d --exclude ci-1", &["shop"], "4 more clusters, 1 of them since AWS gives no age"),
    ] {
        let (_, found) = as_json(&fleet.sandbox, &format!("{EVERYWHERE} {filter}")).await;
        assert_eq!(orphans_in(&found), expected);
        assert_has(found["leftOut"].as_str().unwrap(), &[remark]);
    }
}

#[tokio::test(start_paused = true)]
async fn a_tag_stays_text_in_every_format() {
    let fleet = Fleet::new();
    fleet.sandbox.with(|account| account.edit(&fleet.orphans[0].classic).tags.insert("Team".into(), HOSTILE.into()));
    for format in ["table", "json", "csv", "markdown", "html"] {
        let report = fleet.report(&format!("--show-tag team --format {format}")).await;
        assert!(report.contains("calc") && !report.contains("\u{1b}[2J"), "{format}: {report}");
        match format {
            "csv" => assert_has(&report, &[",\"'=cmd|"]),
            "markdown" => assert_has(&report, &[r"| `` =cmd\|"]),
            "html" => assert_eq!(report.matches("<script>").count(), 1),
            _ => {}
        }
    }
}

#[tokio::test(start_paused = true)]
async fn clean_takes_the_rows_that_are_left_and_asks_once() {
    for format in ["csv", "json"] {
        let fleet = Fleet::new();
        let report = fleet.report(&format!("--format {format}")).await;
        let edited = match report.parse::<Value>() {
            Ok(mut found) => {
                found["orphans"].as_array_mut().unwrap().retain(|orphan| orphan["account"] != ACCOUNT);
                found.to_string()
            }
            Err(_) => report.split_inclusive('\n').filter(|line| !line.contains(ACCOUNT)).collect(),
        };
        let file = saved(&edited);
        assert_eq!(Screen::default().run(&fleet.sandbox, &from("plan", &file)).await, 3);
        assert_eq!(Screen::typing(&["no"]).run(&fleet.sandbox, &from("clean", &file)).await, 3);
        assert_eq!(fleet.removals(), [0; 3]);

        let transcript = Screen::typing(&["yes"]).transcript(&fleet.sandbox, &from("clean", &file)).await;
        assert_has(&transcript, &["exit code 0", "shop in account 000077778888, us-east-1"]);
        assert_eq!(fleet.removals(), [0, 9, 9]);
    }
}

#[tokio::test(start_paused = true)]
async fn a_cluster_that_has_come_back_since_the_report_keeps_everything() {
    let fleet = Fleet::new();
    let file = saved(&fleet.report("--format csv").await);
    sleep(Duration::from_hours(48)).await;
    let created = fleet.sandbox.world().now();
    fleet.sandbox.with(|account| account.add(new(Type::Instance).in_state("running").cluster_tag("ci-1", "owned")));
    fleet
        .sandbox
        .world()
        .account(MEMBER, "eu-west-1")
        .add(Resource { created, ..new(Type::Classic).of_service("ci-1") });
    assert_eq!(Screen::default().run(&fleet.sandbox, &from("clean --yes", &file)).await, 5);
    assert_eq!(fleet.removals(), [0, 0, 9]);
}

#[tokio::test(start_paused = true)]
async fn what_the_report_kept_or_set_apart_is_not_cleaned() {
    let fleet = Fleet::new();
    let (node, set_apart) = fleet.sandbox.with(|account| {
        (account.add(node_without_ekss_tag("hosted")), account.add(new(Type::Classic).of_service("hosted")))
    });
    let file = saved(&fleet.report("--format csv --keep-tag Team").await);
    fleet.sandbox.with(|account| account.vanish(&node));
    Screen::default().run(&fleet.sandbox, &from("clean --yes --scope owned", &file)).await;
    let removed = fleet.sandbox.with(|account| account.removed());
    assert!(removed.contains(&fleet.orphans[0].network));
    assert!(!removed.contains(&fleet.orphans[0].classic) && !removed.contains(&set_apart));
}

#[tokio::test(start_paused = true)]
async fn nothing_is_removed_if_the_file_is_bad_or_an_account_is_out_of_reach() {
    let fleet = Fleet::new();
    let report = fleet.report("--format csv").await;
    let (whole, cut_short) = (saved(&report), saved(&report[..report.len() - 9]));
    let without_a_role = format!("clean --yes --from {}", whole.path().display());
    assert_has(&said(&fleet.sandbox, &without_a_role).await, &["exit code 2", "--role-name"]);
    assert_has(&said(&fleet.sandbox, &from("clean --yes", &cut_short)).await, &["exit code 1", "line 4"]);
    fleet.deny_the_role_in(THIRD);
    assert_has(&said(&fleet.sandbox, &from("clean --yes", &whole)).await, &["exit code 1", "could not be assumed"]);
    assert_eq!(fleet.removals(), [0; 3]);
}

#[tokio::test(start_paused = true)]
async fn a_rows_own_command_cleans_that_row_alone() {
    let fleet = Fleet::new();
    let report = fleet.report("--format markdown").await;
    let mut commands = report.lines().filter_map(|line| line.strip_prefix("cluster-sweeper "));
    let command = commands.find(|command| command.contains(MEMBER)).unwrap();
    assert_eq!(Screen::default().run(&fleet.sandbox, &format!("{command} --yes")).await, 0);
    assert_eq!(fleet.removals(), [0, 9, 0]);
}

#[tokio::test(start_paused = true)]
async fn a_row_removes_no_further_kind_that_only_another_row_showed() {
    let fleet = Fleet::new();
    let volume = fleet.sandbox.with(|account| {
        account.add(Resource::new(Type::Classic, OTHER_VPC).of_service("ci-1"));
        account.add(Resource::claimed_volume("ci-1"))
    });
    let report = fleet.report("--format csv").await;
    let without_it: String = report.split_inclusive('\n').filter(|line| !line.contains("1 volume")).collect();
    for (text, stays) in [(without_it, true), (report, false)] {
        Screen::default().run(&fleet.sandbox, &from("clean --yes --also-delete all", &saved(&text))).await;
        assert_eq!(fleet.sandbox.with(|account| account.get(&volume).is_some()), stays);
    }
}

#[tokio::test(start_paused = true)]
async fn a_row_with_no_vpc_reaches_into_none() {
    let fleet = Fleet::new();
    fleet.sandbox.with(|account| account.add(Resource::claimed_volume("reused")));
    let file = saved(&fleet.report("reused --format csv").await);
    fleet.sandbox.with(|account| account.add(new(Type::Group).of_ingress("reused")));
    assert_has(&said(&fleet.sandbox, &from("clean --yes", &file)).await, &["exit code 1", "now has resources in vpc-"]);
    assert_eq!(fleet.removals(), [0; 3]);
}

#[tokio::test(start_paused = true)]
async fn a_failure_to_list_ones_own_regions_is_among_the_unread_regions() {
    let fleet = Fleet::new();
    fleet.sandbox.world().fail("ec2:DescribeRegions", Fault::Error("UnauthorizedOperation"), 1);
    let (code, found) = as_json(&fleet.sandbox, "orphans --all-regions").await;
    assert_eq!((code, &found["unreadRegions"][0]["region"]), (1, &json!(REGION)));
    assert_has(&said(&fleet.sandbox, "orphans --role-name member").await, &["exit code 2", "--account"]);
}

#[tokio::test(start_paused = true)]
async fn reports_that_were_saved_in_the_first_format_are_read() {
    for format in ["csv", "json"] {
        let sandbox = Sandbox::paused();
        sandbox.world().add_demo();
        let file = saved(&project_file(&format!("tests/it/released/orphans.{format}")));
        let (_, reports) = as_json(&sandbox, &from("plan --also-delete all", &file)).await;
        let removes = |kind: &str| reports.to_string().contains(&format!(r#""kind":"{kind}""#));
        assert_eq!((reports.as_array().unwrap().len(), removes("volume")), (9, true));
    }
}
