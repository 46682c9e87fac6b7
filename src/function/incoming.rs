//! One message of a batch, and what it asks for.

use std::cell::OnceCell;
use std::panic::catch_unwind;

use super::Function;
use super::deletion::Trace;
use super::log::Subject;
use crate::aws::Caller;
use crate::formats::request::{self, ParseContext, Reading, Request};
use crate::model::cluster::EksPast;
use crate::model::event_history::Deletion;
use crate::model::message::Received;
use crate::model::optional::KindOptions;
use crate::model::report::{Report, Status};
use crate::model::{Location, VpcId};
use crate::plan::{Plan, SweepSpec, SweepState};
use crate::settings::Settings;
use crate::settle::letter;
use crate::sweep::SweepRequest;

pub struct Incoming {
    pub message: Received,
    /// Of a message that is no request, only the sender is filled in.
    pub request: Request,
    warnings: Vec<String>,
    pub route: Route,
    /// For an event of a cluster's deletion, set just before its sweep.
    pub trace: OnceCell<Trace>,
}

pub enum Route {
    Sweep(Location),
    /// For an event of a deletion that names no cluster.
    CatchUp(Location),
    Settle(Status, String),
}

impl Incoming {
    pub fn subject(&self) -> Subject<'_> {
        Subject { message_id: Some(&self.message.id), cluster: Some(&*self.request.cluster).filter(|c| !c.is_empty()) }
    }

    pub fn requested_at(&self) -> jiff::Timestamp {
        self.request.requested_at.unwrap_or(self.message.sent)
    }

    pub fn is_dry_run(&self, settings: &Settings) -> bool {
        self.request.dry_run || !settings.deletes
    }

    /// The VPC that the request names, or else that of the deletion that it tells of.
    pub fn vpc(&self) -> Option<VpcId> {
        self.request.vpc_id.clone().or_else(|| self.eks_past()?.vpc)
    }

    /// What AWS has shown of the cluster that an event tells of.
    pub fn eks_past(&self) -> Option<EksPast> {
        self.trace.get()?.past()
    }

    /// CloudTrail's record of the deletion that an event tells of.
    pub fn record(&self) -> Option<&Deletion> {
        self.trace.get()?.record.as_ref()
    }

    pub fn sweep_request(&self, settings: &Settings) -> SweepRequest {
        let also_delete = self.request.also_delete.within(&settings.policy.also_delete);
        let spec = SweepSpec {
            cluster: self.request.cluster.clone(),
            vpc: self.vpc(),
            scope: self.request.scope,
            keep: self.request.keep.iter().collect(),
            strict_keep: self.request.keep.iter().filter(|_| self.request.strict_keep).collect(),
            keep_tags: settings.keep_tags.clone(),
            options: KindOptions { also_delete, ..settings.options.clone() },
        };
        let state = SweepState {
            on_eks: self.eks_past(),
            awaits_its_record: self.trace.get().is_some_and(|trace| trace.awaits_its_record),
            sent_at: self.message.sent,
            trusts_backups_from: self.how_and_when_asked().1,
            ..SweepState::default()
        };
        SweepRequest {
            spec,
            state,
            dry_run: self.is_dry_run(settings),
            earlier: Plan::default(),
            requested_at: self.requested_at(),
            origin: self.origin(settings),
        }
    }

    pub fn addressed(&self, report: Report) -> Report {
        Report {
            id: self.request.sender.id.clone(),
            cluster: self.subject().cluster.map(Into::into),
            account: self.request.account.clone(),
            region: self.request.region.clone(),
            vpc_id: self.vpc(),
            warnings: [&self.warnings[..], &report.warnings].concat(),
            ..report
        }
    }
}

impl Function {
    pub(super) fn read(&self, message: Received, caller: &Caller) -> Incoming {
        let around = ParseContext {
            requested_at_attribute: message.attributes.get(letter::REQUESTED_AT).map(String::as_str),
            now: self.cloud.clock.now(),
            eks_scope: self.settings.eks_scope,
            own_queues: [&self.settings.queue_url, &self.settings.dead_letter_queue_url],
        };
        let reading = catch_unwind(|| request::read(&message.body, &around));
        let unread = |sender, status, reason| {
            (Request { sender, ..Request::default() }, Vec::new(), Route::Settle(status, reason))
        };
        let (request, warnings, route) = match reading {
            Ok(Reading::Request { mut request, warnings }) => {
                let route = Route::Sweep(self.locate(&mut request, caller));
                (request, warnings, route)
            }
            Ok(Reading::NamelessEksDeletion(mut request)) => {
                let route = Route::CatchUp(self.locate(&mut request, caller));
                (request, Vec::new(), route)
            }
            Ok(Reading::Ignored { reason }) => unread(Default::default(), Status::Ignored, reason),
            Ok(Reading::Invalid { reason, sender }) => unread(sender, Status::Invalid, reason),
            Err(_) => unread(Default::default(), Status::Waiting, "reading the body panicked".into()),
        };
        Incoming { message, request, warnings, route, trace: OnceCell::new() }
    }

    /// Gives the request our own account and region where it names none.
    fn locate(&self, request: &mut Request, caller: &Caller) -> Location {
        let account = request.account.get_or_insert_with(|| caller.account.clone()).clone();
        let region = request.region.get_or_insert_with(|| self.region.clone()).clone();
        Location { account, region }
    }
}
