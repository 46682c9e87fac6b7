#![no_main]

use cluster_sweeper::fuzzing::{Letter, Received, made_of, sweep_id};
use jiff::Timestamp;

/// SQS refuses a message with more.
const MAX_ATTRIBUTES: usize = 10;

// The input is a dead letter: its attributes as `name=value` lines, an empty line, and its body.
libfuzzer_sys::fuzz_target!(|text: &str| {
    let (lines, body) = text.split_once("\n\n").unwrap_or((text, ""));
    let attributes = lines.lines().filter_map(|line| line.split_once('=')).take(MAX_ATTRIBUTES);
    let attributes = attributes.map(|(name, value)| (name.into(), value.into())).collect();
    let now: Timestamp = "2027-01-01T00:00:00Z".parse().unwrap();
    let message = Received { id: "first".into(), body: body.into(), attributes, sent: now, ..Received::default() };
    assert!(made_of(sweep_id(&message), "-_"));

    // A retry that the redrive policy moves back keeps the time of its first failure, or it would be retried for ever.
    let letter = Letter::read(message.clone(), now);
    let attributes = letter.attributes_for_retry();
    assert!(attributes.len() <= MAX_ATTRIBUTES);
    let later: Timestamp = "2027-01-02T00:00:00Z".parse().unwrap();
    let again = Letter::read(Received { attributes, sent: later, ..message }, later);
    assert_eq!(again.first_failed_at, letter.first_failed_at);
});
