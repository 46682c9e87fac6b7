//! The facts about one of AWS's operations: its name, its rate limit and what its errors mean.

#[derive(Debug)]
pub struct Call {
    /// As IAM names it.
    pub action: &'static str,
    pub purpose: Purpose,
    pub bucket: Option<&'static Bucket>,
    /// The error codes that mean something particular for this call. `aws::error` knows those that all calls share.
    pub errors: &'static [(&'static str, Cause)],
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Purpose {
    /// It changes nothing, so it can be abandoned at any moment.
    Read,
    /// It sends or settles a message, or adds to the journal.
    Message,
    /// It puts back what a sweep removed, because a person said so.
    Restore,
    /// It changes a cluster's resource, and can be made only for a `Change`.
    Change,
}

/// One of AWS's token buckets, with the limits that AWS documents for it.
#[derive(Debug)]
pub struct Bucket {
    /// Calls whose buckets have one name share their tokens.
    pub name: &'static str,
    pub burst: f64,
    pub per_second: f64,
    /// A wider bucket from which each call takes a token too.
    pub within: Option<&'static Bucket>,
    /// It is shared by all of an account's regions, as a global service's is.
    pub is_global: bool,
}

impl Bucket {
    pub const fn regional(name: &'static str, burst: f64, per_second: f64) -> Self {
        Self { name, burst, per_second, within: None, is_global: false }
    }

    pub const fn ec2_change(action: &'static str) -> Self {
        Self::regional(action, 50.0, 5.0)
    }
}

/// What a failed call means to us.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Cause {
    /// What the call named does not exist, or no longer waits for an answer.
    Gone,
    /// What the call would have made is there already.
    Exists,
    InUse,
    Protected,
    Denied,
    /// The credentials have run out.
    Expired,
    Throttled,
    /// No answer, or AWS's own fault: worth trying again at once.
    Transient,
    /// Refused for a reason that we do not know.
    Rejected,
    /// Time ran out before the call was sent or answered.
    Late,
    Panicked,
}

impl Call {
    /// A call that we make too seldom to need pacing.
    pub const fn unpaced(action: &'static str, purpose: Purpose, errors: &'static [(&'static str, Cause)]) -> Self {
        Self { action, purpose, bucket: None, errors }
    }

    /// IAM documents no rate limit, so all its calls share a cautious one.
    pub const fn iam(action: &'static str, purpose: Purpose, errors: &'static [(&'static str, Cause)]) -> Self {
        const IAM: Bucket = Bucket { is_global: true, ..Bucket::regional("iam", 40.0, 10.0) };
        Self { action, purpose, bucket: Some(&IAM), errors }
    }
}

/// A call that has a bucket to itself.
macro_rules! paced {
    ($purpose:ident, $action:literal, burst = $burst:literal, per_second = $per_second:literal, $errors:expr) => {
        $crate::model::call::Call {
            action: $action,
            purpose: $crate::model::call::Purpose::$purpose,
            bucket: Some(&$crate::model::call::Bucket::regional($action, $burst, $per_second)),
            errors: $errors,
        }
    };
}

/// An EC2 listing. EC2 counts each action apart.
macro_rules! ec2_read {
    ($action:literal) => {
        $crate::model::call::paced!(Read, $action, burst = 100.0, per_second = 20.0, &[])
    };
}
pub(crate) use {ec2_read, paced};
