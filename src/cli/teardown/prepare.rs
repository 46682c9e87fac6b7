//! What `teardown` does while the cluster still lives: it notes where the cluster is, shows the plan, and asks.

use itertools::{Either, Itertools};

use crate::audit;
use crate::cli::args::Teardown;
use crate::cli::console::confirm;
use crate::cli::exit::{Exit, Failure};
use crate::cli::holders::Subject;
use crate::cli::holders::read::where_it_is_not;
use crate::cli::session::{Opener, READING_TIME, Session};
use crate::cli::targets::{self, Target, Targets};
use crate::cli::{layout, plan, render};
use crate::model::kind::Extent;
use crate::model::optional::AlsoDelete;
use crate::model::{Kind, VpcId};
use crate::plan::liveness::{Life, Liveness};
use crate::plan::{Ending, Item, Sweep};
use crate::text::{counted, few, printable};

/// The one target has the cluster's VPC, and all that EKS shows of it.
pub async fn open<'a>(opener: &Opener<'a>, args: &Teardown) -> Result<(Session<'a>, Targets), Failure> {
    if !matches!(args.clean.plan.clusters[..], [Either::Left(_)]) {
        return Err(Failure::misuse("teardown takes one cluster's name or ARN"));
    }
    if args.clean.plan.selection.further_kinds().has_the_network() {
        return Err(
            Failure::misuse("teardown leaves the network to the command that it runs").hint("use clean afterwards")
        );
    }
    let (session, mut targets) = targets::open(opener, &args.clean.plan).await?;
    let target = &mut targets.all[0];
    if let Some(refusal) = session.policy.objection_to_name(&target.spec.cluster) {
        return Err(Failure::new(format!("{}, so the command was not run", refusal.reason)).exiting(Exit::Refused));
    }
    let vpc = session.with_progress("Looking for the cluster", note_where_it_is(&session, target)).await?;
    target.spec.options.also_delete.extend(&AlsoDelete::for_kinds(&[Kind::Instance]));
    target.spec.vpc = Some(vpc.clone());
    targets.subjects = vec![(target.location.clone(), Subject::vpc(&vpc))];
    Ok((session, Targets { is_agreed: true, ..targets }))
}

pub async fn look_at(session: &Session<'_>, target: &Target) -> Result<(Sweep, Liveness), Failure> {
    let batch = session.batch_in(&target.location, &session.deadline(READING_TIME)).await?;
    let mut sweeps = [Sweep::new(target.spec.clone(), target.state.clone())];
    let liveness = audit::liveness_of(&batch, &mut sweeps).await.remove(0).value;
    let [sweep] = sweeps;
    Ok((sweep, liveness))
}

/// Gives the target what is known of the cluster on EKS, and returns the cluster's VPC.
async fn note_where_it_is(session: &Session<'_>, target: &mut Target) -> Result<VpcId, Failure> {
    let (sweep, liveness) = look_at(session, target).await?;
    let (name, asked) = (&sweep.cluster, sweep.vpc.clone());
    let not_run = |why: String| Failure::new(format!("{why}, so the command was not run"));
    target.state.on_eks = sweep.state.on_eks.clone().or_else(|| liveness.eks_past_in_tags(&sweep));
    let mut vpcs = match liveness.life(&sweep, Extent::Vpc) {
        Life::Unknown(obstacle) => return Err(not_run(format!("cannot look for {name}: {}", obstacle.why))),
        Life::InEks(eks) => {
            target.state.on_eks = Some(eks.past());
            Vec::from_iter(eks.vpc.clone())
        }
        Life::HasNodes(nodes) | Life::NodesShuttingDown(nodes) => {
            nodes.iter().filter_map(|node| node.vpc.clone()).unique().collect()
        }
        Life::Asleep(signs) => signs.iter().filter_map(|sign| sign.vpc.clone()).unique().collect(),
        Life::Gone => {
            if let Some(namesake) = liveness.namesake(&sweep) {
                return Err(not_run(format!("{name} is not in that VPC, and {namesake}"))
                    .hint("correct --vpc, or leave it out"));
            }
            let batch = session.batch_in(&target.location, &session.deadline(READING_TIME)).await?;
            let deletion = batch.history.deletion_of(&batch.aws, &sweep).await.ok().flatten();
            if let (None, Some(vpc)) = (&deletion, &asked)
                && !batch.aws.has_vpc(vpc).await?
            {
                let absent = not_run(where_it_is_not(&Subject::vpc(vpc), &target.location));
                return Err(absent.hint("check --vpc, --region and --profile"));
            }
            target.state.on_eks = deletion.as_ref().map(|deletion| deletion.past());
            Vec::from_iter(deletion.and_then(|deletion| deletion.vpc))
        }
    };
    if vpcs.len() > 1 {
        return Err(not_run(format!("{name} is in more than one VPC ({})", few(&vpcs, ", "))).hint("pass --vpc"));
    }
    let location = &target.location;
    let no_sign =
        || not_run(format!("there is no sign of {name} in {} of account {}", location.region, location.account));
    asked.or(vpcs.pop()).ok_or_else(|| no_sign().hint("check the name, --region and --profile, or pass --vpc"))
}

