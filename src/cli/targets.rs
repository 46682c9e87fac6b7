//! The clusters that `plan` and `clean` work on: those that were named, or those of a report's rows.

use std::fs::File;
use std::path::Path;

use itertools::Itertools;
use jiff::Timestamp;

use super::args::Plan;
use super::exit::Failure;
use super::keep;
use super::render::Heading;
use super::session::{Opener, Session};
use crate::formats::orphan_list::{self, OrphanList, Row};
use crate::model::optional::KindOptions;
use crate::model::{ClusterName, Location};
use crate::plan::{SweepSpec, SweepState};
use crate::text::{counted, printable};

/// One cluster, and where it was.
#[derive(Clone)]
pub struct Target {
    pub location: Location,
    pub spec: SweepSpec,
    pub state: SweepState,
    /// When it was taken to have gone. What was made long afterwards may be a successor's, and is not removed.
    pub requested_at: Timestamp,
    pub is_from_a_report: bool,
}

impl Target {
    /// How a line about it begins.
    pub fn label(&self, heading: Heading) -> String {
        match heading {
            Heading::Short => self.spec.cluster.to_string(),
            Heading::WithPlace => self.location.of(&self.spec.cluster).to_string(),
        }
    }
}

/// The clusters that one command works on.
pub struct Targets {
    pub all: Vec<Target>,
    pub heading: Heading,
}

/// Reads every file before it signs in, so that a bad one is told of at once.
pub async fn open<'a>(opener: &Opener<'a>, args: &Plan) -> Result<(Session<'a>, Targets), Failure> {
    let (mut session, mut targets) = open_without_the_stack(opener, args).await?;
    let stacks_keep_tags = session.obey_the_stack(&args.stack).await?;
    for target in &mut targets.all {
        target.spec.keep_tags.extend(&stacks_keep_tags);
    }
    Ok((session, targets))
}

async fn open_without_the_stack<'a>(opener: &Opener<'a>, args: &Plan) -> Result<(Session<'a>, Targets), Failure> {
    let Some(path) = &args.from else {
        let any_cluster = shared_settings(opener, args)?;
        return named(opener, args, &any_cluster).await;
    };
    if !opener.global.region.is_empty() {
        let conflict = Failure::misuse("--region does not go with --from, where each row gives its own");
        return Err(conflict.hint("remove the other regions' rows from the file"));
    }
    if path == "-" && args.selection.keep_state.iter().any(|state| state == "-") {
        return Err(Failure::misuse("--from and --keep-state cannot both read standard input"));
    }
    let rows = rows_in(opener, path)?;
    let any_cluster = shared_settings(opener, args)?;
    listed(opener, args, rows, &any_cluster).await
}

fn shared_settings(opener: &Opener, args: &Plan) -> Result<SweepSpec, Failure> {
    Ok(SweepSpec {
        options: args.options()?,
        vpc: args.selection.vpc.clone(),
        scope: args.selection.scope,
        keep: keep::list(&args.selection, opener.console)?.into_iter().collect(),
        keep_tags: args.keep_tags.with_the_environments()?,
        ..SweepSpec::default()
    })
}

async fn named<'a>(
    opener: &Opener<'a>,
    args: &Plan,
    any_cluster: &SweepSpec,
) -> Result<(Session<'a>, Targets), Failure> {
    if args.role_name.is_some() && args.account.is_none() {
        return Err(Failure::misuse("--role-name needs --account or --from, to say where the role is"));
    }
    let mut session = opener.for_clusters(&args.clusters, args.account.as_ref()).await?;
    session.use_role(args.role_name.as_deref(), &args.account)?;
    let account = args.account.clone().unwrap_or(session.account.clone());
    let location = Location { account, region: session.region.clone() };
    session.announce(&location.account, &location.region);

    let requested_at = session.cloud.clock.now();
    let names = args.clusters.iter().map(|cluster| &cluster.name).unique();
    let target = |name: &ClusterName| Target {
        location: location.clone(),
        spec: SweepSpec { cluster: name.clone(), ..any_cluster.clone() },
        state: SweepState::at(session.aws_clock.now()),
        requested_at,
        is_from_a_report: false,
    };
    let all = names.map(target).collect();
    Ok((session, Targets { all, heading: Heading::Short }))
}

fn rows_in(opener: &Opener, path: &Path) -> Result<Vec<Row>, Failure> {
    let name = if path == "-" { "standard input".into() } else { path.to_string_lossy() };
    let list = if path == "-" { orphan_list::read(std::io::stdin().lock()) } else { read_file(path) };
    let OrphanList { rows, passed_over } = list.map_err(|why| {
        let hint = "--from takes what orphans prints with --format json or csv; rows may be removed from it";
        Failure::new(format!("cannot read the clusters in {name}: {why}")).hint(hint)
    })?;
    let left_alone = match passed_over {
        0 => String::new(),
        count => format!(", and {} that the report had set apart or could not read", counted(count, "row")),
    };
    opener.console.note(&printable(&format!("Read {name}: {} to sweep{left_alone}.", counted(rows.len(), "cluster"))));
    Ok(rows)
}

fn read_file(path: &Path) -> Result<OrphanList, String> {
    let file = File::open(path).map_err(|error| error.to_string())?;
    if file.metadata().is_ok_and(|metadata| metadata.len() > orphan_list::MAX_BYTES) {
        return Err(orphan_list::TOO_LARGE.into());
    }
    orphan_list::read(file)
}

async fn listed<'a>(
    opener: &Opener<'a>,
    args: &Plan,
    rows: Vec<Row>,
    any_cluster: &SweepSpec,
) -> Result<(Session<'a>, Targets), Failure> {
    let mut session = opener.for_a_fleet(rows.first().map(|row| &row.place.region)).await?;
    session.use_role(args.role_name.as_deref(), rows.iter().map(|row| &row.place.account))?;
    let all = rows.into_iter().map(|row| target_of(row, any_cluster, &session)).collect_vec();
    if !all.is_empty() {
        session.console.note(&format!("Working in {}", Location::in_words(all.iter().map(|target| &target.location))));
    }
    Ok((session, Targets { all, heading: Heading::WithPlace }))
}

fn target_of(row: Row, any_cluster: &SweepSpec, session: &Session) -> Target {
    let Row { place, vpc, found_at, further_kinds, mut keep_tags } = row;
    keep_tags.extend(&any_cluster.keep_tags);
    let also_delete = any_cluster.options.also_delete.within(&further_kinds).shared_with(&further_kinds);
    let options = KindOptions { also_delete, ..any_cluster.options.clone() };
    Target {
        location: Location { account: place.account, region: place.region },
        is_from_a_report: true,
        spec: SweepSpec { cluster: place.cluster, vpc, keep_tags, options, ..any_cluster.clone() },
        state: SweepState::at(session.aws_clock.now()),
        requested_at: found_at.min(session.cloud.clock.now()),
    }
}
