//! Tests of the public interface, on files that they write themselves and on the public datasets.

mod batches;
mod cluster;
mod damage;
mod datasets;
mod layouts;
mod molecules;
mod npz;
mod planetoid;
mod public;
mod samples;
mod splits;
mod support;
mod tables;
mod transforms;
mod tu;
