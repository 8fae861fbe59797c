//! Optimisers, and schedules for their rate.

mod optimizer;
mod schedule;

pub use optimizer::{Method, Optimizer};
pub use schedule::{Schedule, Scheduler};
