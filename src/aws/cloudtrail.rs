//! CloudTrail's calls.

use aws_sdk_cloudtrail::types::{
    AdvancedEventSelector, EventSelector, LookupAttribute, LookupAttributeKey, ReadWriteType,
};
use aws_smithy_types::DateTime;
use jiff::Timestamp;

use super::{Aws, AwsError, Result, client, required, timestamp};
use crate::model::RegionName;
use crate::model::call::{Call, Cause, Purpose, paced};

/// An account has two of these calls a second in each region, and AWS does not raise that.
pub const LOOKUP_EVENTS: Call = paced!(Read, "cloudtrail:LookupEvents", burst = 2.0, per_second = 2.0, &[]);
const EVENTS_PER_PAGE: i32 = 50;
const DESCRIBE_TRAILS: Call = Call::unpaced("cloudtrail:DescribeTrails", Purpose::Read, &[]);
const GET_TRAIL_STATUS: Call = Call::unpaced("cloudtrail:GetTrailStatus", Purpose::Read, &[]);
const GET_EVENT_SELECTORS: Call = Call::unpaced("cloudtrail:GetEventSelectors", Purpose::Read, &[]);

pub struct Trail {
    pub name: String,
    pub arn: String,
    /// The region in which it was made, and in which to ask about it.
    pub home_region: RegionName,
}

/// A reading of the event history, which goes from its newest record to its oldest.
#[derive(Clone)]
pub struct Lookup {
    pub event_name: &'static str,
    pub since: Timestamp,
    pub until: Timestamp,
    pub next_token: Option<String>,
}

pub struct EventPage {
    /// Each is JSON.
    pub records: Vec<String>,
    /// The time of the last of them.
    pub oldest: Option<Timestamp>,
    /// What reads the next page. `None` after the last.
    pub rest: Option<Lookup>,
}

impl Aws {
    pub async fn lookup_events(&self, lookup: &Lookup) -> Result<EventPage> {
        let by_name = LookupAttribute::builder().attribute_key(LookupAttributeKey::EventName);
        let by_name = by_name.attribute_value(lookup.event_name).build().expect("it has a key and a value");
        let request = self
            .cloudtrail()
            .lookup_events()
            .lookup_attributes(by_name)
            .start_time(DateTime::from_secs(lookup.since.as_second()))
            .end_time(DateTime::from_secs(lookup.until.as_second()))
            .max_results(EVENTS_PER_PAGE)
            .set_next_token(lookup.next_token.clone());
        let page = self.call(&LOOKUP_EVENTS, || request.clone().send()).await?;
        let events = required(&LOOKUP_EVENTS, page.events)?;
        let next_token = page.next_token.filter(|token| !token.is_empty());
        if next_token.is_some() && next_token == lookup.next_token {
            return Err(AwsError::new(&LOOKUP_EVENTS, Cause::Transient, "repeated a page token"));
        }
        Ok(EventPage {
            oldest: events.iter().filter_map(|event| timestamp(event.event_time)).min(),
            records: events.into_iter().filter_map(|event| event.cloud_trail_event).collect(),
            rest: next_token.map(|token| Lookup { next_token: Some(token), ..lookup.clone() }),
        })
    }
    fn cloudtrail(&self) -> aws_sdk_cloudtrail::Client {
        client!(self, aws_sdk_cloudtrail, Json)
    }

    /// The trails that cover this region: its own, those of all regions, and the organisation's.
    pub async fn trails(&self) -> Result<Vec<Trail>> {
        let request = self.cloudtrail().describe_trails().include_shadow_trails(true);
        let listed = self.call(&DESCRIBE_TRAILS, || request.clone().send()).await?.trail_list;
        let mut trails = Vec::new();
        for trail in required(&DESCRIBE_TRAILS, listed)? {
            let home_region = trail.home_region.map_or_else(|| self.region(), Into::into);
            if home_region == self.region() || trail.is_multi_region_trail == Some(true) {
                let (name, arn) = required(&DESCRIBE_TRAILS, trail.name.zip(trail.trail_arn))?;
                trails.push(Trail { name, arn, home_region });
            }
        }
        Ok(trails)
    }

    pub async fn is_logging(&self, trail: &Trail) -> Result<bool> {
        let request = self.cloudtrail().get_trail_status().name(&trail.arn);
        required(&GET_TRAIL_STATUS, self.call(&GET_TRAIL_STATUS, || request.clone().send()).await?.is_logging)
    }

    /// Whether the trail selects management events that write, of which `DeleteCluster` is one.
    pub async fn selects_writes(&self, trail: &Trail) -> Result<bool> {
        let request = self.cloudtrail().get_event_selectors().trail_name(&trail.arn);
        let selectors = self.call(&GET_EVENT_SELECTORS, || request.clone().send()).await?;
        let (basic, advanced) = (selectors.event_selectors(), selectors.advanced_event_selectors());
        // A trail with no selector logs every management event.
        let has_none = basic.is_empty() && advanced.is_empty();
        Ok(has_none || basic.iter().any(selects_writes) || advanced.iter().any(advanced_selects_writes))
    }
}

fn selects_writes(selector: &EventSelector) -> bool {
    selector.include_management_events != Some(false) && selector.read_write_type != Some(ReadWriteType::ReadOnly)
}

fn advanced_selects_writes(selector: &AdvancedEventSelector) -> bool {
    let requires = |name: &str, value: &str| {
        selector.field_selectors.iter().any(|field| field.field == name && field.equals() == [value])
    };
    requires("eventCategory", "Management") && !requires("readOnly", "true")
}
