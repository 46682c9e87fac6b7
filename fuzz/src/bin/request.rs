#![no_main]

use cluster_sweeper::fuzzing::{ParseContext, Reading, Scope, printable, read_request};

libfuzzer_sys::fuzz_target!(|body: &str| {
    let own_queues = ["https://sqs.eu-west-1.amazonaws.com/111122223333/requests", ""];
    let now = jiff::Timestamp::from_second(1_800_000_000).expect("a date in range");
    let around = ParseContext { requested_at_attribute: None, now, eks_scope: Scope::Controllers, own_queues };
    match read_request(body, &around) {
        Reading::Request { mut request, .. } => {
            // Only an event can tell of an EKS deletion: the canonical form has no field for it.
            request.eks_deletion = None;
            let canonical = serde_json::json!(request).to_string();
            assert_eq!(read_request(&canonical, &around), Reading::Request { request, warnings: Vec::new() });
        }
        Reading::NamelessEksDeletion(request) => assert!(request.cluster.is_empty()),
        Reading::Ignored { reason } | Reading::Invalid { reason, .. } => assert_eq!(printable(&reason), reason),
    }
});
