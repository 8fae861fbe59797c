//! The tables that come with the command. Each is a file of the crate's `tables` folder.

macro_rules! tables {
    ($($name:literal,)*) => { &[$(($name, include_str!(concat!("../../../tables/", $name, ".toml")))),*] };
}

/// The name and the text of each.
pub const TABLES: &[(&str, &str)] = tables! {
    "citation",
    "gas",
    "gas-deep",
    "gas-expressive",
    "gas-memory",
    "gas-large",
    "gas-steps",
    "runtimes",
    "graph-kernels",
    "point-clouds",
    "spline-citation",
    "spline-superpixels",
    "spline-meshes",
    "dna",
    "matching",
    "matching-willow",
    "wl-pairs",
    "weisfeiler-leman",
    "k-gnn-qm9",
    "expressivity",
    "himp",
    "suite-zinc",
    "suite-cluster",
    "suite-pattern",
    "suite-csl",
    "suite-tsp",
    "suite-images",
    "suite-collab",
    "suite-short",
    "ogb-nodes",
    "ogb-links",
    "ogb-knowledge",
    "ogb-graphs",
    "ogb-molecules",
    "ogb-gas",
};
