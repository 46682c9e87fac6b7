//! Whose each load balancer was, kept between invocations. It can spare a tag read, and do nothing else.

use std::cell::{Cell, RefCell};
use std::collections::HashMap;

use itertools::Itertools;
use jiff::{SignedDuration, Timestamp};

use crate::kinds::network::inventory::{ElbKind, ElbResource, Identity};
use crate::kinds::network::listing::Listing;
use crate::model::claims::clusters_named;
use crate::model::{ClusterName, Tags};
use crate::plan::Sweep;

/// An account's cache is dropped once no scan has used it for this long, so that a warm function does not grow.
const LONGEST_IDLENESS: SignedDuration = SignedDuration::from_mins(15);

/// One account's and region's.
#[derive(Default)]
pub struct TagCache {
    entries: RefCell<HashMap<Identity, Entry>>,
    used_at: Cell<Timestamp>,
}

struct Entry {
    /// The clusters that the resource's tags named.
    clusters: Vec<ClusterName>,
    /// When the call for them began.
    read_at: Timestamp,
}

impl TagCache {
    pub(super) fn remember(&self, resource: &ElbResource, tags: &Tags, read_at: Timestamp) {
        // Without a date, a classic load balancer cannot be told from the next of its name.
        if resource.kind != ElbKind::Classic || resource.created.is_some() {
            let clusters = clusters_named(tags).unique().map(Into::into).collect();
            self.entries.borrow_mut().insert(resource.identity(), Entry { clusters, read_at });
        }
    }

    /// The clusters that the resource's tags named, if they were read after the request was sent.
    ///
    /// Older tags may have been changed by the very person who then sent the request.
    pub(super) fn clusters_of(&self, resource: &ElbResource, sweep: &Sweep) -> Option<Vec<ClusterName>> {
        let entries = self.entries.borrow();
        let entry = entries.get(&resource.identity()).filter(|entry| entry.read_at >= sweep.state.sent_at)?;
        Some(entry.clusters.clone())
    }

    /// Forgets the resources that have gone.
    pub(super) fn keep_only_what_is_in(&self, listing: &Listing, now: Timestamp) {
        self.entries.borrow_mut().retain(|(id, _), _| listing.elb_resource(id).is_some());
        self.used_at.set(now);
    }

    pub fn is_worth_keeping(&self, now: Timestamp) -> bool {
        now.duration_since(self.used_at.get()) < LONGEST_IDLENESS && !self.entries.borrow().is_empty()
    }
}
