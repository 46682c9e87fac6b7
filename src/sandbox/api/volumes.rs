//! EC2's volumes and snapshots. Every volume has 100 GiB of gp3.

use jiff::Timestamp;
use serde_json::{Value, json};
use tokio::time::Instant;

use super::ec2::{operator, remove, select, state_or, tags};
use super::{Answer, Refusal, each, require};
use crate::sandbox::{Account, Request, Resource, Type};

const GIGABYTES: u32 = 100;
const NO_SUCH_VOLUME: &str = "InvalidVolume.NotFound";

pub fn answer(account: &mut Account, operation: &str, request: &Request, now: Timestamp) -> Answer {
    match operation {
        "DescribeVolumes" => {
            let (volumes, token) = select(account, request, Type::Volume)?;
            Ok(json!({ "volumeSet": each(volumes, |each| volume(account, each)), "nextToken": token }))
        }
        "DescribeSnapshots" => {
            // Without an owner, AWS would list every public snapshot too.
            require(request.list("Owner") == ["self"], "RequestTimeout")?;
            let (snapshots, token) = select(account, request, Type::Snapshot)?;
            Ok(json!({ "snapshotSet": each(snapshots, snapshot), "nextToken": token }))
        }
        "CreateSnapshot" => create_snapshot(account, request, now),
        "DeleteVolume" => remove(account, request, NO_SUCH_VOLUME),
        "DeleteSnapshot" => remove(account, request, "InvalidSnapshot.NotFound"),
        _ => Err(Refusal("InvalidAction")),
    }
}

fn volume(account: &Account, volume: &Resource) -> Value {
    let instance = volume.parent.as_deref().filter(|id| account.get(id).is_some());
    let attachments: Value = instance
        .iter()
        .map(|id| json!({ "instanceId": id, "status": "attached", "deleteOnTermination": volume.goes_with_parent }))
        .collect();
    json!({
        "volumeId": volume.id, "size": GIGABYTES, "volumeType": "gp3", "availabilityZone": format!("{}a", account.region),
        "status": if instance.is_some() { "in-use" } else { "available" }, "createTime": volume.created,
        "attachmentSet": attachments, "operator": operator(volume), "tagSet": tags(volume),
    })
}

fn snapshot(snapshot: &Resource) -> Value {
    let is_pending = snapshot.done_at.is_some_and(|at| at > Instant::now());
    json!({
        "snapshotId": snapshot.id, "volumeId": snapshot.parent, "volumeSize": GIGABYTES, "startTime": snapshot.created,
        "status": if is_pending { "pending" } else { state_or(snapshot, "completed") }, "tagSet": tags(snapshot),
    })
}

/// The call has no token that would make it idempotent, so each one makes another snapshot.
fn create_snapshot(account: &mut Account, request: &Request, now: Timestamp) -> Answer {
    let volume = account.get(request.text("VolumeId")).ok_or(Refusal(NO_SUCH_VOLUME))?;
    require(request.text("Description").len() <= 255, "InvalidParameterValue")?;
    let new = Resource::new(Type::Snapshot, "").under(&volume.id).described(request.text("Description"));
    let mut new = Resource { created: now, done_at: Some(Instant::now() + account.slowness), ..new };
    for n in 1.. {
        let Some(key) = request.params[format!("TagSpecification.1.Tag.{n}.Key")].as_str() else { break };
        let value = request.text(&format!("TagSpecification.1.Tag.{n}.Value"));
        require(value.chars().count() <= 256, "InvalidParameterValue")?;
        new = new.tag(key, value);
    }
    let id = account.add(new);
    Ok(snapshot(account.get(&id).expect("it was just added")))
}
