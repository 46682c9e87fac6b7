//! Which volumes go, and whether a snapshot has saved each. Pure.

use jiff::{SignedDuration, Timestamp};

use crate::kinds::listed::{Details, Listed};
use crate::model::claims::{AUTO_MODE_TAG, EBS_DRIVER_TAG, clusters_named};
use crate::model::extras::SnapshotDays;
use crate::model::kind::Family;
use crate::model::text::clip;
use crate::model::{ClusterName, Kind, Obstacle, ResourceId, Severity, Tags};
use crate::plan::{Backup, ClusterSelector, Item, ItemState, Planner};

/// Either shows that a volume was provisioned for a claim, and is neither a node's disk nor made by hand.
const CLAIM_MARKS: [&str; 2] = ["CSIVolumeName", PV_TAG];
const PV_TAG: &str = "kubernetes.io/created-for/pv/name";
const CLAIM_TAGS: [&str; 2] = ["kubernetes.io/created-for/pvc/namespace", "kubernetes.io/created-for/pvc/name"];

/// Starts the tags that Velero puts on a volume that it restores. It copies the old volume's tags too.
const VELERO_PREFIX: &str = "velero.io/";
const NO_CLAIM: &str = "it shows no claim, so an installer or a person may have made it, as kOps makes etcd's volumes: \
    if it is not needed, delete it yourself";

// The tags of our own snapshots.
pub const CLUSTER_TAG: &str = "cluster-sweeper/cluster";
const EXPIRES_TAG: &str = "cluster-sweeper/expires";
const VOLUME_TAG: &str = "cluster-sweeper/volume";
const CLAIM_TAG: &str = "cluster-sweeper/claim";
/// The value of `EXPIRES_TAG` on a snapshot that does not expire.
const NEVER: &str = "never";
const MAX_TAG_VALUE_BYTES: usize = 250;

/// An older snapshot may lack what a live cluster has written since, unseen.
const LONGEST_REUSE: SignedDuration = SignedDuration::from_hours(24);
/// After this many snapshots of a volume have failed, no more are tried until those are too old to count.
const MAX_FAILED_SNAPSHOTS: usize = 2;

pub enum Ebs {
    Volume(Volume),
    Snapshot(Snapshot),
}

pub struct Volume {
    /// Such as `100 GiB gp3 in us-east-1a`.
    pub summary: String,
    pub state: String,
    pub instances: Vec<ResourceId>,
    pub goes_with_its_instance: bool,
    pub is_managed_by_aws: bool,
}

pub struct Snapshot {
    pub volume: ResourceId,
    pub state: String,
}

impl Details for Ebs {
    const FAMILY: Family = Family::Volume;
    const KIND: Kind = Kind::Volume;

    fn clusters(listed: &Listed<Self>) -> Vec<ClusterName> {
        match listed.details {
            Self::Volume(_) => clusters_named(&listed.tags).map(Into::into).collect(),
            Self::Snapshot(_) => Vec::from_iter(listed.tags.get(CLUSTER_TAG).map(|name| name.as_str().into())),
        }
    }

    fn is_a_chore(listed: &Listed<Self>) -> bool {
        expiry_of(listed).is_some_and(|expiry| expiry != Timestamp::MAX)
    }

    fn add_to(planner: &mut Planner, resources: &[&Listed<Self>]) {
        for listed in resources {
            match &listed.details {
                Self::Volume(volume) => add_volume(planner, listed, volume, resources),
                Self::Snapshot(snapshot) => add_if_expired(planner, listed, snapshot),
            }
        }
    }

    fn describe(listed: &Listed<Self>) -> Option<String> {
        match &listed.details {
            Self::Volume(volume) => Some(volume.summary.clone()),
            Self::Snapshot(snapshot) => Some(format!("of {}", snapshot.volume)),
        }
    }
}

