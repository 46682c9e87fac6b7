//! Whose a resource is, and whether it stays all the same: the part that is alike for every kind.

use super::Sweep;
use crate::model::claims::{CLUSTER_API_PREFIX, CLUSTER_PREFIX, Claim, LEGACY_TAG, claims, rival_claim};
use crate::model::{Scope, Tags};

pub const STACK_TAG: &str = "aws:cloudformation:stack-id";

const USUAL_DOUBT: &str = "nothing shows that a controller made it";

#[derive(Debug, PartialEq)]
pub enum Ownership {
    Delete {
        evidence: String,
        /// One of the cluster's own controllers made it, which shows that the cluster ran.
        by_controller: bool,
        /// The narrowest scope that takes it.
        scope: Scope,
    },
    /// The cluster owns or used it, but it has to stay.
    Keep {
        evidence: String,
        why: String,
    },
    /// A tag names the cluster, but no request can remove it. `why` also says what can.
    Leftover {
        evidence: String,
        why: String,
    },
    NotOurs,
}

impl Ownership {
    pub fn is_delete(&self) -> bool {
        matches!(self, Self::Delete { .. })
    }
}

/// What makes a resource the cluster's.
pub struct Grounds {
    pub evidence: String,
    /// The narrowest scope that accepts it.
    pub scope: Scope,
    pub by_controller: bool,
    /// Why only scope `owned` accepts it, if there is more to say than usual.
    pub doubt: Option<String>,
    /// The narrowest scope in which version 0.2 accepted it. `None` if that version never did.
    pub scope_in_0_2: Option<Scope>,
}

impl Grounds {
    pub fn of_a_controller(evidence: String) -> Self {
        Self {
            evidence,
            scope: Scope::Controllers,
            by_controller: true,
            doubt: None,
            scope_in_0_2: Some(Scope::Controllers),
        }
    }

    pub fn in_scope_owned(evidence: String) -> Self {
        Self { evidence, scope: Scope::Owned, by_controller: false, doubt: None, scope_in_0_2: Some(Scope::Owned) }
    }
}

/// A resource's tags, as they bear on one cluster. Each method returns the tag that it found.
pub struct Marks<'a> {
    pub tags: &'a Tags,
    pub cluster: &'a str,
}

impl Marks<'_> {
    pub fn own_claim(&self, accept: impl Fn(&Claim) -> bool) -> Option<String> {
        claims(self.tags).find(|claim| claim.cluster == self.cluster && accept(claim)).map(|claim| claim.tag())
    }

    pub fn one_of(&self, keys: &[&str]) -> Option<String> {
        self.own_claim(|claim| keys.contains(&claim.key))
    }

    pub fn any_tag(&self) -> Option<String> {
        self.own_claim(|_| true)
    }

    pub fn shared_tag(&self) -> Option<String> {
        self.own_claim(|claim| !claim.owns)
    }

    /// `kubernetes.io/cluster/NAME=owned`.
    pub fn cluster_key_tag(&self) -> Option<String> {
        self.own_claim(|claim| claim.owns && claim.key.starts_with(CLUSTER_PREFIX))
    }

    /// That tag, or its legacy form.
    pub fn owned_tag(&self) -> Option<String> {
        self.cluster_key_tag().or_else(|| self.one_of(&[LEGACY_TAG]))
    }

    pub fn cluster_api_tag(&self) -> Option<String> {
        self.own_claim(|claim| claim.owns && claim.key.starts_with(CLUSTER_API_PREFIX))
    }
}

/// Applies the rules that all kinds share. `names` are the resource's id and name.
pub fn judge(sweep: &Sweep, tags: &Tags, grounds: Option<Grounds>, names: &[&str]) -> Ownership {
    let marks = Marks { tags, cluster: &sweep.cluster };
    if let Some(evidence) = marks.shared_tag() {
        return Ownership::Keep { evidence, why: "the cluster used it but does not own it".into() };
    }
    let Some(Grounds { evidence, scope, by_controller, doubt, scope_in_0_2 }) = grounds else {
        return leftover(
            &marks,
            "that tag alone does not show that the cluster made it: if it did, delete it yourself",
        );
    };
    let why = if let Some(why) = sweep.reason_to_keep(tags, names) {
        why
    } else if let Some(rival) = rival_claim(tags, &sweep.cluster) {
        format!("it also has another cluster's tag, {}", rival.tag())
    } else if tags.contains_key(STACK_TAG) {
        "a CloudFormation stack manages it".into()
    } else if !sweep.scope.includes(scope) {
        let doubt = doubt.as_deref().unwrap_or(USUAL_DOUBT);
        format!(r#"{doubt}, so it goes only with --scope owned or "scope": "owned""#)
    } else if sweep.state.began_in_0_2 && !scope_in_0_2.is_some_and(|scope| sweep.scope.includes(scope)) {
        "this sweep began in version 0.2, which would have left it: a new request removes it".into()
    } else {
        return Ownership::Delete { evidence, by_controller, scope };
    };
    Ownership::Keep { evidence, why }
}

/// The ownership of something that we may not remove: it is reported if any tag names the cluster.
pub fn leftover(marks: &Marks, why: &str) -> Ownership {
    marks.any_tag().map_or(Ownership::NotOurs, |evidence| Ownership::Leftover { evidence, why: why.into() })
}
