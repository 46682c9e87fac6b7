//! The journal in DynamoDB: how entries become items, and searches become queries.

use async_trait::async_trait;
use jiff::tz::TimeZone;
use jiff::{SignedDuration, Timestamp, ToSpan};

use super::Unreadable;
use super::entry::{Entry, Fact};
use super::store::{Search, Store, Take};
use crate::aws::dynamodb::{Item, KeyRange, Texts};
use crate::aws::{Aws, AwsError};
use crate::model::call::Cause;
use crate::model::cluster::Place;
use crate::model::{Obstacle, Severity};
use crate::text::quoted;

// The attributes and the index, as `template.yaml` declares them.
pub(super) const PLACE: &str = "place";
pub(super) const POSITION: &str = "position";
const MONTH: &str = "month";
const TIME: &str = "at";
const ENTRY: &str = "entry";
pub(super) const EXPIRES: &str = "expires";
const BY_MONTH: &str = "ByMonth";

/// Starts a cancellation's position. It sorts after every time, so one range of positions has all that a sweep needs,
/// and a short one has the cancellations alone.
const CANCELLATIONS: &str = "cancel#";
/// Starts a keep list's position. It sorts after the cancellations, and so beyond that range.
const KEEP_LISTS: &str = "keep#";
/// Sorts after every position.
pub(super) const LAST_POSITION: &str = "~";
/// No call to the table takes more than this share of the time that is left, so that messages can still be settled.
const SHARE_OF_TIME_LEFT: f64 = 1.0 / 3.0;

pub struct Table {
    aws: Aws,
    pub(super) name: String,
    retention: SignedDuration,
}

impl Table {
    pub fn new(aws: Aws, name: &str, retention_days: u32) -> Self {
        Self { aws, name: name.into(), retention: SignedDuration::from_hours(24 * i64::from(retention_days)) }
    }

    pub(super) fn aws(&self) -> Aws {
        self.aws.within_share(SHARE_OF_TIME_LEFT)
    }

    fn item(&self, entry: &Entry) -> Item {
        let prefix = match entry.fact {
            Fact::Cancellation { .. } => CANCELLATIONS,
            Fact::Keep { .. } => KEEP_LISTS,
            _ => "",
        };
        Item {
            texts: vec![
                (PLACE, place_key(&entry.place)),
                (POSITION, format!("{prefix}{}#{}", time_key(entry.at), entry.id)),
                (MONTH, month_key(entry.at)),
                (TIME, time_key(entry.at)),
                (ENTRY, entry.to_json()),
            ],
            numbers: vec![(EXPIRES, (entry.at + self.retention).as_second())],
        }
    }

    /// Only a denial is sure to need a person. After any other failure the request waits.
    pub(super) fn obstacle(&self, error: AwsError) -> Obstacle {
        match error.cause {
            Cause::Denied => error.obstacle(),
            Cause::Gone => Obstacle::new(Severity::Fault, format!("there is no table {}: {error}", self.name)),
            _ => Obstacle::new(Severity::Fault, error.to_string()),
        }
    }
}

#[async_trait(?Send)]
impl Store for Table {
    async fn append(&self, entry: &Entry) -> Result<(), Obstacle> {
        self.aws().add_item(&self.name, self.item(entry), POSITION).await.map_err(|error| self.obstacle(error))
    }

    async fn read(&self, search: Search<'_>, take: Take<'_>) -> Result<Vec<Unreadable>, Obstacle> {
        let (aws, mut unreadable) = (self.aws(), Vec::new());
        for range in ranges(search) {
            let take_item = |item: Texts| match entry_in(item) {
                Ok(entry) => take(entry),
                Err(why) => unreadable.push(why),
            };
            aws.query(&self.name, &range, take_item).await.map_err(|error| self.obstacle(error))?;
        }
        Ok(unreadable)
    }
}

fn entry_in(mut item: Texts) -> Result<Entry, Unreadable> {
    Entry::parse(&item.remove(ENTRY).unwrap_or_default()).map_err(|why| {
        let position = item.remove(POSITION).unwrap_or_default();
        Unreadable {
            description: format!("the item at position {}: {why}", quoted(&position)),
            ordinary_entry_at: position.split('#').next().and_then(|time| time.parse().ok()),
        }
    })
}

fn ranges(search: Search) -> Vec<KeyRange> {
    let positions = |place, first, last_prefix| KeyRange {
        index: None,
        partition: (PLACE, place_key(place)),
        sort_key: POSITION,
        between: (first, format!("{last_prefix}{LAST_POSITION}")),
    };
    match search {
        Search::Cluster { place, since } => vec![positions(place, time_key(since), CANCELLATIONS)],
        Search::Cancellations(place) => vec![positions(place, CANCELLATIONS.into(), CANCELLATIONS)],
        Search::KeepLists { place, since } => {
            vec![positions(place, format!("{KEEP_LISTS}{}", time_key(since)), KEEP_LISTS)]
        }
        Search::Everything { since, until } => {
            let in_month = |month| KeyRange {
                index: Some(BY_MONTH),
                partition: (MONTH, month),
                sort_key: TIME,
                between: (time_key(since), time_key(until)),
            };
            months(since, until).map(in_month).collect()
        }
    }
}

/// The key of each month that has a part of the span.
fn months(since: Timestamp, until: Timestamp) -> impl Iterator<Item = String> {
    let [first, last] = [since, until].map(|time| time.to_zoned_datetime(TimeZone::UTC).date());
    let months = first.first_of_month().series(1.month()).take_while(move |month| since <= until && *month <= last);
    months.map(|month| month.strftime("%Y-%m").to_string())
}

fn month_key(time: Timestamp) -> String {
    time.strftime("%Y-%m").to_string()
}

fn place_key(Place { account, region, cluster }: &Place) -> String {
    format!("{account}/{region}/{cluster}")
}

/// Of a fixed width, so that the order of the texts is that of the times.
pub fn time_key(time: Timestamp) -> String {
    format!("{time:.6}")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_span_covers_each_of_its_months() {
        let keys = |since: &str, until: &str| Vec::from_iter(months(since.parse().unwrap(), until.parse().unwrap()));
        assert_eq!(keys("2024-12-31T23:59:59Z", "2025-02-01T00:00:00Z"), ["2024-12", "2025-01", "2025-02"]);
        assert_eq!(keys("2025-01-02T00:00:00Z", "2025-01-03T00:00:00Z"), ["2025-01"]);
        assert!(keys("2025-01-03T00:00:00Z", "2025-01-02T00:00:00Z").is_empty());
    }
}
