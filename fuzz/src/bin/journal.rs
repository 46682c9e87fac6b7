#![no_main]

use cluster_sweeper::fuzzing::{Entry, events, open_sweeps};
use jiff::Timestamp;

// The input is a local journal: an entry on each line.
libfuzzer_sys::fuzz_target!(|text: &str| {
    let mut entries: Vec<Entry> = text.lines().filter_map(|line| Entry::parse(line).ok()).collect();
    for entry in &entries {
        let written = entry.to_json();
        assert_eq!(written.lines().count(), 1);
        assert_eq!(Entry::parse(&written).expect("what was written can be read").to_json(), written);
    }
    entries.sort_by_key(|entry| entry.at);
    // Neither the history nor the open sweeps may show what no entry says.
    for event in events(&entries) {
        assert!(entries.iter().any(|entry| entry.at == event.at && entry.place == *event.place));
    }
    for sweep in open_sweeps(&entries, Timestamp::UNIX_EPOCH) {
        assert!(entries.iter().any(|entry| entry.is_about(&sweep.id)));
    }
});
