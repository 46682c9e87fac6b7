//! Standard output, standard error, questions and signals.

use std::cell::{OnceCell, RefCell};
use std::fs::File;
use std::io::{self, BufRead, BufReader, IsTerminal, Read, Write};

use futures::FutureExt;
use futures::channel::oneshot;
use futures::future::LocalBoxFuture;
use tokio_util::sync::CancellationToken;

use super::exit::Failure;

/// Text may hold colour codes, which are dropped where they are not wanted.
pub trait Console {
    /// A result.
    fn print(&self, text: &str);
    /// Progress, or an error.
    fn note(&self, text: &str);
    fn is_interactive(&self) -> bool;
    fn output_is_redirected(&self) -> bool;
    fn ask(&self, question: &str) -> LocalBoxFuture<'_, String>;
    /// Cancelled by Ctrl-C and its kin. Until this is first called, they end the process as usual.
    fn interruption(&self) -> CancellationToken;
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

#[derive(Default)]
pub struct Terminal {
    interruption: OnceCell<CancellationToken>,
    output_error: RefCell<Option<io::Error>>,
}

impl Terminal {
    /// A reader that closed the pipe has seen enough, which is no error.
    pub fn output_error(&self) -> Option<io::Error> {
        self.output_error.take().filter(|error| error.kind() != io::ErrorKind::BrokenPipe)
    }
}

impl Console for Terminal {
    fn print(&self, text: &str) {
        if let Err(error) = writeln!(anstream::stdout(), "{text}") {
            self.output_error.replace(Some(error));
        }
    }

    fn note(&self, text: &str) {
        let _ = writeln!(anstream::stderr(), "{text}");
    }

    fn is_interactive(&self) -> bool {
        io::stderr().is_terminal() && keyboard().is_some()
    }

    fn output_is_redirected(&self) -> bool {
        !io::stdout().is_terminal()
    }

    fn ask(&self, question: &str) -> LocalBoxFuture<'_, String> {
        let _ = write!(anstream::stderr(), "{question}");
        // A plain thread, since the runtime would wait for one of its own at exit.
        let (sender, answer) = oneshot::channel();
        std::thread::spawn(|| {
            sender.send(keyboard().and_then(|keys| BufReader::new(keys).lines().next()?.ok()).unwrap_or_default())
        });
        answer.map(Result::unwrap_or_default).boxed_local()
    }

    fn interruption(&self) -> CancellationToken {
        self.interruption.get_or_init(cancelled_by_signals).clone()
    }
}

/// Standard input may be carrying a state, so the terminal is opened by name.
fn keyboard() -> Option<Box<dyn Read>> {
    if io::stdin().is_terminal() { Some(Box::new(io::stdin())) } else { Some(Box::new(File::open("/dev/tty").ok()?)) }
}

fn cancelled_by_signals() -> CancellationToken {
    let token = CancellationToken::new();
    let Ok(runtime) = tokio::runtime::Handle::try_current() else { return token };
    #[cfg(unix)]
    let signals = {
        use tokio::signal::unix::{SignalKind, signal};
        // Listening for a hang-up would undo `nohup`, which leaves no terminal on standard error.
        let hang_up = io::stderr().is_terminal().then(SignalKind::hangup);
        [SignalKind::interrupt(), SignalKind::terminate()].into_iter().chain(hang_up).map(signal)
    };
    #[cfg(windows)]
    let signals = [tokio::signal::windows::ctrl_c()];
    for mut signal in signals.into_iter().flatten() {
        let token = token.clone();
        runtime.spawn(async move { signal.recv().await.inspect(|()| token.cancel()) });
    }
    token
}
