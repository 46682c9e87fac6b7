//! Reports and tables as text. Whatever came from AWS or a user is made printable here.

use anstyle::{AnsiColor, Style};
use comfy_table::{Table, presets};
use itertools::Itertools;
use jiff::SignedDuration;

use crate::inventory::Rule;
use crate::names::made_of;
use crate::report::{Action, Outcome, Report, Resource, Status};
use crate::text::{counted, inert_json, printable};

pub const BOLD: Style = Style::new().bold();
pub const RED: Style = AnsiColor::Red.on_default();
const GREEN: Style = AnsiColor::Green.on_default();
const YELLOW: Style = AnsiColor::Yellow.on_default();

pub fn paint(style: Style, text: &str) -> String {
    format!("{style}{}{style:#}", printable(text))
}

pub fn json(value: &impl serde::Serialize) -> String {
    inert_json(&serde_json::to_string_pretty(value).expect("plain data"))
}

pub fn shell_word(text: &str) -> String {
    if made_of(text, "._-/@+") { text.into() } else { format!("'{}'", printable(text).replace('\'', r"'\''")) }
}

/// One aligned line for each row.
pub fn columns(rows: impl IntoIterator<Item = Vec<String>>) -> Vec<String> {
    let mut table = Table::new();
    table.load_style(presets::NOTHING);
    table.add_rows(rows.into_iter().map(|row| row.iter().map(|cell| printable(cell).into_owned()).collect_vec()));
    table.column_iter_mut().for_each(|column| _ = column.set_padding((0, 2)));
    table.lines().map(|line| line.trim_end().to_owned()).collect()
}

pub fn age(age: SignedDuration) -> String {
    let minutes = age.as_mins().max(0) as usize;
    match minutes {
        ..120 => counted(minutes, "minute"),
        120..2880 => counted(minutes / 60, "hour"),
        _ => counted(minutes / 1440, "day"),
    }
}

pub fn rule(rule: &Rule) -> String {
    let ports = match (&*rule.protocol, rule.from_port, rule.to_port) {
        ("-1", ..) => "all traffic".to_owned(),
        (protocol, Some(from), Some(to)) if from != to => format!("{protocol} {from}-{to}"),
        (protocol, Some(port), _) => format!("{protocol} {port}"),
        (protocol, ..) => protocol.to_owned(),
    };
    let peer = [&rule.referenced_group_id, &rule.cidr, &rule.prefix_list_id].into_iter().flatten().join("");
    let description = rule.description.as_ref().map(|text| format!(" ({text})")).unwrap_or_default();
    format!("{ports} {} {peer} in {}{description}", if rule.egress { "to" } else { "from" }, rule.group_id)
}

fn verb(resource: &Resource, is_plan: bool) -> (&'static str, Style) {
    match (resource.outcome, resource.action) {
        (Outcome::Kept, _) => ("keep", GREEN),
        (Outcome::Held, _) => ("held", YELLOW),
        (Outcome::Blocked, _) => ("blocked", YELLOW),
        (Outcome::Gone, _) => ("gone", RED),
        (Outcome::Removed, Action::Revoke) => ("revoked", RED),
        (Outcome::Removed, _) => ("deleted", RED),
        _ if !is_plan => ("left", YELLOW),
        (_, Action::Revoke) => ("revoke", RED),
        _ => ("delete", RED),
    }
}

/// A line for each resource, with what is in its way beneath it.
pub fn resources(resources: &[&Resource], is_plan: bool) -> Vec<String> {
    let row = |resource: &&Resource| {
        let name = resource.name.as_ref().filter(|_| !resource.kind.is_ec2()).unwrap_or(&resource.id);
        let evidence = resource.rule.as_ref().map_or_else(|| resource.evidence.clone(), rule);
        vec![verb(resource, is_plan).0.into(), resource.kind.noun().into(), name.clone(), evidence]
    };
    let mut lines = Vec::new();
    for (resource, line) in resources.iter().zip(columns(resources.iter().map(row))) {
        let (verb, style) = verb(resource, is_plan);
        lines.push(format!("  {}{}", paint(style, verb), &line[verb.len()..]));
        lines.extend(resource.detail.iter().map(|detail| format!("    └ {}", printable(detail))));
    }
    lines
}

pub fn verdict(report: &Report) -> String {
    let (word, style) = match (report.status, report.forecast) {
        (_, Some(Status::Clean)) => ("plan".into(), BOLD),
        (_, Some(status)) => (format!("would be {}", status.name()), YELLOW),
        (Status::Clean, _) => (report.status.name(), GREEN),
        (status, _) => (status.name(), YELLOW),
    };
    format!("{}: {}", paint(style, &word), printable(&report.reason))
}

/// A report, with those of its resources that `shown` picks.
pub fn report(report: &Report, shown: impl Fn(&Resource) -> bool) -> String {
    let vpcs =
        report.vpc_id.iter().chain(report.resources.iter().filter_map(|r| r.vpc_id.as_ref())).unique().join(", ");
    let place = if vpcs.is_empty() { vpcs } else { format!(" in {}", printable(&vpcs)) };
    let mut lines = vec![paint(BOLD, report.cluster.as_deref().unwrap_or("(no cluster)")) + &place];
    lines.extend(resources(&report.resources.iter().filter(|r| shown(r)).collect_vec(), report.forecast.is_some()));
    lines.extend(report.omitted.map(|count| format!("  and {count} more, left out of the report for its size")));
    if !report.lingering_interfaces.is_empty() {
        lines.push(format!("  AWS has yet to release {}", printable(&report.lingering_interfaces.join(", "))));
    }
    lines.push(verdict(report));
    lines.extend(report.warnings.iter().map(|warning| format!("note: {}", printable(warning))));
    lines.join("\n")
}
