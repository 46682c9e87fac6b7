use std::collections::BTreeSet;

use jiff::{SignedDuration, Timestamp};
use serde_json::{Value, json};

use super::entry::{Entry, Fact};
use super::history::events;
use super::ledger::Ledger;
use super::open::open_sweeps;

/// Entries of format version 1, at least one of each type.
const SAMPLES: &str = include_str!("../../tests/it/released/journal.jsonl");

fn minute(number: i64) -> Timestamp {
    Timestamp::UNIX_EPOCH + SignedDuration::from_mins(number)
}

/// An entry about `sweep`, at that minute, with the fields of `fact`.
fn entry(at: i64, sweep: &str, mut fact: Value) -> Entry {
    let common = json!({
        "version": 1, "at": minute(at), "id": format!("{sweep}-{at}"),
        "account": "123456789012", "region": "us-east-1", "cluster": "c", "sweeps": [{ "id": sweep }],
    });
    fact.as_object_mut().unwrap().extend(common.as_object().cloned().unwrap());
    Entry::parse(&fact.to_string()).unwrap()
}

fn request(at: i64, sweep: &str) -> Entry {
    let fact = json!({
        "type": "request", "via": "message", "requestedAt": minute(at), "askedAt": minute(at),
        "scope": "owned", "dryRun": false, "keeps": 0, "openUntil": minute(at + 100),
    });
    entry(at, sweep, fact)
}

fn delivery(at: i64, sweep: &str, held: bool, open_until: Option<i64>) -> Entry {
    let status = if open_until.is_some() { "waiting" } else { "clean" };
    let open_until = open_until.map(minute);
    entry(
        at,
        sweep,
        json!({ "type": "delivery", "status": status, "reason": "", "held": held, "openUntil": open_until }),
    )
}

fn change(at: i64, sweep: &str, ids: &[String]) -> Entry {
    let recorded = |id| json!({ "kind": "security-group", "id": id, "evidence": "", "matched": true });
    entry(at, sweep, json!({ "type": "change", "resources": ids.iter().map(recorded).collect::<Value>() }))
}

fn outcome(at: i64, sweep: &str, id: &str, outcome: &str) -> Entry {
    entry(
        at,
        sweep,
        json!({ "type": "outcome", "results": [{ "kind": "security-group", "id": id, "outcome": outcome }] }),
    )
}

fn ledger_of(entries: impl IntoIterator<Item = Entry>) -> Ledger {
    let mut ledger = Ledger::following(["a".into()], None);
    entries.into_iter().for_each(|entry| ledger.add(&entry));
    ledger
}

#[test]
fn a_sample_of_each_type_is_read_whole() {
    let mut types = BTreeSet::new();
    for line in SAMPLES.lines() {
        let written: Value = line.parse().unwrap();
        assert_eq!(json!(Entry::parse(line).unwrap()), written);
        types.insert(written["type"].as_str().unwrap().to_owned());
    }
    let expected = ["cancellation", "change", "delivery", "eks", "outcome", "request", "restoration", "scan"];
    assert_eq!(Vec::from_iter(types), expected);
}

