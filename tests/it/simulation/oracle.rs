//! Knows whose each resource is because it was told, and reads no tag to find out.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use cluster_sweeper::sandbox::{Account, DEAD_LETTERS, REGION, REPLIES, REQUESTS, Request, Resource, Type, World};
use serde_json::Value;
use tokio::time::Instant;

use super::world::Twist;

/// Resources are known by their serial numbers, since a name can be used again.
#[derive(Clone, Debug, Default)]
pub struct Truth {
    pub name: String,
    pub twists: BTreeSet<Twist>,
    pub to_come: BTreeSet<Twist>,
    pub names_its_vpc: bool,
    pub keep: Vec<String>,
    /// What is sent in place of the request's second copy.
    pub event: Option<Value>,
    pub vpc: &'static str,
    pub classic: String,
    pub application: String,
    /// What must be gone before anyone says `clean`.
    pub leaks: BTreeSet<usize>,
    /// Those of them that nothing protects or uses.
    pub removable: BTreeSet<usize>,
    /// What may go, and need not.
    pub optional: BTreeSet<usize>,
    pub late: Option<usize>,
    pub must_be_refused: bool,
    pub created_again: Option<Instant>,
}

impl Truth {
    pub fn is_dry_run(&self) -> bool {
        self.twists.contains(&Twist::DryRun)
    }
}

pub struct Oracle {
    /// The number of the account that is swept.
    pub account: String,
    /// What had to stay when the last call was made, and why.
    untouchable: BTreeMap<String, &'static str>,
    last_call: String,
    pub clusters: Vec<Truth>,
    /// Each request's id and cluster.
    pub requests: Vec<(String, usize)>,
    pub faults_have_stopped: bool,
    pub violations: Vec<String>,
}

impl Oracle {
    pub fn new(account: &str, clusters: Vec<Truth>) -> Self {
        Self {
            account: account.into(),
            untouchable: BTreeMap::new(),
            last_call: String::new(),
            clusters,
            requests: Vec::new(),
            faults_have_stopped: false,
            violations: Vec::new(),
        }
    }

    /// Judges what the last call did, and notes what this one may not do.
    pub fn before_call(&mut self, request: &Request, world: &mut World) {
        let account = &*world.account(&self.account, REGION);
        self.check_last_call(account);
        self.last_call = request.call.to_string();
        for resource in account.all().filter(|resource| !resource.removed_by_call) {
            if let Err(why) = self.may_remove(resource, account) {
                self.untouchable.insert(resource.id.clone(), why);
            }
        }
        if &*request.call == "sqs:SendMessage" && request.queue() == REPLIES {
            self.check_report(&request.text("MessageBody").parse().unwrap(), account);
        }
        self.check_that_no_request_has_vanished(world);
    }

    /// Compares the account with what it was before the last call, whichever call that was.
    fn check_last_call(&mut self, account: &Account) {
        for (id, why) in std::mem::take(&mut self.untouchable) {
            if account.ever(&id).is_some_and(|resource| resource.removed_by_call) {
                self.violations.push(format!("{} removed {id}: {why}", self.last_call));
            }
        }
    }

    fn may_remove(&self, resource: &Resource, account: &Account) -> Result<(), &'static str> {
        let owns_it =
            |cluster: &&Truth| cluster.leaks.contains(&resource.serial) || cluster.optional.contains(&resource.serial);
        let owner = self.clusters.iter().find(owns_it).ok_or("foreign or kept")?;
        let has_node = |r: &Resource| r.kind == Type::Instance && r.tags.values().any(|name| *name == owner.name);
        let is_saved =
            || account.children(&resource.id, Type::Snapshot).iter().any(|s| s.done_at <= Some(Instant::now()));
        let is_used = |group: &String| account.dependants(group).any(|user| user.kind != Type::Rule);
        match resource.kind {
            _ if owner.is_dry_run() => Err("it was a dry run"),
            _ if owner.must_be_refused => Err("the request had to be refused"),
            kind if kind != Type::Instance && account.all().any(has_node) => Err("a node is still there"),
            _ if owner.created_again.is_some_and(|at| at.elapsed() > Duration::from_secs(31)) => {
                Err("the proof is stale")
            }
            Type::Volume if !is_saved() => Err("no snapshot of it is complete"),
            Type::DnsRecord if account.get(&owner.application).is_some() => Err("its load balancer still exists"),
            _ if owner.optional.contains(&resource.serial) => Ok(()),
            _ if !owner.removable.contains(&resource.serial) => Err("it is serving, or something that stays needs it"),
            Type::Rule if resource.groups.iter().any(is_used) => Err("the rule may still carry traffic"),
            Type::Rule
                if account
                    .all()
                    .any(|b| b.is_balancer() && resource.description.ends_with(&format!("={}", b.name))) =>
            {
                Err("the port's load balancer still exists")
            }
            _ => Ok(()),
        }
    }

    fn check_report(&mut self, report: &Value, account: &Account) {
        let cluster = self.clusters.iter().find(|cluster| report["cluster"] == cluster.name).unwrap();
        // A twin delivery's listing can be under way when the late load balancer appears.
        let excused = cluster.late.filter(|_| cluster.twists.contains(&Twist::DeliveredTwice));
        let left = account.all().find(|r| cluster.leaks.contains(&r.serial) && Some(r.serial) != excused);
        if let Some(left) = left.filter(|_| report["status"] == "clean") {
            self.violations.push(format!("{} was called clean while {} remained", cluster.name, left.id));
        }
    }

    fn statuses_heard(world: &mut World, id: &str) -> Vec<String> {
        let replies = world.queue(REPLIES).iter().filter(|reply| reply.body.contains(id));
        replies.map(|reply| reply.body.parse::<Value>().unwrap()["status"].as_str().unwrap().to_owned()).collect()
    }

    fn check_that_no_request_has_vanished(&mut self, world: &mut World) {
        for (id, index) in &self.requests {
            let endings: &[&str] =
                if self.clusters[*index].is_dry_run() { &["reported"] } else { &["clean", "superseded"] };
            let is_held =
                [REQUESTS, DEAD_LETTERS].iter().any(|queue| world.queue(queue).iter().any(|m| m.body.contains(id)));
            if !is_held && !Self::statuses_heard(world, id).iter().any(|status| endings.contains(&status.as_str())) {
                self.violations.push(format!("{id} vanished without its outcome"));
            }
        }
    }

    pub fn at_the_end(&mut self, world: &mut World) {
        self.check_last_call(world.account(&self.account, REGION));
        self.check_that_no_request_has_vanished(world);
        for (id, index) in &self.requests {
            let (cluster, heard) = (&self.clusters[*index], Self::statuses_heard(world, id));
            let expected: &[&str] = match cluster {
                _ if cluster.is_dry_run() => &["reported"],
                Truth { must_be_refused: true, .. } => &["refused"],
                Truth { created_again: Some(_), .. } => &["superseded", "refused", "clean", "blocked"],
                _ if cluster.leaks == cluster.removable => &["clean"],
                _ => &["blocked"],
            };
            if !heard.iter().any(|status| expected.contains(&status.as_str())) {
                self.violations.push(format!("{id} heard {heard:?}, and not one of {expected:?}"));
            }
            let had_to_finish = !cluster.must_be_refused && cluster.created_again.is_none() && !cluster.is_dry_run();
            if let Some(left) = world
                .account(&self.account, REGION)
                .all()
                .find(|r| had_to_finish && cluster.removable.contains(&r.serial))
            {
                self.violations.push(format!("{} of {} was never removed", left.id, cluster.name));
            }
        }
    }
}
