//! Tests of the library and of the `hyphal` command.

mod bad_input;
mod baselines;
mod command;
mod common;
mod data_flags;
mod explain;
mod fine_tuning;
mod flags;
mod links;
mod metric;
mod page;
mod predict;
mod real_data;
mod recommend;
mod resume;
mod store;
mod trainer;
