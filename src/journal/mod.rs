//! The journal: an append-only record of who asked for each sweep, what it changed, and how each delivery ended.

#[cfg(feature = "aws")]
mod documents;
pub mod entry;
#[cfg(feature = "aws")]
mod file;
pub mod history;
pub mod ledger;
pub mod open;
mod parts;
#[cfg(feature = "aws")]
mod recorder;
#[cfg(feature = "aws")]
mod store;
#[cfg(feature = "aws")]
mod table;
#[cfg(test)]
mod tests;

#[cfg(feature = "aws")]
pub use self::{
    documents::Keys,
    file::LocalFile,
    recorder::{Origin, Recorder},
    store::{Journal, NoStore, Search, Store, Take, Unreadable},
    table::{Table, time_key},
};
