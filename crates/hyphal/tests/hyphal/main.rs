//! Tests of the library and of the `hyphal` command.

mod bad_input;
mod command;
mod common;
mod flags;
mod metric;
mod real_data;
mod store;
mod trainer;
