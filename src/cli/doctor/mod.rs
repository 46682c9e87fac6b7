//! `doctor`: read-only checks of a deployed stack.
//!
//! `observe` makes the reads. `settings`, `trigger`, `default_bus`, `member`, `destinations` and `work` are pure, and
//! each turns one answer into a `Diagnosis`.

mod check;
mod default_bus;
mod deployed;
mod destinations;
mod member;
mod observe;
mod policy;
mod settings;
mod text;
mod trigger;
mod work;

use super::args::Doctor;
use super::exit::{Exit, Failure};
use super::session::{READING_TIME, Session};
use check::Verdict;
use deployed::Deployed;
use observe::Observer;

pub async fn run(mut session: Session<'_>, args: &Doctor) -> Result<Exit, Failure> {
    session.use_role(args.role_name.as_deref(), [])?;
    let deadline = session.deadline(READING_TIME);
    let fail = |why: String| Failure::new(why).hint("name the deployed stack with --stack, and give its --region");
    let description = session.aws(&deadline).describe_stack(&args.stack).await;
    let description = description.map_err(|error| fail(format!("cannot read the stack {}: {error}", args.stack)))?;
    let stack = Deployed::new(&session, &args.stack, description).map_err(fail)?;

    let observer = Observer { session: &session, stack: &stack, deadline };
    let checks = session.with_progress("Checking", observer.check_everything()).await;
    if session.is_interrupted() {
        return Err(Failure::interrupted());
    }
    session.show(&checks, || text::of(&checks));
    let verdicts = checks.iter().map(|check| check.diagnosis.verdict);
    Ok(match verdicts.max() {
        Some(Verdict::Fault) => Exit::Blocked,
        Some(Verdict::Unchecked) => Exit::Error,
        Some(Verdict::Ok | Verdict::Note) | None => Exit::Clean,
    })
}
