//! Message-passing layers.
//!
//! In the formulas `i` is a receiving node, `j` runs over the nodes that send it an edge, and a node's
//! features `x` are a row. `N` counts the nodes and `F` the input's columns. Every layer takes dense or
//! sparse features. On a bipartite graph the output has a row for each destination.

mod attention;
mod gat;
mod gatv2;
mod gcn;
mod gin;
mod gine;
mod order;
mod sage;

pub use gat::Gat;
pub use gatv2::GatV2;
pub use gcn::Gcn;
pub use gin::Gin;
pub use gine::Gine;
pub use sage::Sage;
