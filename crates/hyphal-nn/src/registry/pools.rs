use hyphal_core::Reduce;

use super::PoolEntry;
use crate::pool::Readout;

/// Its section 5 compares the three plain reductions.
const XU: &str = "Xu, Hu, Leskovec and Jegelka 2019, How Powerful are Graph Neural Networks?";

pub(super) static POOLS: &[PoolEntry] = &[
    PoolEntry { name: "sum", paper: XU, formula: "Σ_i x_i", build: || Box::new(Readout::new(Reduce::Sum)) },
    PoolEntry {
        name: "mean",
        paper: XU,
        formula: "mean_i x_i",
        build: || Box::new(Readout::new(Reduce::Mean)),
    },
    PoolEntry { name: "max", paper: XU, formula: "max_i x_i", build: || Box::new(Readout::new(Reduce::Max)) },
];
