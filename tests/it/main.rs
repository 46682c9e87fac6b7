//! One binary for all integration tests, since linking the SDK is slow.

mod cli;
mod cost;
mod docs;
mod faults;
mod guards;
mod hourly;
mod process;
mod reach;
mod settling;
mod simulation;
mod support;
mod sweeping;
mod template;
