//! JSON log lines, and metrics in CloudWatch's embedded format. Nothing here is ever given a body or a task token.

use std::cell::RefCell;

use itertools::Itertools;
use jiff::Timestamp;
use serde_json::{Map, Value, json};

use crate::audit::findings::Findings;
use crate::aws::Usage;
use crate::model::Kind;
use crate::model::kind::Swept;
use crate::model::report::{self, Report, Resource, Status};
use crate::plan::Item;
use crate::settle::settler::Settled;
use crate::time::Clock;

const NAMESPACE: &str = "ClusterSweeper";

#[derive(Clone, Copy)]
pub enum Level {
    Info,
    Warn,
    Error,
}

/// What a line is about.
#[derive(Clone, Copy, Default)]
pub struct Subject<'a> {
    pub message_id: Option<&'a str>,
    pub cluster: Option<&'a str>,
}

/// What one delivery's metrics are made of.
pub struct Figures<'a> {
    pub status: Status,
    pub settled: &'a Settled,
    pub removals: &'a [Kind],
    pub requested_at: Timestamp,
    /// When the message was sent to the queue, which for a retried dead letter is later.
    pub queued_at: Timestamp,
    /// When the sweep was first asked for, if there is a journal and the sweep is still open.
    pub open_since: Option<Timestamp>,
}

pub struct Log {
    write_line: Box<dyn Fn(String)>,
    clock: Clock,
    function_name: String,
    /// Lambda's id for the current invocation.
    request_id: RefCell<String>,
}

impl Log {
    pub fn new(write_line: impl Fn(String) + 'static, clock: Clock, function_name: String) -> Self {
        Self { write_line: Box::new(write_line), clock, function_name, request_id: RefCell::default() }
    }

    /// Starts an invocation. Every line from here on has its request id.
    pub fn begin(&self, request_id: &str) {
        self.request_id.replace(request_id.into());
    }

    pub fn say(&self, level: Level, subject: Subject, message: &str) {
        self.write(level, subject, message, []);
    }

    /// Written before the call, so that even after a crash a rule can be put back from the log.
    pub fn removing(&self, subject: Subject, item: &Item) {
        let message = if item.rule.is_some() { "revoking" } else { "deleting" };
        self.write(Level::Info, subject, message, [("resource", json!(Resource::from(item)))]);
    }

    pub fn report(&self, subject: Subject, report: &Report) {
        let failed = matches!(report.status, Status::Blocked | Status::Exhausted | Status::Refused | Status::Invalid);
        let level = if failed || !report.warnings.is_empty() { Level::Warn } else { Level::Info };
        self.write(level, subject, "report", [("report", json!(report.shortened(report::MAX_BYTES)))]);
    }

    /// `usage` is whatever has not been counted yet: calls are shared, so only their sum means anything.
    pub fn request_metrics(&self, subject: Subject, figures: &Figures, usage: Usage) {
        let Figures { status, settled, .. } = *figures;
        let seconds_since = |time: Timestamp| json!(self.clock.now().duration_since(time).as_secs().max(0));
        let mut metrics = vec![("FirstFailures", json!(u8::from(settled.first_failure)))];
        // Each metric costs money, so a kind that goes only on request has its own only once one has gone.
        let always_swept = Kind::all().filter(|kind| kind.spec().swept == Swept::Always);
        for metric in always_swept.chain(figures.removals.iter().copied()).map(|kind| kind.spec().metric).unique() {
            let removed = figures.removals.iter().filter(|kind| kind.spec().metric == metric).count();
            metrics.push((metric, json!(removed)));
        }
        if !settled.acknowledged {
            // SQS's own metric of age leaves out a message once it has been received three times.
            metrics.push(("SecondsQueued", seconds_since(figures.queued_at)));
        } else if status == Status::Clean {
            metrics.push(("SecondsToClean", seconds_since(figures.requested_at)));
        }
        metrics.extend(figures.open_since.map(|since| ("SecondsOpen", seconds_since(since))));
        self.metrics(subject, metrics, Some(status), usage);
    }

    pub fn retry_metrics(&self, first_failures: usize, usage: Usage) {
        self.metrics(Subject::default(), vec![("FirstFailures", json!(first_failures))], None, usage);
    }

    pub fn catch_up_metrics(&self, lost_deletions: usize, usage: Usage) {
        self.metrics(Subject::default(), vec![("LostDeletions", json!(lost_deletions))], None, usage);
    }

    /// For work that has no figures but its calls.
    pub fn usage_metrics(&self, usage: Usage) {
        self.metrics(Subject::default(), Vec::new(), None, usage);
    }

    pub fn audit_metrics(&self, findings: &Findings, lost_deletions: usize) {
        let mut metrics = vec![
            ("UnreadAccounts", json!(findings.gaps_by_account().count())),
            ("LostDeletions", json!(lost_deletions)),
        ];
        // With nothing read, a cost of nothing would be a claim.
        if !findings.read.is_empty() {
            metrics.push(("OrphansMonthlyUsd", json!(findings.monthly_usd())));
        }
        self.metrics(Subject::default(), metrics, None, Usage::default());
    }

    fn metrics(&self, subject: Subject, mut fields: Vec<(&str, Value)>, status: Option<Status>, usage: Usage) {
        fields.extend([("Calls", json!(usage.calls)), ("Throttles", json!(usage.throttles))]);
        let directive = |dimensions: &[&str], names: Vec<&str>| {
            let metrics: Vec<Value> =
                names.into_iter().map(|name| json!({ "Name": name, "Unit": unit_of(name) })).collect();
            json!({ "Namespace": NAMESPACE, "Dimensions": [dimensions], "Metrics": metrics })
        };
        let mut directives = vec![directive(&["FunctionName"], fields.iter().map(|(name, _)| *name).collect())];
        if let Some(status) = status {
            directives.push(directive(&["FunctionName", "Status"], vec!["Requests"]));
            fields.extend([("Status", json!(status)), ("Requests", json!(1))]);
        }
        let header = json!({ "Timestamp": self.clock.now().as_millisecond(), "CloudWatchMetrics": directives });
        fields.extend([("FunctionName", json!(self.function_name)), ("_aws", header)]);
        self.write(Level::Info, subject, "metrics", fields);
    }

    fn write<'a>(
        &self,
        level: Level,
        subject: Subject,
        message: &str,
        more: impl IntoIterator<Item = (&'a str, Value)>,
    ) {
        let level = match level {
            Level::Info => "INFO",
            Level::Warn => "WARN",
            Level::Error => "ERROR",
        };
        let common = [
            ("timestamp", json!(format!("{:.3}", self.clock.now()))),
            ("level", json!(level)),
            ("requestId", json!(*self.request_id.borrow())),
            ("messageId", json!(subject.message_id)),
            ("cluster", json!(subject.cluster)),
            ("message", json!(message)),
        ];
        let line: Map<String, Value> = common.into_iter().chain(more).map(|(key, value)| (key.into(), value)).collect();
        (self.write_line)(Value::Object(line).to_string());
    }
}

/// CloudWatch has no unit for money.
fn unit_of(metric: &str) -> &'static str {
    match metric {
        _ if metric.starts_with("Seconds") => "Seconds",
        _ if metric.ends_with("Usd") => "None",
        _ => "Count",
    }
}
