//! What a command needs of the place where it runs: output, questions, progress and signals.

use std::ffi::OsString;
use std::io;

use futures::future::LocalBoxFuture;
use tokio_util::sync::CancellationToken;

use super::exit::Failure;

/// Text may hold colour codes, which are dropped where they are not wanted.
pub trait Console {
    /// A result.
    fn print(&self, text: &str);
    /// A remark, or an error.
    fn note(&self, text: &str);
    /// Whether there is a screen on which a line of progress can be redrawn.
    fn shows_progress(&self) -> bool;
    /// Redraws that line, or clears it.
    fn progress(&self, text: Option<&str>);
    fn is_interactive(&self) -> bool;
    fn output_is_redirected(&self) -> bool;
    fn ask(&self, question: &str) -> LocalBoxFuture<'_, String>;
    /// Cancelled by Ctrl-C and its kin. Until this is first called, they end the process as usual.
    fn interruption(&self) -> CancellationToken;
    /// Runs a program on the terminal, with no shell, and returns its exit code.
    fn run(&self, command: &[OsString]) -> LocalBoxFuture<'_, io::Result<u8>>;
}

pub fn require_a_way_to_confirm(console: &dyn Console, yes: bool) -> Result<(), Failure> {
    let refusal =
        || Failure::misuse("there is no terminal on which to ask").hint("pass --yes to go ahead without asking");
    if yes || console.is_interactive() { Ok(()) } else { Err(refusal()) }
}

/// Whether the person types `word`.
pub async fn confirm(console: &dyn Console, action: &str, word: &str) -> bool {
    let answer = console.ask(&format!("Type {word} to {action}: "));
    console.interruption().run_until_cancelled(answer).await.is_some_and(|answer| answer.trim() == word)
}
