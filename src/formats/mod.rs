//! The readers of what other programs and people write. Pure.

pub mod orphan_list;
pub mod request;
pub mod tfstate;
