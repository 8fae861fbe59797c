//! Tests of layers, models, losses and optimisers.

mod cases;
mod docs;
mod harness;
mod known_values;
mod models;
mod training;
mod workloads;