fn add_volume(planner: &mut Planner, listed: &Listed<Ebs>, volume: &Volume, resources: &[&Listed<Ebs>]) {
    let marks = listed.marks(planner.selector);
    let was_claimed = was_claimed(listed);
    if volume.goes_with_its_instance && !was_claimed {
        return planner.note_other_name(&listed.id);
    }
    let tag = marks.owned_tag().or_else(|| marks.one_of(&[EBS_DRIVER_TAG, AUTO_MODE_TAG])).filter(|_| was_claimed);
    let claim = claim_of(&listed.tags).map(|claim| format!(", for the claim {claim}")).unwrap_or_default();
    let mut case = listed.case(tag.map(|tag| format!("{tag}{claim}")));
    case.why_not_ours = (!was_claimed).then_some(NO_CLAIM);
    if let Some(key) = listed.tags.keys().find(|key| key.starts_with(VELERO_PREFIX)) {
        case.spare(format!("it was restored from a backup ({key}), so its cluster's tags may be copies"));
    }
    if volume.is_managed_by_aws {
        case.keep("an AWS service manages it");
    }

    let snapshots = snapshots_of(&listed.id, resources);
    // Overlapping deliveries can take a snapshot each, and a write that outdates one outdates the other.
    if has_lost_its_backup(planner, listed) {
        snapshots.iter().for_each(|(snapshot, _)| planner.note_outdated_backup(&snapshot.id));
    }
    if volume.state == "deleting" {
        case.hindrances.push(passing("is being deleted".into()));
    } else if volume.state == "creating" {
        case.hindrances.push(passing("is still being created".into()));
    } else if volume.state == "in-use" || !volume.instances.is_empty() {
        snapshots.iter().for_each(|(snapshot, _)| planner.note_outdated_backup(&snapshot.id));
        case.hindrances.extend(states_while_attached(planner, volume));
    }
    if planner.selector.extras.snapshot_days != Some(SnapshotDays(0)) {
        let (backup, hindrance) = backup_among(planner, &snapshots);
        case.item.backup = backup;
        case.hindrances.extend(hindrance);
    }
    case.add_to_plan(planner);
}

/// Whether the snapshot that the last plan relied on has been found outdated since.
fn has_lost_its_backup(planner: &Planner, volume: &Listed<Ebs>) -> bool {
    match planner.earlier.get(&volume.key()).map(|item| &item.backup) {
        Some(Backup::Saved(snapshot)) => planner.so_far().outdated_backups().contains(snapshot),
        _ => false,
    }
}

fn was_claimed(volume: &Listed<Ebs>) -> bool {
    CLAIM_MARKS.iter().any(|key| volume.tags.contains_key(*key))
}

/// What keeps an instance from being terminated, if a volume that is not a mere node's disk would go with it.
pub fn hold_on_its_instance(listed: &Listed<Ebs>, selector: &ClusterSelector) -> Option<(ResourceId, Obstacle)> {
    let Ebs::Volume(Volume { goes_with_its_instance: true, instances, .. }) = &listed.details else { return None };
    let worth = selector.reason_to_keep(&listed.tags, &[&listed.id]);
    let worth = worth.or_else(|| was_claimed(listed).then(|| "it holds a claim's data".into()))?;
    let why = format!("would take volume {} with it ({worth}): turn off its DeleteOnTermination", listed.id);
    Some((instances.first()?.clone(), Obstacle::new(Severity::Blocked, why)))
}

/// Each with its state.
fn snapshots_of<'a>(volume: &ResourceId, resources: &[&'a Listed<Ebs>]) -> Vec<(&'a Listed<Ebs>, &'a str)> {
    let mut snapshots = Vec::new();
    for listed in resources {
        match &listed.details {
            Ebs::Snapshot(snapshot) if snapshot.volume == *volume => snapshots.push((*listed, snapshot.state.as_str())),
            _ => {}
        }
    }
    snapshots
}

fn passing(why: String) -> ItemState {
    ItemState::Stuck(Obstacle::new(Severity::Passing, why))
}

/// An attached volume stays, unless it is attached only to instances that the sweep terminates.
fn states_while_attached(planner: &Planner, volume: &Volume) -> Vec<ItemState> {
    let state_on = |instance: &ResourceId| match planner.so_far().get(&Kind::Instance.key(instance)) {
        Some(item) if item.is_pending() => item.state_of_dependant(),
        Some(item) if !item.is_kept() => passing(format!("has yet to be detached from {instance}")),
        _ => ItemState::Kept(format!("it is attached to {instance}")),
    };
    match &volume.instances[..] {
        [] => vec![ItemState::Kept("it is attached".into())],
        instances => instances.iter().map(state_on).collect(),
    }
}

/// Whether a snapshot is ours, and can be taken to have all that its volume has.
fn is_current(planner: &Planner, snapshot: &Listed<Ebs>) -> bool {
    let (known, Some(started)) = (&planner.selector.known, snapshot.created) else { return false };
    let lasts = |expiry| match planner.selector.extras.snapshot_days {
        Some(_) => expiry > known.now,
        None => expiry == Timestamp::MAX,
    };
    // EC2 may give the time to the second.
    started.as_second() >= known.backups_count_from().as_second()
        && known.now.duration_since(started) < LONGEST_REUSE
        && expiry_of(snapshot).is_some_and(lasts)
        && !planner.so_far().outdated_backups().contains(&snapshot.id)
}

