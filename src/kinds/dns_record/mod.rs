//! The records that external-dns made for the sweep's load balancers, and its TXT records for them.

pub mod assess;
#[cfg(feature = "aws")]
pub mod aws;
#[cfg(test)]
mod tests;

use crate::model::call::{Bucket, Call, Cause, Purpose};
use crate::model::kind::{Extent, KindSpec, Swept};

const ROUTE_53: Option<&Bucket> = Some(&Bucket { is_global: true, ..Bucket::regional("route53", 50.0, 10.0) });
const LIST: Call = Call {
    action: "route53:ListResourceRecordSets",
    purpose: Purpose::Read,
    bucket: ROUTE_53,
    errors: &[("NoSuchHostedZone", Cause::Gone)],
};
const CHANGE: Call = Call {
    action: "route53:ChangeResourceRecordSets",
    purpose: Purpose::Change,
    bucket: ROUTE_53,
    // A record that has gone, one that has changed and one that is protected all give `InvalidChangeBatch`.
    errors: &[("InvalidChangeBatch", Cause::InUse), ("PriorRequestNotComplete", Cause::Throttled)],
};

/// A record is tied to its load balancer, and so to that one's VPC.
pub const DNS_RECORD: KindSpec = KindSpec {
    noun: "DNS record",
    swept: Swept::Optional("dns-record"),
    extent: Extent::Vpc,
    is_in_state: |resource_type, _| resource_type == "aws_route53_record",
    metric: "DeletedDnsRecords",
    reads: &[&LIST],
    changes: &[&CHANGE],
    ..KindSpec::USUAL
};
