//! One message of a batch, and what it asks for.

use std::cell::OnceCell;
use std::panic::catch_unwind;

use super::Function;
use super::log::Subject;
use crate::aws::Caller;
use crate::journal::deletion::Deletion;
use crate::model::cluster::EksPast;
use crate::model::extras::Extras;
use crate::model::message::Received;
use crate::model::report::{Report, Status};
use crate::model::{Location, VpcId};
use crate::plan::{ClusterSelector, Known, Plan};
use crate::request::{self, ParseContext, Reading, Request};
use crate::settings::Settings;
use crate::settle::letter;
use crate::sweep::SweepRequest;

pub struct Incoming {
    pub message: Received,
    /// Of a message that is no request, only the sender is filled in.
    pub request: Request,
    warnings: Vec<String>,
    pub route: Route,
    /// For one of EKS's own events, set just before its sweep.
    pub deletion: OnceCell<Deletion>,
}

pub enum Route {
    Sweep(Location),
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
        self.request.vpc_id.clone().or_else(|| self.deletion.get()?.past.vpc.clone())
    }

    /// What an event shows of the cluster on EKS. With a name alone it shows nothing: a namesake may never have been there.
    pub fn eks_past(&self) -> Option<EksPast> {
        let in_event = self.request.eks_deletion.as_ref()?.oidc_issuer.clone();
        let oidc_issuer = in_event.or_else(|| self.deletion.get()?.past.oidc_issuer.clone());
        Some(EksPast { vpc: self.vpc(), oidc_issuer }).filter(|past| *past != EksPast::default())
    }

    pub fn sweep_request(&self, settings: &Settings) -> SweepRequest {
        let also_delete = self.request.also_delete.within(&settings.policy.also_delete);
        let selector = ClusterSelector {
            cluster: self.request.cluster.clone(),
            vpc: self.vpc(),
            scope: self.request.scope,
            keep: self.request.keep.iter().collect(),
            strict_keep: self.request.keep.iter().filter(|_| self.request.strict_keep).collect(),
            keep_tags: settings.keep_tags.clone(),
            approval: None,
            seen_in_time: None,
            extras: Extras { also_delete, ..settings.extras.clone() },
            known: Known {
                on_eks: self.eks_past(),
                sent_at: self.message.sent,
                trusts_backups_from: self.how_and_when_asked().1,
                ..Known::default()
            },
        };
        SweepRequest {
            selector,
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
                let account = request.account.get_or_insert_with(|| caller.account.clone()).clone();
                let region = request.region.get_or_insert_with(|| self.region.clone()).clone();
                (request, warnings, Route::Sweep(Location { account, region }))
            }
            Ok(Reading::Ignored { reason }) => unread(Default::default(), Status::Ignored, reason),
            Ok(Reading::Invalid { reason, sender }) => unread(sender, Status::Invalid, reason),
            Err(_) => unread(Default::default(), Status::Waiting, "reading the body panicked".into()),
        };
        Incoming { message, request, warnings, route, deletion: OnceCell::new() }
    }
}
