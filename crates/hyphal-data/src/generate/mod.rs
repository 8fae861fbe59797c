//! Datasets that are made from a seed instead of being read.

mod cluster;

use crate::error::{error, quoted};
use crate::{Dataset, Entry, ReadOptions, Result};

pub(crate) struct Generator {
    pub(crate) entry: Entry,
    /// Makes the dataset from a seed, with the published number of graphs unless another is given.
    generate: fn(Option<usize>, u64) -> Result<Dataset>,
}

pub(crate) const GENERATORS: [Generator; 1] = [Generator {
    entry: Entry {
        name: "cluster",
        paper: "Dwivedi et al. 2020",
        summary: "generated: find each node's community in 12,000 graphs, or in N with cluster:N",
    },
    generate: cluster::generate,
}];

/// Generates `NAME` or `NAME:GRAPHS`, if there is a generator of that name.
pub(crate) fn by_name(request: &str, options: &ReadOptions) -> Option<Result<Dataset>> {
    let (name, graphs) = request.split_once(':').map_or((request, None), |(name, count)| (name, Some(count)));
    let generator = GENERATORS.iter().find(|generator| generator.entry.name.eq_ignore_ascii_case(name))?;
    let count = |text: &str| text.parse().map_err(|_| error!("{} is not a number of graphs", quoted(text)));
    let generate = || {
        options.allow_only(&[], "a generated dataset")?;
        (generator.generate)(graphs.map(count).transpose()?, options.seed)
    };
    Some(generate())
}
