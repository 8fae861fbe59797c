//! Features that the edges give to nodes that have none.

use hyphal_core::{Graph, Tensor};
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use crate::features::SparseRows;
use crate::{Features, Kinds, Result};

/// One-hot degrees stop here, so that one hub cannot make the features thousands of columns wide.
const TOP_DEGREE: u32 = 1000;
/// The least degree of each one-hot column of a profile.
const DEGREE_BANDS: [u32; 10] = [0, 1, 2, 3, 4, 5, 6, 8, 16, 64];
/// Each is of the logs of degrees.
const PROFILE_NAMES: [&str; 6] = [
    "degree in",
    "degree out",
    "neighbours' least degree",
    "neighbours' greatest degree",
    "neighbours' mean degree",
    "deviation of neighbours' degrees",
];
const PROFILE: usize = PROFILE_NAMES.len();
/// Brings the log of a usual degree near 1. It is fixed, so a node's features don't depend on far parts of the graph.
const LOG_SCALE: f32 = 0.5;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Structure {
    /// The degree, one-hot, with greater ones counted as `top`.
    Degrees { top: u32 },
    /// The local degree profile of Cai and Wang 2018 on a log scale, the degree's band, and any kind of node.
    Profile,
    /// A 1 for every node, or its kind.
    Constant,
}

impl Structure {
    pub(crate) fn degrees(graph: &Graph) -> Self {
        Self::Degrees { top: graph.in_degrees().into_iter().max().unwrap_or(0).min(TOP_DEGREE) }
    }

    /// One for each of its columns.
    pub(crate) fn names(self, kinds: Option<&Kinds>) -> Vec<String> {
        let mut names: Vec<String> = match self {
            Self::Degrees { top } => return (0..=top).map(|degree| format!("degree {degree}")).collect(),
            Self::Constant => Vec::from_iter(kinds.is_none().then(|| "constant".into())),
            Self::Profile => {
                let band = |(at, &least): (usize, &u32)| match DEGREE_BANDS.get(at + 1) {
                    Some(next) if next - 1 == least => format!("degree {least}"),
                    Some(next) => format!("degree {least} to {}", next - 1),
                    None => format!("degree {least} or more"),
                };
                PROFILE_NAMES
                    .map(String::from)
                    .into_iter()
                    .chain(DEGREE_BANDS.iter().enumerate().map(band))
                    .collect()
            }
        };
        names.extend(kinds.iter().flat_map(|kinds| kinds.names()).map(|kind| format!("is in column {kind}")));
        names
    }

    pub(crate) fn features(self, graph: &Graph, kinds: Option<&Kinds>) -> Result<Features> {
        let degrees = graph.in_degrees();
        if let Self::Degrees { top } = self {
            let (mut rows, top) =
                (SparseRows::with_capacity(degrees.len(), degrees.len()), top.min(TOP_DEGREE));
            degrees.iter().try_for_each(|&degree| rows.push([(degree.min(top), 1.0)]))?;
            return rows.finish(top as usize + 1);
        }
        let own =
            if self == Self::Profile { PROFILE + DEGREE_BANDS.len() } else { usize::from(kinds.is_none()) };
        let width = own + kinds.map_or(0, |_| 2);
        let mut values =
            vec![if self == Self::Constant && kinds.is_none() { 1.0 } else { 0.0 }; degrees.len() * width];
        if self == Self::Profile {
            profile(graph, &degrees, &mut values, width);
        }
        if let Some(kinds) = kinds {
            for (row, node) in values.chunks_mut(width).zip(0..) {
                row[own + usize::from(!kinds.is_source(node))] = 1.0;
            }
        }
        Features::numbers(Tensor::new(values, &[degrees.len(), width])?)
    }
}

fn profile(graph: &Graph, degrees: &[u32], values: &mut [f32], width: usize) {
    let (sources, destinations) = graph.edges();
    let (starts, sources) = if destinations.is_sorted() {
        let ends = degrees.iter().scan(0, |end, &degree| {
            *end += degree as usize;
            Some(*end)
        });
        ([0].into_iter().chain(ends).collect(), sources)
    } else {
        crate::edges::sorted_by_destination(
            degrees.len(),
            sources.iter().copied().zip(destinations.iter().copied()),
        )
    };
    drop(destinations);
    let log = |degree: u32| (degree as f32).ln_1p() * LOG_SCALE;
    let logs: Vec<f32> = degrees.iter().map(|&degree| log(degree)).collect();
    let mut out_degrees = vec![0; degrees.len()];
    sources.iter().for_each(|&source| out_degrees[source as usize] += 1);

    values.par_chunks_mut(width).with_min_len(1024).enumerate().for_each(|(node, row)| {
        let (mut least, mut most, mut sum, mut squares) = (f32::INFINITY, 0.0_f32, 0.0, 0.0);
        for &source in &sources[starts[node]..starts[node + 1]] {
            let theirs = logs[source as usize];
            (least, most) = (least.min(theirs), most.max(theirs));
            (sum, squares) = (sum + f64::from(theirs), squares + f64::from(theirs).powi(2));
        }
        let count = f64::from(degrees[node].max(1));
        let (mean, deviation) = (sum / count, (squares / count - (sum / count).powi(2)).max(0.0).sqrt());
        let own = [logs[node], log(out_degrees[node]), least.min(most), most, mean as f32, deviation as f32];
        row[..PROFILE].copy_from_slice(&own);
        row[PROFILE + DEGREE_BANDS.partition_point(|&band| band <= degrees[node]) - 1] = 1.0;
    });
}
