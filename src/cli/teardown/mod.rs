//! `teardown`: runs the command that deletes a cluster, and sweeps while that command is still retrying the VPC.

mod deferred;
mod prepare;

use std::time::Duration;

use futures::future::join;
use tokio::time::{Instant, sleep};
use tokio_util::sync::CancellationToken;

use super::args::Teardown;
use super::clean;
use super::console::require_a_way_to_confirm;
use super::exit::{Exit, Failure};
use super::session::{Opener, Session};
use super::targets::{Target, Targets};
use crate::model::Kind;
use crate::model::kind::Extent;
use crate::model::optional::AlsoDelete;
use crate::plan::liveness::Life;
use crate::text::printable;
use deferred::Deferred;

/// Between two looks at whether the cluster has gone.
const LOOK_PAUSE: Duration = Duration::from_secs(5);
/// Between a sweep that did not end clean and the next.
const SWEEP_PAUSE: Duration = Duration::from_secs(30);
/// The VPC may be meant to stay. A command that runs this long after its cluster has gone is taken to be stuck on it.
const TIME_TO_SEEM_STUCK: Duration = Duration::from_mins(5);
/// The terminal sends Ctrl-C to us and to the command, whose end we may hear of first.
const TIME_FOR_A_SIGNAL: Duration = Duration::from_millis(200);
/// What a shell makes of a command that Ctrl-C has ended.
const INTERRUPTED: u8 = 130;

struct Sweeper<'a> {
    session: &'a Session<'a>,
    args: &'a Teardown,
    targets: Targets,
    /// The sign of another cluster of the name that there was before the command first ran.
    namesake_at_the_start: Option<String>,
    /// How the last sweep ended.
    last: Option<Exit>,
    has_removed_something: bool,
    has_asked_for_guardduty: bool,
}

pub async fn run(opener: &Opener<'_>, args: &Teardown) -> Result<Exit, Failure> {
    // With the simulated account, the command would still delete a real cluster.
    let only_shows = args.clean.dry_run || opener.global.sandbox;
    require_a_way_to_confirm(opener.console, args.clean.yes || only_shows)?;
    let console = Deferred::new(opener.console);
    let opener = Opener { console: &console, ..*opener };
    let (session, targets) = prepare::open(&opener, args).await?;
    prepare::show_the_plan(&session, &targets.all[0], args).await?;
    if only_shows {
        session.console.note("Nothing was changed, and the command was not run.");
        return Ok(Exit::Pending);
    }
    prepare::ask(&session, &targets.all[0], args).await?;

    let (sweep, liveness) = prepare::look_at(&session, &targets.all[0]).await?;
    let mut sweeper = Sweeper {
        namesake_at_the_start: liveness.namesake(&sweep),
        session: &session,
        args,
        targets,
        last: None,
        has_removed_something: false,
        has_asked_for_guardduty: false,
    };
    let has_ended = CancellationToken::new();
    let command = async {
        let _ends = has_ended.clone().drop_guard();
        console.while_deferring(run_the_command(&session, args)).await
    };
    let (code, ()) = join(command, sweeper.sweep_meanwhile(&has_ended)).await;
    let mut code = code?;
    let mut swept = sweeper.sweep_afterwards(code != 0).await;
    if code != 0 && sweeper.has_removed_something && !session.is_interrupted() {
        if sweeper.name_is_still_unused().await {
            session.console.note("The command failed, and the sweep has removed something, so it is run once more.");
            code = run_the_command(&session, args).await?;
            swept = sweeper.sweep_afterwards(code != 0).await;
        } else {
            session.console.note("The command is not run again, since a new cluster may have the name by now.");
        }
    }
    if let Err(failure) = session.give_verdicts(&sweeper.targets, &session.deadline(Duration::ZERO)).await
        && failure.report(session.console) == Exit::Interrupted
    {
        return Ok(Exit::Interrupted);
    }
    Ok(if code == 0 { swept } else { Exit::OfTheCommand(code) })
}

