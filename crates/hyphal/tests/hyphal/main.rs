//! Tests of the library and of the `hyphal` command.

mod bad_input;
mod command;
mod common;
mod data_flags;
mod flags;
mod metric;
mod real_data;
mod store;
mod trainer;