#[test]
fn a_later_release_may_add_types_fields_and_outcomes_but_not_change_the_version() {
    let entries = [
        entry(1, "a", json!({ "type": "invented", "with": "a field" })),
        entry(2, "a", json!({ "type": "cancellation", "by": "someone", "invented": true })),
        change(3, "a", &["sg-1".into()]),
        outcome(4, "a", "sg-1", "invented"),
    ];
    assert_eq!(entries[0].fact, Fact::Unknown);
    let history = json!(events(&entries));
    assert_eq!(
        [&history[0]["by"], &history[1]["outcome"], &history[2]],
        [&json!("someone"), &json!("unknown"), &Value::Null]
    );

    let later = entries[1].to_json().replace(r#""version":1"#, r#""version":2"#);
    assert_eq!(Entry::parse(&later).unwrap_err(), "it has format version 2, which needs a later release");
}

#[test]
fn a_large_entry_is_split_into_parts_that_have_all_of_it() {
    let ids: Vec<String> = (0..20_000).map(|number| format!("sg-{number:017}")).collect();
    let parts = change(1, "a", &ids).into_parts();
    assert!(parts.iter().all(|part| part.to_json().len() < 400 * 1000));
    let recalled = ledger_of(parts).past().own;
    assert_eq!(recalled.iter().map(|(recorded, _)| recorded.id.to_string()).collect::<Vec<_>>(), ids);
}

#[test]
fn a_sweep_is_open_until_it_ends_or_its_message_expires() {
    let entries = [
        request(0, "ended"),
        request(1, "crashed"),
        request(2, "waiting"),
        delivery(3, "ended", false, None),
        delivery(4, "waiting", false, Some(200)),
    ];
    let open_at = |at| open_sweeps(&entries, minute(at)).into_iter().map(|sweep| sweep.id).collect::<Vec<_>>();
    assert_eq!(open_at(5), ["crashed", "waiting"]);
    assert_eq!(open_at(150), ["waiting"]);
    assert!(open_at(200).is_empty());
}

#[test]
fn a_cancellation_hits_the_sweeps_that_it_names_and_those_asked_for_before_it() {
    let ledger = ledger_of([request(0, "retried"), entry(10, "named", json!({ "type": "cancellation", "by": "me" }))]);
    let is_cancelled = |sweep, asked_at| ledger.cancellation(sweep, minute(asked_at)).is_some();
    assert!(is_cancelled("queued", 9) && is_cancelled("named", 11) && is_cancelled("retried", 60));
    assert!(!is_cancelled("later", 11));
}

#[test]
fn patience_counts_from_a_sweeps_own_first_hold() {
    let holds = [("a", false), ("b", true), ("a", false), ("a", true), ("a", false)];
    let ledger = ledger_of((0..).zip(holds).map(|(at, (sweep, held))| delivery(at, sweep, held, Some(100))));
    assert_eq!(
        ["a", "b", "c"].map(|sweep| ledger.sweeps.get(sweep).map_or(0, |record| record.deliveries_held)),
        [2, 1, 0]
    );
}

#[test]
fn history_shows_the_attempt_that_worked_and_each_sweeps_own() {
    let group = ["sg-1".to_owned()];
    let entries = [
        change(1, "a", &group),
        outcome(2, "a", "sg-1", "not-removed"),
        change(3, "b", &group),
        change(4, "a", &group),
        outcome(5, "a", "sg-1", "removed"),
        change(6, "a", &group),
        outcome(7, "a", "sg-1", "gone"),
    ];
    let summary = |event| json!([json!(&event)["at"], json!(&event)["outcome"]]);
    let summaries: Vec<Value> = events(&entries).into_iter().map(summary).collect();
    assert_eq!(summaries, [json!([minute(3), "unknown"]), json!([minute(4), "removed"])]);
}

#[cfg(feature = "aws")]
mod local_file {
    use super::*;
    use crate::journal::store::Found;
    use crate::journal::{LocalFile, Search, Store};

    fn append(file: &LocalFile, entry: &Entry) {
        block_on(file.append(entry)).unwrap();
    }

    fn read(file: &LocalFile) -> Found {
        block_on(read_all(file))
    }

    async fn read_all(file: &LocalFile) -> Found {
        let (mut entries, search) = (Vec::new(), Search::Everything { since: Timestamp::MIN, until: Timestamp::MAX });
        let unreadable = file.read(search, &mut |entry| entries.push(entry)).await.unwrap();
        Found { entries, unreadable }
    }

    fn block_on<T>(work: impl Future<Output = T>) -> T {
        tokio::runtime::Builder::new_current_thread().enable_time().build().unwrap().block_on(work)
    }

    #[tokio::test(start_paused = true)]
    async fn a_lock_that_is_never_released_costs_a_second_and_no_entry() {
        let folder = tempfile::tempdir().unwrap();
        let file = LocalFile::at(folder.path().join("journal.jsonl"));
        let suspended = std::fs::File::create(&file.path).unwrap();
        suspended.lock().unwrap();
        let started = tokio::time::Instant::now();
        for at in 0..5 {
            file.append(&change(at, "a", &["sg-1".into()])).await.unwrap();
        }
        let found = read_all(&file).await;
        assert_eq!((found.entries.len(), started.elapsed().as_secs()), (5, 1));
    }

    #[test]
    fn several_writers_lose_nothing() {
        let folder = tempfile::tempdir().unwrap();
        let file = LocalFile::at(folder.path().join("state/journal.jsonl"));
        let ids: Vec<String> = (0..200).map(|number| format!("sg-{number}")).collect();
        std::thread::scope(|scope| {
            for writer in ["a", "b", "c", "d"] {
                let (file, ids) = (LocalFile::at(file.path.clone()), &ids);
                scope.spawn(move || (0..10).for_each(|at| append(&file, &change(at, writer, ids))));
            }
        });
        let found = read(&file);
        let distinct: BTreeSet<&str> = found.entries.iter().map(|entry| &*entry.id).collect();
        assert_eq!((distinct.len(), found.unreadable.len()), (40, 0));
    }

    #[test]
    fn a_line_cut_at_any_byte_loses_nothing_else() {
        let folder = tempfile::tempdir().unwrap();
        let [before, cut, after] = [1, 2, 3].map(|at| entry(at, "a", json!({ "type": "cancellation", "by": "Zoë" })));
        let (first_line, cut) = (before.to_json() + "\n", cut.to_json());
        for length in 1..cut.len() {
            let file = LocalFile::at(folder.path().join("journal.jsonl"));
            std::fs::write(&file.path, [first_line.as_bytes(), &cut.as_bytes()[..length]].concat()).unwrap();
            assert_eq!(read(&file).unreadable.len(), 1);
            append(&file, &after);
            let found = read(&file);
            assert_eq!((found.entries, found.unreadable.len()), (vec![before.clone(), after.clone()], 1));
        }
    }
}
