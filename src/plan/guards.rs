//! Reasons to refuse a whole request.

use std::collections::BTreeSet;

use globset::{Glob, GlobSet};
use jiff::{SignedDuration, Timestamp};

use super::{Ending, Finding, Item, Plan, Sweep};
use crate::model::Kind;
use crate::model::kind::Swept;
use crate::model::names::made_of;
use crate::model::optional::AlsoDelete;
use crate::text::{few, quoted};

/// Controllers go on making load balancers while a cluster is torn down, but not for this long.
pub const TEARDOWN: SignedDuration = SignedDuration::from_hours(1);

#[derive(Clone, Debug)]
pub struct NamePatterns(GlobSet);

impl NamePatterns {
    pub fn new<'a>(patterns: impl IntoIterator<Item = &'a str>) -> Result<Self, String> {
        // A pattern that no name can match would protect nothing, silently.
        let compile = |pattern| match made_of(pattern, "._-:*?[]!") {
            true => Glob::new(pattern).map_err(|error| error.to_string()),
            false => Err(format!("{} is not a name or a pattern with *, ? and [...]", quoted(pattern))),
        };
        let globs = patterns.into_iter().map(compile).collect::<Result<Vec<_>, _>>()?;
        GlobSet::new(globs).map(Self).map_err(|error| error.to_string())
    }

    pub fn matches(&self, name: &str) -> bool {
        self.0.is_match(name)
    }
}

#[derive(Clone, Debug)]
pub struct Policy {
    /// A name has to pass them all.
    pub names: Vec<NameGuard>,
    pub max_deletions: usize,
    /// The kinds that a request may ask for.
    pub also_delete: AlsoDelete,
}

/// A limit on the names that may be swept. Its text says where it was set.
#[derive(Clone, Debug)]
pub enum NameGuard {
    Protected(NamePatterns, String),
    Only(NamePatterns, String),
}

/// An entry that keeps nothing, with the item that it was surely meant to keep.
///
/// A request's list may come from a state, so an entry that is like no item is no mistake.
fn mistyped_keep_entry<'a>(sweep: &'a Sweep, plan: &'a Plan) -> Option<(&'a str, &'a Item)> {
    let lists = [&sweep.keep, &sweep.state.journaled_keep];
    lists.iter().flat_map(|list| list.ids()).next()?;
    let names_in_use = plan.names();
    // Other kinds' names hold the cluster's, so those of a state's `c1` and `c2` are rightly one character apart.
    let mut going = plan
        .items()
        .filter(|item| item.is_pending() && (item.kind.spec().goes_by_name || item.kind.spec().id_prefix.is_some()));
    going.find_map(|item| {
        let mut names = item.name.as_deref().filter(|_| item.kind.spec().goes_by_name).into_iter().chain([&*item.id]);
        Some((names.find_map(|name| lists.iter().find_map(|list| list.typo_of(name, &names_in_use)))?, item))
    })
}

fn unmatched_strict_entry<'a>(sweep: &'a Sweep, plan: &Plan) -> Option<&'a str> {
    sweep.strict_keep.ids().next()?;
    sweep.strict_keep.first_not_in(&plan.names())
}

fn refuse(reason: String) -> Option<Finding> {
    Some(Finding { ending: Ending::Refused, reason })
}

impl Policy {
    pub fn objection_to_name(&self, cluster: &str) -> Option<Finding> {
        self.names.iter().find_map(|guard| match guard {
            NameGuard::Protected(names, source) if names.matches(cluster) => {
                refuse(format!("{cluster} is a protected name ({source})"))
            }
            NameGuard::Only(names, source) if !names.matches(cluster) => {
                refuse(format!("{cluster} is not among the names that may be swept ({source})"))
            }
            NameGuard::Protected(..) | NameGuard::Only(..) => None,
        })
    }

    pub fn objection_to_request(&self, sweep: &Sweep) -> Option<Finding> {
        let forbidden = sweep.options.also_delete.not_among(&self.also_delete);
        let reason = format!("alsoDelete has {forbidden}, which the stack does not allow (SWEEPER_ALSO_DELETE)");
        self.objection_to_name(&sweep.cluster).or(refuse(reason).filter(|_| !forbidden.is_empty()))
    }

    pub fn objection_to_plan(&self, sweep: &Sweep, plan: &Plan, requested_at: Timestamp) -> Option<Finding> {
        let nodes = plan.leftovers().filter(|leftover| leftover.kind == Kind::Instance);
        let nodes = few(nodes.map(|node| &node.id), ", ");
        if !nodes.is_empty() {
            let reason = format!(
                "Karpenter's nodes have outlived the cluster, and nothing else will stop them: {nodes}; terminate them, \
                 or ask for instance with --also-delete or alsoDelete"
            );
            return Some(Finding { ending: Ending::Held, reason });
        }
        plan.items().find(|item| item.is_pending())?;
        let deletions = plan.items().filter(|item| !item.is_kept() && item.kind.spec().counts_towards_cap).count();
        let matches = || plan.items().filter(|item| item.matched);
        let vpcs: BTreeSet<&str> = matches().filter_map(|item| item.vpc.as_deref()).collect();
        // Of the other kinds, only the resource that is too new stays.
        let too_new = matches().filter(|item| item.kind.spec().swept == Swept::Always).find_map(|item| {
            Some((item, item.created.filter(|created| created.duration_since(requested_at) > TEARDOWN)?))
        });
        if vpcs.len() > 1 {
            let (cluster, vpcs) = (&sweep.cluster, few(vpcs, ", "));
            refuse(format!("resources tagged for {cluster} are in more than one VPC ({vpcs}): name the VPC to sweep"))
        } else if let Some((item, created)) = too_new {
            refuse(format!(
                "{} was created at {created}, over an hour after the request ({requested_at}), so the name may be in use \
                 again: send a new request if that cluster has gone too",
                item.label()
            ))
        } else if let Some((entry, item)) = mistyped_keep_entry(sweep, plan) {
            let (entry, item) = (quoted(entry), item.label());
            refuse(format!("the keep list has {entry}, which matches nothing, but nearly matches {item}: correct it"))
        } else if let Some(entry) = unmatched_strict_entry(sweep, plan) {
            refuse(format!("the keep list has {}, which matches nothing: correct it", quoted(entry)))
        } else if deletions > self.max_deletions {
            let cap = self.max_deletions;
            refuse(format!("{deletions} resources would be deleted, over the cap of {cap} (SWEEPER_MAX_DELETIONS)"))
        } else {
            None
        }
    }
}
