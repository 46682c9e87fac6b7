//! A console that holds our output back while another program has the terminal, so that no line of its is torn.

use std::cell::RefCell;
use std::ffi::OsString;
use std::io;

use futures::future::LocalBoxFuture;
use tokio_util::sync::CancellationToken;

use crate::cli::Console;

pub struct Deferred<'a> {
    console: &'a dyn Console,
    /// `None` while the terminal is ours.
    held_back: RefCell<Option<Vec<Output>>>,
}

enum Output {
    Result(String),
    Note(String),
}

impl<'a> Deferred<'a> {
    pub fn new(console: &'a dyn Console) -> Self {
        Self { console, held_back: RefCell::default() }
    }

    pub async fn while_deferring<T>(&self, work: impl Future<Output = T>) -> T {
        self.held_back.replace(Some(Vec::new()));
        let result = work.await;
        self.held_back.take().into_iter().flatten().for_each(|output| self.write(output));
        result
    }

    fn write(&self, output: Output) {
        match (&mut *self.held_back.borrow_mut(), output) {
            (Some(held_back), output) => held_back.push(output),
            (None, Output::Result(text)) => self.console.print(&text),
            (None, Output::Note(text)) => self.console.note(&text),
        }
    }
}

impl Console for Deferred<'_> {
    fn print(&self, text: &str) {
        self.write(Output::Result(text.into()));
    }

    fn note(&self, text: &str) {
        self.write(Output::Note(text.into()));
    }

    fn shows_progress(&self) -> bool {
        self.held_back.borrow().is_none() && self.console.shows_progress()
    }

    fn progress(&self, text: Option<&str>) {
        self.console.progress(text);
    }

    fn is_interactive(&self) -> bool {
        self.console.is_interactive()
    }

    fn output_is_redirected(&self) -> bool {
        self.console.output_is_redirected()
    }

    fn ask(&self, question: &str) -> LocalBoxFuture<'_, String> {
        self.console.ask(question)
    }

    fn interruption(&self) -> CancellationToken {
        self.console.interruption()
    }

    fn run(&self, command: &[OsString]) -> LocalBoxFuture<'_, io::Result<u8>> {
        self.console.run(command)
    }
}
