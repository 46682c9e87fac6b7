//! `explain`: what keeps a resource from being deleted, whose that is, and what to do next.

mod advice;
mod forecast;
mod holders;
mod read;

use serde::Serialize;

use super::args::StackFlag;
use super::exit::{Exit, Failure};
use super::session::{READING_TIME, Session};
use super::{layout, render};
use crate::model::names::is_ec2_id;
use crate::plan::SweepSpec;
use crate::settings;
use crate::text::{counted, printable};
use advice::Section;
use holders::Node;

const NOT_SHOWN: &str =
    "Subnets, route tables, internet gateways and peering connections also hold a VPC, and are not shown.";

/// The resource that could not be deleted.
#[derive(Clone)]
pub struct Subject {
    kind: SubjectKind,
    id: String,
}

#[derive(Clone, Copy, PartialEq)]
enum SubjectKind {
    Vpc,
    Subnet,
    SecurityGroup,
    NetworkInterface,
    InternetGateway,
}

impl Subject {
    /// Takes an id as it comes out of an error message: perhaps in brackets or quotes, or at the end of an ARN.
    pub fn parse(text: &str) -> Result<Self, String> {
        let last_part = text.rsplit('/').next().unwrap_or_default();
        let id = last_part.trim_matches(|c: char| !c.is_ascii_alphanumeric()).to_ascii_lowercase();
        let kinds = [
            ("vpc", SubjectKind::Vpc),
            ("subnet", SubjectKind::Subnet),
            ("sg", SubjectKind::SecurityGroup),
            ("eni", SubjectKind::NetworkInterface),
            ("igw", SubjectKind::InternetGateway),
        ];
        match kinds.into_iter().find(|(prefix, _)| is_ec2_id(&id, prefix)) {
            Some((_, kind)) => Ok(Self { kind, id }),
            None => Err("expected an id that starts with vpc-, subnet-, sg-, eni- or igw-".into()),
        }
    }
}

#[derive(Serialize)]
struct Explanation<'a> {
    /// The subject, with what holds it beneath.
    #[serde(flatten)]
    tree: &'a Node,
    /// The same resources, each once, by whose they are.
    owners: Vec<Section<'a>>,
    /// A command, unless nothing is in the way.
    next: Option<String>,
}

pub async fn run(mut session: Session<'_>, subject: &Subject, stack: &StackFlag) -> Result<Exit, Failure> {
    let mut keep_tags = settings::keep_tags(&settings::from_environment)?;
    keep_tags.extend(&session.obey_the_stack(stack).await?);
    let session = &session;
    let batch = session.batch(&session.region, &session.deadline(READING_TIME));
    let contents = session.with_progress("Reading the VPC", read::contents(session, &batch, subject)).await?;
    let tree = holders::tree(subject, &contents).ok_or_else(|| read::absent(session, subject))?;
    let any_cluster = SweepSpec { vpc: contents.vpc.clone(), keep_tags, ..SweepSpec::default() };
    let clusters = forecast::for_clusters(session, &batch, &tree, &any_cluster).await?;
    let mut guardduty = None;
    if tree.obstacles().iter().any(|node| node.owner == holders::Owner::GuardDuty) {
        guardduty = forecast::for_guardduty(session, &batch, &clusters, any_cluster).await?;
    }
    let adviser = advice::Adviser { session, subject, vpc: contents.vpc.as_deref(), clusters, guardduty };
    let owners = adviser.sections(&tree);
    let explanation = Explanation { tree: &tree, next: adviser.next_command(&owners), owners };
    session.show(&explanation, || text(&explanation, subject, contents.vpc.as_deref()));
    Ok(Exit::Clean)
}

fn text(Explanation { tree, owners, next }: &Explanation, subject: &Subject, vpc: Option<&str>) -> String {
    let place = vpc.filter(|vpc| *vpc != tree.id).map(|vpc| format!(" in {vpc}")).unwrap_or_default();
    let state = match subject.kind {
        _ if tree.held_by.is_empty() => "is held by nothing that this command looks at.",
        SubjectKind::InternetGateway => "is held by these, which have public addresses:",
        _ => "is held by these:",
    };
    let mut parts = vec![layout::paragraph(&format!("The {} {}{place} {state}", tree.kind, tree.id))];
    parts.extend(owners.iter().map(|section| section_text(section, tree, next.as_ref())));
    if subject.kind == SubjectKind::Vpc {
        parts.push(layout::paragraph(NOT_SHOWN));
    }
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
        } else if node.kind != holders::GROUP && !node.held_by.is_empty() {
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
