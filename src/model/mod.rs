//! The words that every other module uses: ids, tags, kinds, messages and the report. Plain data.

pub mod call;
pub mod claims;
pub mod cluster;
pub mod event_history;
pub mod extras;
pub mod ids;
pub mod kind;
mod location;
pub mod message;
pub mod names;
pub mod notice;
pub mod obstacle;
pub mod orphan;
pub mod portrait;
pub mod prices;
pub mod report;
pub mod rule;
pub mod status;
pub mod text;

pub use claims::Tags;
pub use ids::{AccountId, ClusterName, RegionName, ResourceId, VpcId};
pub use kind::{Kind, ResourceKey};
pub use location::Location;
pub use obstacle::{Obstacle, Obstacles, Severity};
