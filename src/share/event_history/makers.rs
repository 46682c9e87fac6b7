//! Reads the records of `CreateLoadBalancer`, around the time at which a load balancer was made.

use std::collections::HashMap;
use std::ops::RangeInclusive;

use jiff::{SignedDuration, Timestamp};

use super::EventHistory;
use crate::aws::cloudtrail::Lookup;
use crate::aws::{self, Aws};
use crate::model::ResourceId;
use crate::model::event_history::{
    CREATE_LOAD_BALANCER, CREATION_MARGIN, Creation, Maker, RETENTION, USUAL_DELAY, maker_among,
};

/// A lookup goes this far to each side, so that it also serves the load balancers that were made with this one.
const REACH: SignedDuration = SignedDuration::from_mins(10);

/// The makers that any batch has found, by the load balancers' ARNs.
pub type Cache = HashMap<ResourceId, Maker>;

/// The spans that this batch has read whole, each with its calls.
pub type Asked = Vec<(RangeInclusive<Timestamp>, Vec<Creation>)>;

impl EventHistory {
    pub async fn maker_of(&self, aws: &Aws, arn: &ResourceId, created: Timestamp) -> Maker {
        let age = self.0.clock.now().duration_since(created);
        if age > RETENTION {
            return Maker::Unrecorded;
        }
        match self.recorded_maker(aws, arn, created).await {
            Ok(Some(maker)) => maker,
            Ok(None) if age < USUAL_DELAY => {
                Maker::NotYetKnown("it is too new to be in CloudTrail's event history".into())
            }
            Ok(None) => Maker::Unrecorded,
            Err(error) if error.is_final() => Maker::Unreadable(error.to_string()),
            Err(error) => Maker::NotYetKnown(error.to_string()),
        }
    }

    async fn recorded_maker(&self, aws: &Aws, arn: &ResourceId, created: Timestamp) -> aws::Result<Option<Maker>> {
        if let Some(maker) = self.0.cache.0.borrow().makers.get(arn) {
            return Ok(Some(maker.clone()));
        }
        let _turn = self.take_turn(aws).await?;
        let covers_it = |span: &RangeInclusive<Timestamp>| {
            span.contains(&(created - CREATION_MARGIN)) && span.contains(&(created + CREATION_MARGIN))
        };
        if !self.0.makers.borrow().iter().any(|(span, _)| covers_it(span)) {
            let span = created - REACH..=created + REACH;
            let calls = self.creations(aws, span.clone()).await?;
            self.0.makers.borrow_mut().push((span, calls));
        }
        let asked = self.0.makers.borrow();
        let maker =
            asked.iter().find(|(span, _)| covers_it(span)).and_then(|(_, calls)| maker_among(calls, arn, created));
        self.0.cache.0.borrow_mut().makers.extend(maker.clone().map(|maker| (arn.clone(), maker)));
        Ok(maker)
    }

    async fn creations(&self, aws: &Aws, span: RangeInclusive<Timestamp>) -> aws::Result<Vec<Creation>> {
        let (since, until) = span.into_inner();
        let mut next = Some(Lookup { event_name: CREATE_LOAD_BALANCER, since, until, next_token: None });
        let mut calls = Vec::new();
        while let Some(lookup) = next {
            let page = self.read_page(aws, &lookup).await?;
            calls.extend(page.records.iter().filter_map(|record| Creation::read(record)));
            next = page.rest;
        }
        Ok(calls)
    }
}