/// What a volume's snapshots amount to, and any reason to wait for them.
fn backup_among(planner: &Planner, snapshots: &[(&Listed<Ebs>, &str)]) -> (Backup, Option<ItemState>) {
    let (mut pending, mut failures) = (None, 0);
    for (snapshot, state) in snapshots.iter().filter(|(snapshot, _)| is_current(planner, snapshot)) {
        match *state {
            "completed" => return (Backup::Saved(snapshot.id.clone()), None),
            "pending" => pending = Some(&snapshot.id),
            _ => failures += 1,
        }
    }
    let known = &planner.selector.known;
    let hindrance = if let Some(pending) = pending {
        Some(ItemState::Stuck(waiting_for(pending)))
    } else if failures >= MAX_FAILED_SNAPSHOTS {
        let why = "cannot be saved, since its snapshots end in the state error: keep it, or delete it yourself";
        Some(ItemState::Stuck(Obstacle::new(Severity::Blocked, why)))
    } else {
        // A snapshot from before the request's time would not count, and another would be taken at each delivery.
        (known.requested_at > known.now).then(|| passing("waits for the request's time, which is in the future".into()))
    };
    (Backup::Missing, hindrance)
}

pub fn waiting_for(snapshot: &str) -> Obstacle {
    Obstacle::new(Severity::Passing, format!("waits for its snapshot {snapshot} to complete"))
}

/// When a snapshot expires, which is `Timestamp::MAX` for never. `None` unless it is one that we took: a copy may
/// have our tags, but is not of the volume that they name.
fn expiry_of(listed: &Listed<Ebs>) -> Option<Timestamp> {
    let Ebs::Snapshot(snapshot) = &listed.details else { return None };
    let is_a_copy = listed.tags.get(VOLUME_TAG).is_some_and(|volume| *volume != *snapshot.volume);
    let expires = listed.tags.get(EXPIRES_TAG).filter(|_| listed.tags.contains_key(CLUSTER_TAG) && !is_a_copy)?;
    if expires == NEVER { Some(Timestamp::MAX) } else { expires.parse().ok() }
}

fn add_if_expired(planner: &mut Planner, listed: &Listed<Ebs>, snapshot: &Snapshot) {
    let selector = planner.selector;
    let Some(expiry) = expiry_of(listed).filter(|expiry| *expiry <= selector.known.now) else { return };
    let is_marked_to_stay = selector.reason_to_keep(&listed.tags, &[&listed.id]).is_some();
    // An earlier release dated every snapshot by default, so a date alone does not show that anyone chose it.
    let may_expire = selector.extras.snapshot_days.is_some();
    if !may_expire || is_marked_to_stay || snapshot.state == "pending" {
        return;
    }
    // No cluster's sweep is to fail for this chore, as it would for a snapshot that is locked or behind an image.
    let state = match planner.state_given(&listed.key(), Vec::new()) {
        ItemState::Stuck(obstacle) if obstacle.severity != Severity::Unconfirmed => {
            ItemState::Kept(format!("it {}", obstacle.why))
        }
        state => state,
    };
    let evidence = format!("our snapshot of {}, which expired at {expiry:.0}", snapshot.volume);
    planner.add(Item {
        matched: false,
        created: listed.created,
        ..Item::new(Kind::Snapshot, &listed.id, evidence, state)
    });
}

/// As `NAMESPACE/NAME`, or else the persistent volume's name.
fn claim_of(tags: &Tags) -> Option<String> {
    match CLAIM_TAGS.map(|key| tags.get(key)) {
        [Some(namespace), Some(name)] => Some(format!("{namespace}/{name}")),
        _ => CLAIM_MARKS.iter().find_map(|key| tags.get(*key)).cloned(),
    }
}

/// The tags for a volume's snapshot. None of the volume's own is copied, so that no tool takes it for the cluster's.
pub fn snapshot_tags(volume: &Listed<Ebs>, selector: &ClusterSelector) -> Tags {
    let expires = match selector.extras.snapshot_days {
        Some(SnapshotDays(days)) => {
            format!("{:.0}", selector.known.now + SignedDuration::from_hours(24 * i64::from(days)))
        }
        None => NEVER.into(),
    };
    let tags = [
        (CLUSTER_TAG, selector.cluster.to_string()),
        (EXPIRES_TAG, expires),
        (VOLUME_TAG, volume.id.to_string()),
        (CLAIM_TAG, clip(&claim_of(&volume.tags).unwrap_or_default(), MAX_TAG_VALUE_BYTES)),
    ];
    tags.into_iter().map(|(key, value)| (key.to_owned(), value)).collect()
}