/// Returns its exit code. After any signal, that is an error.
async fn run_the_command(session: &Session<'_>, args: &Teardown) -> Result<u8, Failure> {
    if session.is_interrupted() {
        return Err(Failure::interrupted());
    }
    let program = args.command[0].to_string_lossy();
    let code = session.console.run(&args.command).await;
    let code = code.map_err(|error| Failure::new(format!("cannot run {program}: {error}")))?;
    if code == INTERRUPTED {
        session.console.interruption().cancel();
    }
    sleep(TIME_FOR_A_SIGNAL).await;
    if session.is_interrupted() { Err(Failure::interrupted()) } else { Ok(code) }
}

impl Sweeper<'_> {
    fn target(&self) -> &Target {
        &self.targets.all[0]
    }

    /// Sweeps from when the cluster has gone until the command `has_ended`. A sweep that has begun is finished.
    async fn sweep_meanwhile(&mut self, has_ended: &CancellationToken) {
        let interruption = self.session.console.interruption();
        let is_over = || has_ended.is_cancelled() || interruption.is_cancelled();
        let pause = async |time| _ = has_ended.run_until_cancelled(interruption.run_until_cancelled(sleep(time))).await;
        while !is_over() && !self.has_gone().await {
            pause(LOOK_PAUSE).await;
        }
        let gone_at = Instant::now();
        while !is_over() {
            let is_stuck = gone_at.elapsed() >= TIME_TO_SEEM_STUCK;
            if self.has_more_to_do(is_stuck) {
                self.sweep(is_stuck).await;
            }
            pause(SWEEP_PAUSE).await;
        }
    }

    /// Does what is left once the command has ended, which counts as stuck if it failed. A cluster that is being
    /// deleted is waited for.
    async fn sweep_afterwards(&mut self, is_stuck: bool) -> Exit {
        if let Some(why) = self.why_it_lives().await {
            self.session.console.note(&printable(&format!("Nothing is swept: {why}")));
            return Exit::Refused;
        }
        if self.has_more_to_do(is_stuck) {
            self.sweep(is_stuck).await;
        }
        self.last.expect("there has been a sweep")
    }

    fn has_more_to_do(&self, is_stuck: bool) -> bool {
        self.last != Some(Exit::Clean) || (is_stuck && !self.has_asked_for_guardduty)
    }

    async fn sweep(&mut self, is_stuck: bool) {
        if is_stuck {
            self.has_asked_for_guardduty = true;
            self.targets.all[0].spec.options.also_delete.extend(&AlsoDelete::for_kinds(&[Kind::VpcEndpoint]));
        }
        let swept = clean::sweep_only(self.session, &self.targets, &self.args.clean).await;
        self.last = Some(swept.ending.unwrap_or_else(|failure| failure.report(self.session.console)));
        self.has_removed_something |= swept.has_removed_something;
    }

    /// Whether the cluster has gone, and no other has taken its name. The command would delete that one too.
    async fn name_is_still_unused(&self) -> bool {
        let Ok((sweep, liveness)) = prepare::look_at(self.session, self.target()).await else { return false };
        let namesake = liveness.namesake(&sweep);
        liveness.prove_gone(&sweep).is_some() && (namesake.is_none() || namesake == self.namesake_at_the_start)
    }

    /// A look that fails shows nothing, and the next is soon.
    async fn has_gone(&self) -> bool {
        let looked = prepare::look_at(self.session, self.target()).await;
        looked.is_ok_and(|(sweep, liveness)| liveness.prove_gone(&sweep).is_some())
    }

    /// `None` also if the cluster is going, or cannot be read. The sweep deals with both.
    async fn why_it_lives(&self) -> Option<String> {
        let (sweep, liveness) = prepare::look_at(self.session, self.target()).await.ok()?;
        match liveness.life(&sweep, Extent::Vpc) {
            Life::InEks(eks) if eks.is_deleting() => None,
            Life::Gone | Life::NodesShuttingDown(_) | Life::Unknown(_) => None,
            _ => liveness.objection(&sweep, self.target().requested_at).map(|finding| finding.reason),
        }
    }
}