/// The plan of a live cluster has its load balancers as held, and lacks its nodes. This shows what it will be.
pub async fn show_the_plan(session: &Session<'_>, target: &Target, args: &Teardown) -> Result<(), Failure> {
    let deadline = session.deadline(READING_TIME);
    let mut conclusions = session.sweep(&[(target, plan::dry_run(target))], &deadline, &|_, _| {}).await;
    let forecast = conclusions.remove(0);
    if !forecast.is_forecast {
        return Err(forecast.finding.into());
    }
    // That the cluster lives would outrank a read that failed, so that objection is left out.
    let finding = forecast.plan.forecast(Vec::new());
    if matches!(finding.ending, Ending::Fault | Ending::Rejected) {
        return Err(Failure::new(format!("{}, so the command was not run", finding.reason)));
    }
    let (sweep, liveness) = look_at(session, target).await?;
    let nodes =
        liveness.instances.iter().flatten().filter(|node| node.is_karpenters() && sweep.covers(node.vpc.as_ref()));
    let nodes = nodes.filter(|node| forecast.plan.get(&Kind::Instance.key(&node.id)).is_none()).collect_vec();
    let mut typed = args.clean.plan.selection.typed_keep_entries();
    typed.retain(|entry| !nodes.iter().any(|node| *node.id == **entry));
    // The answer covers what is found later, so a mistyped entry matters even while nothing would go.
    if let Some(warning) = plan::check_keep_entries(typed, &[&forecast])? {
        return Err(Failure::new(warning).hint("the command was not run: correct the entry, or leave it out"));
    }

    let (mut going, mut staying): (Vec<String>, Vec<String>) =
        forecast.plan.items().partition_map(|item| match item.is_pending() {
            true => Either::Left(line(item)),
            false => Either::Right(line(item)),
        });
    for node in nodes {
        let list = if sweep.reason_to_keep(&node.tags, &[&node.id]).is_some() { &mut staying } else { &mut going };
        list.push(format!("  instance {}, if it outlives the cluster", node.id));
    }
    let (name, vpc) = (&sweep.cluster, sweep.vpc.as_deref().unwrap_or_default());
    let mut lines =
        vec![layout::paragraph(&format!("Once {name} has gone from {vpc}, a sweep takes what is left of these:"))];
    lines.extend(if going.is_empty() { vec!["  nothing so far".into()] } else { going });
    lines.extend((!staying.is_empty()).then(|| "It leaves these:".into()).into_iter().chain(staying));
    let unread = forecast.plan.unread().count();
    lines.extend((unread > 0).then(|| format!("{} could not be read: plan shows why.", counted(unread, "kind"))));
    lines.push(layout::paragraph(
        "It also takes what the same rules find by then. If the command fails or stays stuck, it takes GuardDuty's \
         endpoint and group, unless something else runs in the VPC.",
    ));
    session.console.note(&lines.join("\n"));
    Ok(())
}

fn line(item: &Item) -> String {
    let detail = item.rule.as_ref().map(render::rule).unwrap_or_default();
    render::beside_or_below(&format!("  {}", printable(&item.label())), &detail)
}

pub async fn ask(session: &Session<'_>, target: &Target, args: &Teardown) -> Result<(), Failure> {
    let command = args.command.iter().map(|word| render::shell_word(&word.to_string_lossy())).join(" ");
    let action = format!("run {} and sweep", printable(&command));
    if args.clean.yes || confirm(session.console, &action, &target.spec.cluster).await {
        Ok(())
    } else {
        Err(Failure::new("not confirmed, so the command was not run").exiting(Exit::Pending))
    }
}
