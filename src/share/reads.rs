//! A read that one task makes for all that are waiting for it.

use std::cell::{Cell, RefCell};
use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;

use tokio::sync::Mutex;
use tokio::time::Instant;

use super::{ActiveTasks, BatchingWindow};
use crate::aws;
use crate::plan::freshness::Seen;

/// A read that answers questions of type `Q` with a `T`. The questions of all who wait go into one round of calls.
pub struct SharedRead<Q, T> {
    tasks: ActiveTasks,
    window: BatchingWindow,
    /// Each waiting task's questions, by a number of its own.
    waiting: RefCell<BTreeMap<u64, BTreeSet<Q>>>,
    tasks_served: Cell<u64>,
    /// Held by the task that makes the read. The others stand in line behind it.
    reader: Mutex<()>,
    last: RefCell<Option<Round<Q, T>>>,
}

struct Round<Q, T> {
    questions: BTreeSet<Q>,
    started: Instant,
    /// The tasks that were waiting when it began had lower numbers than this.
    first_latecomer: u64,
    answer: aws::Result<Rc<T>>,
}

/// Takes a task's questions off the list when it leaves, however it leaves.
struct Waiter<'a, Q> {
    number: u64,
    list: &'a RefCell<BTreeMap<u64, BTreeSet<Q>>>,
}

impl<Q> Drop for Waiter<'_, Q> {
    fn drop(&mut self) {
        self.list.borrow_mut().remove(&self.number);
    }
}

impl<Q: Ord + Clone, T> SharedRead<Q, T> {
    pub fn new(tasks: &ActiveTasks, window: BatchingWindow) -> Self {
        let (waiting, tasks_served, reader, last) = Default::default();
        Self { tasks: tasks.clone(), window, waiting, tasks_served, reader, last }
    }

    /// The answer of a round that began no earlier than `since`, and that covered `questions`.
    ///
    /// If a new round is needed, `fetch` may be the one to make it, with the questions of all who wait.
    pub async fn read(
        &self,
        questions: BTreeSet<Q>,
        since: Instant,
        fetch: impl AsyncFnOnce(&BTreeSet<Q>) -> aws::Result<T>,
    ) -> aws::Result<Seen<Rc<T>>> {
        let number = self.tasks_served.replace(self.tasks_served.get() + 1);
        if let Some(answer) = self.reuse(&questions, since, number) {
            return answer;
        }
        self.waiting.borrow_mut().insert(number, questions.clone());
        let _waiter = Waiter { number, list: &self.waiting };
        let _reader = self.reader.lock().await;
        if let Some(answer) = self.reuse(&questions, since, number) {
            return answer;
        }

        self.tasks.gather(self.window, || self.waiting.borrow().len(), || false).await;
        let questions = self.waiting.borrow().values().flatten().cloned().collect();
        let (started, first_latecomer) = (Instant::now(), self.tasks_served.get());
        // An answer can be large, so the old one goes before the new one comes.
        self.last.take();
        let answer = fetch(&questions).await.map(Rc::new);
        self.last.replace(Some(Round { questions, started, first_latecomer, answer: answer.clone() }));
        answer.map(|value| Seen { value, at: started })
    }

    /// A failure is passed on only to those for whom the round was made. Anyone who comes later tries again.
    fn reuse(&self, questions: &BTreeSet<Q>, since: Instant, task: u64) -> Option<aws::Result<Seen<Rc<T>>>> {
        let last = self.last.borrow();
        let round = last.as_ref().filter(|round| round.started >= since && round.questions.is_superset(questions))?;
        let serves = round.answer.is_ok() || task < round.first_latecomer;
        serves.then(|| round.answer.clone().map(|value| Seen { value, at: round.started }))
    }
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use futures::future::join_all;
    use tokio::time::sleep;

    use super::*;
    use crate::aws::AwsError;
    use crate::model::call::{Call, Purpose};
    use crate::time::Deadline;

    /// Each task asks its own number, after that many seconds. A round takes a second, and fails if it has task 1.
    /// Returns each round's start and questions, and whether each task had an answer.
    async fn rounds(numbers: &[u64], idle_tasks: usize) -> (Vec<(u64, Vec<u64>)>, Vec<bool>) {
        let (start, tasks) = (Instant::now(), ActiveTasks::new(&Deadline::after(Duration::from_hours(1))));
        let (read, rounds) = (SharedRead::new(&tasks, BatchingWindow::millis(3000, 20_000)), RefCell::new(Vec::new()));
        let _idle: Vec<_> = (0..idle_tasks).map(|_| tasks.join()).collect();
        let task = async |number: &u64| {
            let _guard = tasks.join();
            sleep(Duration::from_secs(*number)).await;
            let fetch = async |questions: &BTreeSet<u64>| {
                rounds.borrow_mut().push((start.elapsed().as_secs(), Vec::from_iter(questions.clone())));
                sleep(Duration::from_secs(1)).await;
                if questions.contains(&1) {
                    Err(AwsError::late(&Call::unpaced("x", Purpose::Read, &[])))
                } else {
                    Ok(())
                }
            };
            read.read([*number].into(), Instant::now(), fetch).await.is_ok()
        };
        let answered = join_all(numbers.iter().map(task)).await;
        (rounds.take(), answered)
    }

    #[tokio::test(start_paused = true)]
    async fn one_round_serves_all_who_come_in_time_and_starts_when_the_last_does() {
        assert_eq!(rounds(&[0], 0).await.0, [(0, vec![0])]);
        assert_eq!(rounds(&[0, 2, 4], 0).await.0, [(4, vec![0, 2, 4])]);
    }

    #[tokio::test(start_paused = true)]
    async fn an_absent_task_costs_its_share_of_patience_and_many_cost_no_more_than_the_limit() {
        assert_eq!(rounds(&[0], 1).await.0, [(3, vec![0])]);
        assert_eq!(rounds(&[0], 100).await.0, [(20, vec![0])]);
    }

    #[tokio::test(start_paused = true)]
    async fn a_failure_reaches_only_the_tasks_of_its_round() {
        assert_eq!(rounds(&[0, 1, 30], 0).await, (vec![(4, vec![0, 1]), (30, vec![30])], vec![false, false, true]));
    }
}
