//! The command line's grammar.

use std::net::SocketAddr;
use std::path::PathBuf;
use std::time::Duration;

use clap::{Args, Parser, Subcommand, ValueEnum};

use crate::names::{self, QueueUrl};
use crate::request::Scope;

const EXIT_CODES: &str =
    "Exit codes: 0 clean, 1 error, 2 misuse, 3 changes pending, 4 blocked, 5 refused, 6 timed out, 130 interrupted.";

/// Removes the load balancers and security groups that a deleted Kubernetes cluster leaves on AWS.
#[derive(Parser)]
#[command(name = "cluster-sweeper", version, after_help = EXIT_CODES)]
pub struct Cli {
    #[command(subcommand)]
    pub command: Command,
    #[command(flatten)]
    pub global: Global,
}

#[derive(Args)]
#[command(next_help_heading = "Global options")]
pub struct Global {
    /// The AWS profile to use
    #[arg(long, global = true, value_name = "NAME")]
    pub profile: Option<String>,
    /// The AWS region; orphans takes several
    #[arg(long, global = true, value_parser = names::region, value_delimiter = ',')]
    pub region: Vec<String>,
    /// Use the demo's simulated account, not AWS
    #[arg(long, global = true)]
    pub sandbox: bool,
    /// Print the result as JSON
    #[arg(long, global = true)]
    pub json: bool,
    /// The share of AWS's rate limits to use
    #[arg(long, global = true, value_name = "PERCENT", default_value_t = 40, value_parser = clap::value_parser!(u32).range(1..))]
    pub api_budget: u32,
}

#[derive(Subcommand)]
pub enum Command {
    /// Show what would be removed and what would stay; changes nothing
    Plan(Plan),
    /// Show the plan, ask, and carry it out
    Clean(Clean),
    /// Queue a request for the deployed function
    Send(Send),
    /// Find the clusters that have resources and no sign of life; changes nothing
    Orphans(Orphans),
    /// Show what still holds a VPC or a security group; changes nothing
    Explain {
        #[arg(value_name = "VPC_OR_GROUP", value_parser = vpc_or_group)]
        id: String,
    },
    /// List, retry or drop the deployed function's dead letters
    #[command(subcommand)]
    Dlq(Dlq),
    /// Watch the function sweep a simulated account
    Demo,
    /// Serve the simulated account over HTTP, for sam local invoke
    Sandbox {
        #[arg(long, value_name = "ADDRESS", default_value = "127.0.0.1:4566")]
        listen: SocketAddr,
    },
    /// Print a JSON Schema
    Schema { of: Format },
    /// Print a shell's completion script
    Completions { shell: clap_complete::Shell },
}

#[derive(Args)]
pub struct Selection {
    /// Limit everything to this VPC
    #[arg(long, value_parser = names::vpc)]
    pub vpc: Option<String>,
    /// owned: all that is tagged as the cluster's; controllers: only what its controllers made
    #[arg(long, default_value = "owned")]
    pub scope: Scope,
    /// An id, ARN or load balancer name not to delete; repeat it, or use commas
    #[arg(long, value_name = "ID", value_parser = keep_entries)]
    pub keep: Vec<KeepEntries>,
    /// Keep all that this Terraform or OpenTofu state manages; - reads standard input
    #[arg(long, value_name = "FILE")]
    pub keep_state: Vec<PathBuf>,
}

#[derive(Clone)]
pub struct KeepEntries(pub Vec<String>);

#[derive(Args)]
pub struct Plan {
    /// The name in the cluster's tags
    #[arg(required = true, value_name = "CLUSTER", value_parser = names::cluster)]
    pub clusters: Vec<String>,
    #[command(flatten)]
    pub selection: Selection,
}

#[derive(Args)]
pub struct Clean {
    #[command(flatten)]
    pub plan: Plan,
    /// Do not ask
    #[arg(long, short)]
    pub yes: bool,
    /// How long to work and wait, such as 90s or 10m
    #[arg(long, default_value = "10m", value_parser = duration)]
    pub timeout: Duration,
}

#[derive(Args)]
pub struct Send {
    /// The name in the cluster's tags
    #[arg(value_parser = names::cluster)]
    pub cluster: String,
    #[command(flatten)]
    pub selection: Selection,
    /// The cluster's account, if not the function's
    #[arg(long, value_parser = names::account)]
    pub account: Option<String>,
    /// The cluster's region, if not the function's
    #[arg(long, value_name = "REGION", value_parser = names::region)]
    pub cluster_region: Option<String>,
    /// Ask only for a report
    #[arg(long)]
    pub dry_run: bool,
    /// Wait for the final report, and exit by its status
    #[arg(long)]
    pub wait: bool,
    /// How long to wait for it
    #[arg(long, default_value = "30m", value_parser = duration)]
    pub timeout: Duration,
    #[command(flatten)]
    pub queues: Queues,
}

#[derive(Args)]
pub struct Queues {
    /// The CloudFormation stack whose outputs name the queues
    #[arg(long, default_value = "cluster-sweeper")]
    pub stack: String,
    /// The request queue, in place of the stack's
    #[arg(long, value_name = "URL", value_parser = QueueUrl::parse)]
    pub queue_url: Option<QueueUrl>,
    /// The dead-letter queue, in place of the stack's
    #[arg(long, value_name = "URL", value_parser = QueueUrl::parse)]
    pub dead_letter_queue_url: Option<QueueUrl>,
}

#[derive(Args)]
pub struct Orphans {
    /// Look in every region that the account can use
    #[arg(long)]
    pub all_regions: bool,
}

#[derive(Subcommand)]
pub enum Dlq {
    /// Show the dead letters; consumes nothing
    List {
        #[command(flatten)]
        queues: Queues,
    },
    /// Send dead letters back to the request queue
    Retry {
        #[command(flatten)]
        which: Which,
        #[command(flatten)]
        queues: Queues,
    },
    /// Discard dead letters, after asking
    Drop {
        #[command(flatten)]
        which: Which,
        /// Do not ask
        #[arg(long, short)]
        yes: bool,
        #[command(flatten)]
        queues: Queues,
    },
}

#[derive(Args)]
#[group(required = true, multiple = false)]
pub struct Which {
    /// Those for this cluster
    #[arg(long, value_parser = names::cluster)]
    pub cluster: Vec<String>,
    /// The one with this message id
    #[arg(long)]
    pub id: Vec<String>,
    /// Every one
    #[arg(long)]
    pub all: bool,
}

#[derive(Clone, ValueEnum)]
pub enum Format {
    Request,
    Report,
}

fn keep_entries(text: &str) -> Result<KeepEntries, String> {
    names::keep_entries(text).map(KeepEntries)
}

fn vpc_or_group(text: &str) -> Result<String, String> {
    let id = text.trim().to_ascii_lowercase();
    let is_valid = names::is_ec2_id(&id, "vpc") || names::is_ec2_id(&id, "sg");
    is_valid.then_some(id).ok_or_else(|| "expected a VPC's id (vpc-…) or a security group's (sg-…)".into())
}

/// A bare number is seconds.
fn duration(text: &str) -> Result<Duration, String> {
    let text = text.trim();
    let with_unit = || Duration::try_from(text.parse::<jiff::SignedDuration>().ok()?).ok();
    let time = text.parse().ok().map(Duration::from_secs).or_else(with_unit);
    let in_range = time.filter(|time| (Duration::from_secs(1)..=Duration::from_hours(24)).contains(time));
    in_range.ok_or_else(|| "expected a time from 1s to 24h, such as 90s or 10m".into())
}
