//! AWS's documented request limits.

use std::collections::HashMap;

use tokio::time::Instant;

/// One account's and region's token buckets: each one's level, and when that was.
#[derive(Default)]
pub struct Limits(HashMap<String, (f64, Instant)>);

impl Limits {
    /// `call` is `service:Operation`.
    pub fn admit(&mut self, call: &str) -> bool {
        let (service, operation) = call.split_once(':').unwrap_or_default();
        let reads = operation.starts_with("Describe");
        let buckets: &[(&str, f64, f64)] = match (service, reads) {
            ("elb" | "elbv2", true) => &[(service, 40.0, 10.0)],
            ("elb", false) => &[(service, 40.0, 10.0), ("elb changes", 20.0, 3.0)],
            ("elbv2", false) => &[(service, 40.0, 10.0), ("elbv2 changes", 20.0, 3.0)],
            ("ec2", true) => &[(call, 100.0, 20.0)],
            ("ec2", false) if operation == "DeleteNetworkInterface" => &[(call, 100.0, 5.0)],
            ("ec2", false) if operation == "DeleteVpcEndpoints" => &[(call, 4.0, 0.3)],
            ("ec2", false)
                if ["TerminateInstances", "DeleteVolume", "CreateSnapshot", "DeleteSnapshot"].contains(&operation) =>
            {
                &[(call, 100.0, 5.0)]
            }
            ("cloudtrail", _) if operation == "LookupEvents" => &[(call, 2.0, 2.0)],
            ("logs", _) => &[(call, 10.0, 10.0)],
            ("route53", _) => &[(service, 50.0, 10.0)],
            ("ec2", false) => &[(call, 50.0, 5.0)],
            // The limits of one partition, for small items.
            ("dynamodb", _) if operation == "Query" => &[(call, 3000.0, 3000.0)],
            ("dynamodb", _) => &[(call, 1000.0, 1000.0)],
            _ => &[],
        };
        let now = Instant::now();
        let level = |(name, burst, refill): &(&str, f64, f64)| {
            self.0.get(*name).map_or(*burst, |(level, at)| burst.min(level + (now - *at).as_secs_f64() * refill))
        };
        let levels: Vec<f64> = buckets.iter().map(level).collect();
        let admitted = levels.iter().all(|level| *level >= 1.0);
        if admitted {
            self.0.extend(buckets.iter().zip(levels).map(|((name, ..), level)| (name.to_string(), (level - 1.0, now))));
        }
        admitted
    }
}
