//! The checks as a person reads them.

use itertools::Itertools;

use super::check::{Check, Verdict};
use crate::cli::layout;
use crate::cli::render::{GREEN, RED, YELLOW, paint};
use crate::text::{counted, few, printable};

const VERDICT_WIDTH: usize = 11;
const CHECK_WIDTH: usize = 14;

pub fn of(checks: &[Check]) -> String {
    // A fleet has the same finding in many places, and it is shown once for all of them.
    let subject = |check: &Check| (check.check, check.diagnosis.finding.clone());
    let mut alike = checks.iter().into_group_map_by(|check| subject(check));
    let groups = checks.iter().filter_map(|check| alike.remove(&subject(check)));
    let mut lines = groups.map(|group| group_of(&group)).collect_vec();
    lines.extend([String::new(), summary(checks)]);
    lines.join("\n")
}

fn group_of(alike: &[&Check]) -> String {
    let Check { check, diagnosis, .. } = alike[0];
    let style = match diagnosis.verdict {
        Verdict::Ok => GREEN,
        Verdict::Note | Verdict::Unchecked => YELLOW,
        Verdict::Fault => RED,
    };
    let verdict = paint(style, &format!("{:VERDICT_WIDTH$}", <&str>::from(diagnosis.verdict)));
    let places = alike.iter().filter_map(|check| place_of(check)).collect_vec();
    let finding = match &places[..] {
        [] => diagnosis.finding.clone(),
        [_, _, ..] if diagnosis.verdict == Verdict::Ok => format!("in {} places: {}", places.len(), diagnosis.finding),
        _ => format!("in {}: {}", few(&places, ", "), diagnosis.finding),
    };
    let margin = " ".repeat(VERDICT_WIDTH + CHECK_WIDTH);
    let mut lines = vec![layout::wrap(&printable(&finding), &format!("{verdict}{check:CHECK_WIDTH$}"), &margin)];
    lines.extend(diagnosis.remedy.iter().map(|remedy| layout::beneath(remedy, margin.len())));
    // A command is never wrapped, so that it can be copied.
    lines.extend(diagnosis.command.iter().map(|command| format!("{margin}  {}", printable(command))));
    lines.join("\n")
}

fn place_of(check: &Check) -> Option<String> {
    let account = check.account.as_ref()?;
    Some(check.region.as_ref().map_or(account.to_string(), |region| format!("{account}/{region}")))
}

fn summary(checks: &[Check]) -> String {
    let count = |verdict| checks.iter().filter(|check| check.diagnosis.verdict == verdict).count();
    let faults = match count(Verdict::Fault) {
        0 => "No fault".into(),
        faults => counted(faults, "fault"),
    };
    match count(Verdict::Unchecked) {
        0 => format!("{faults} found."),
        unchecked => format!("{faults} found, and {} could not be made.", counted(unchecked, "check")),
    }
}
