//! `explain`: what keeps a resource from being deleted, whose that is, and what to do next.

mod advice;
mod forecast;

use serde::Serialize;

use super::args::Explain;
use super::exit::{Exit, Failure};
use super::holders::tree::{self, Node};
use super::holders::verdict::Verdict;
use super::holders::{Subject, SubjectKind, read};
use super::session::{Opener, READING_TIME};
use super::{layout, render};
use crate::plan::SweepSpec;
use crate::settings;
use crate::text::{counted, printable};
use advice::Section;

#[derive(Serialize)]
struct Explanation<'a> {
    /// The subject, with what holds it beneath.
    #[serde(flatten)]
    tree: &'a Node,
    /// The same resources, each once, by whose they are.
    owners: Vec<Section<'a>>,
    verdict: Verdict,
    /// A command, unless nothing is in the way.
    next: Option<String>,
}

pub async fn run(opener: &Opener<'_>, Explain { id: subject, account, stack }: &Explain) -> Result<Exit, Failure> {
    let (mut session, location) = opener.for_one_account(&[], account).await?;
    let mut keep_tags = settings::keep_tags(&settings::from_environment)?;
    keep_tags.extend(&session.obey_the_stack(stack).await?);
    let session = &session;
    let batch = session.batch_in(&location, &session.deadline(READING_TIME)).await?;
    let contents =
        session.with_progress("Reading the VPC", read::contents(&batch, &Default::default(), subject)).await?;
    let contents = contents.ok_or_else(|| read::absent(subject, &location))?;
    let tree = tree::tree(subject, &contents).ok_or_else(|| read::absent(subject, &location))?;
    let verdict = Verdict::of(&batch.aws, &location, subject, &contents, &tree).await;
    let forecaster = forecast::Forecaster { session, batch: &batch, location: &location };
    let any_cluster = SweepSpec { vpc: contents.vpc.clone(), keep_tags, ..SweepSpec::default() };
    let clusters = forecaster.for_clusters(&tree, &any_cluster).await?;
    let mut guardduty = None;
    if tree.obstacles().iter().any(|node| node.owner == tree::Owner::GuardDuty) {
        guardduty = forecaster.for_guardduty(&clusters, any_cluster).await?;
    }
    let adviser =
        advice::Adviser { session, location: &location, subject, vpc: contents.vpc.as_deref(), clusters, guardduty };
    let owners = adviser.sections(&tree);
    let explanation = Explanation { tree: &tree, next: adviser.next_command(&owners), owners, verdict };
    session.show(&explanation, || text(&explanation, subject, contents.vpc.as_deref()));
    Ok(Exit::Clean)
}

fn text(Explanation { tree, owners, verdict, next }: &Explanation, subject: &Subject, vpc: Option<&str>) -> String {
    let place = vpc.filter(|vpc| *vpc != tree.id).map(|vpc| format!(" in {vpc}")).unwrap_or_default();
    let state = match subject.kind {
        SubjectKind::Vpc if tree.held_by.is_empty() => "is held by no interface and no security group.",
        _ if tree.held_by.is_empty() => "is held by nothing that this command looks at.",
        SubjectKind::InternetGateway => "is held by these, which have public addresses:",
        _ => "is held by these:",
    };
    let mut parts = vec![layout::paragraph(&format!("The {} {}{place} {state}", tree.kind, tree.id))];
    parts.extend(owners.iter().map(|section| section_text(section, tree, next.as_ref())));
    parts.push(verdict.text("Verdict", subject, true));
    if !owners.is_empty() && !owners.iter().any(|section| section.is_due) {
        parts.push("No one command clears this. When you have dealt with the above, look again.".into());
    }
    parts.push(format!("Next: {}", next.as_deref().unwrap_or("try the deletion again")));
    parts.join("\n\n")
}

fn section_text(section: &Section, subject: &Node, next: Option<&String>) -> String {
    let state = section.state.as_ref().map(|state| format!(", which {}", printable(state))).unwrap_or_default();
    let mut lines = vec![layout::wrap(&(render::paint(render::BOLD, &section.owner) + &state), "", "")];
    for entry in &section.resources {
        let node = entry.node;
        let mut details = Vec::from_iter((!node.detail.is_empty()).then(|| node.detail.clone()));
        if node.id == subject.id {
            details.push("the one that you asked about".into());
        } else if node.kind != tree::GROUP && !node.held_by.is_empty() {
            details.push(counted(node.held_by.len(), "interface"));
        }
        lines.push(render::beside_or_below(&format!("  {} {}", node.kind, printable(&node.id)), &details.join("; ")));
        lines.extend(entry.note.iter().map(|note| layout::beneath(note, render::DETAIL_INDENT)));
    }
    lines.push(layout::wrap(&printable(&section.advice), "  → ", "    "));
    // A command that the last line gives is not given twice.
    if section.commands.iter().any(|command| Some(command) != next) {
        lines.extend(section.commands.iter().map(|command| format!("    {command}")));
    }
    lines.join("\n")
}
