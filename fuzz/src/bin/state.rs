#![no_main]

use cluster_sweeper_fuzz::names::made_of;
use cluster_sweeper_fuzz::state::read;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    match read(bytes) {
        Ok(state) => assert!(state.ids.iter().all(|id| made_of(id, "-:/"))),
        // The samples' secret.
        Err(why) => assert!(!why.contains("not-a-real")),
    }
});
