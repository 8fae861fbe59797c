//! Weisfeiler and Leman's test, and the graph kernels that count its colours.
//!
//! ```
//! use hyphal::data::{Dataset, Features};
//! use hyphal::wl::Refinement;
//! use hyphal::{Graph, Tensor};
//!
//! let both_ways = |next: [u32; 6]| Graph::new(6, &[[0, 1, 2, 3, 4, 5], next].concat(), &[next, [0, 1, 2, 3, 4, 5]].concat());
//! let hexagon_and_triangles = Graph::batch(&[both_ways([1, 2, 3, 4, 5, 0])?, both_ways([1, 2, 0, 4, 5, 3])?])?;
//! let ones = Features::numbers(Tensor::new(vec![1.0_f32; 12], &[12, 1])?)?;
//! let dataset = Dataset::builder(hexagon_and_triangles, ones).build()?;
//! let [by_nodes, by_triples] = [1, 3].map(|k| Refinement::new(k).signatures(&dataset).unwrap());
//! assert!(by_nodes[0] == by_nodes[1] && by_triples[0] != by_triples[1]);
//! # Ok::<(), hyphal::Error>(())
//! ```

mod classifier;
mod kernel;
mod separation;
mod svm;

use std::collections::HashMap;

use hyphal_core::tier::{KSets, Sets};
use hyphal_core::{Error, Graph, Random, Result};
use hyphal_data::{Dataset, Features};

pub use classifier::Classifier;
pub(crate) use classifier::{Member, Method};
pub use kernel::Kernel;
pub(crate) use kernel::{Counts, Gram};
pub(crate) use separation::Separation;
pub(crate) use svm::{Machine, Question, scores};

/// Colour refinement on nodes, or on the [sets](Graph::k_sets) of two or three nodes.
///
/// A node's first colour is its row of features, and a set's is the subgraph on it, with its nodes' and edges' features.
/// Colours are 64-bit hashes, which mean the same in every dataset with the same columns.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[must_use]
pub struct Refinement {
    k: usize,
    sets: Sets,
    global: bool,
}

/// The colours of a dataset's nodes or sets after some rounds.
#[derive(Clone, Debug)]
pub struct Colouring {
    colours: Vec<u64>,
    local: Graph,
    global: Option<Graph>,
    edge_colours: Option<Vec<u64>>,
}

impl Refinement {
    /// On the connected sets of `k` nodes, from 1 to 3, and their local neighbours.
    pub fn new(k: usize) -> Self {
        Self { k, sets: Sets::Connected, global: false }
    }

    /// Which sets count, if `k` is over 1.
    pub fn sets(self, sets: Sets) -> Self {
        Self { sets, ..self }
    }

    /// Whether a set's next colour follows from its global neighbours too, if `k` is over 1.
    pub fn global(self, global: bool) -> Self {
        Self { global, ..self }
    }

    /// The colours before the first round.
    pub fn start(self, dataset: &Dataset) -> Result<Colouring> {
        if !(1..=3).contains(&self.k) {
            return Err(Error::new("refinement", format!("k must be from 1 to 3, not {}", self.k)));
        }
        let (graph, colours) = (dataset.graph(), colours_of(dataset.node_features())?);
        let edge_colours = dataset.edge_features().map(colours_of).transpose()?;
        if self.k == 1 {
            return Ok(Colouring { colours, local: graph.clone(), global: None, edge_colours });
        }
        let sets = KSets::new(self.k).among(self.sets);
        let (tier, global) =
            (graph.k_sets(sets)?, self.global.then(|| graph.k_sets(sets.global(true))).transpose()?);
        let mut sent: HashMap<_, u64> = HashMap::new();
        let (sources, destinations) = graph.edges();
        for (edge, ends) in sources.into_iter().zip(destinations).enumerate() {
            let own = edge_colours.as_ref().map_or(0, |colours| colours[edge]);
            let known = sent.entry(ends).or_default();
            *known = known.wrapping_add(mix(own, colours[ends.0 as usize]));
        }
        // One round within a subgraph of three nodes tells it from any other.
        let subgraph = |set: &[u32]| {
            let heard = |to: u32| sum(set.iter().filter_map(|&from| sent.get(&(from, to)).copied()));
            sum(set.iter().map(|&node| mix(colours[node as usize], heard(node))))
        };
        let colours = tier.up().incoming().1.chunks(self.k).map(subgraph).collect();
        let global = global.map(|tier| tier.graph().clone());
        Ok(Colouring { colours, local: tier.graph().clone(), global, edge_colours: None })
    }

    /// A hash for each graph, of its colours once no round splits any more of them. Graphs of one dataset whose
    /// signatures differ are not isomorphic.
    pub fn signatures(self, dataset: &Dataset) -> Result<Vec<u64>> {
        let (mut colouring, mut before) = (self.start(dataset)?, 0);
        loop {
            let mut distinct = colouring.colours.clone();
            distinct.sort_unstable();
            distinct.dedup();
            if std::mem::replace(&mut before, distinct.len()) == distinct.len() {
                return Ok(colouring.graphs().map(|colours| sum(colours.iter().copied())).collect());
            }
            colouring.refine()?;
        }
    }
}

impl Colouring {
    /// Runs one more round.
    pub fn refine(&mut self) -> Result<()> {
        let mut next = self.local.refine_colours(&self.colours, self.edge_colours.as_deref())?;
        if let Some(global) = &self.global {
            let far = global.refine_colours(&self.colours, None)?;
            next.iter_mut().zip(far).for_each(|(colour, far)| *colour = mix(*colour, far));
        }
        self.colours = next;
        Ok(())
    }

    /// The colours of each graph in turn.
    pub fn graphs(&self) -> impl Iterator<Item = &[u64]> {
        self.local.member_offsets().windows(2).map(|ends| &self.colours[ends[0] as usize..ends[1] as usize])
    }
}

/// The same for equal rows, be they stored dense or sparse.
fn colours_of(features: &Features) -> Result<Vec<u64>> {
    fn colour<'a>(entries: impl Iterator<Item = (u32, &'a f32)>) -> u64 {
        let stored = entries.filter(|(_, value)| **value != 0.0);
        stored.fold(mix(0, 0), |colour, (column, value)| {
            mix(colour, u64::from(column) << 32 | u64::from(value.to_bits()))
        })
    }
    Ok(match features.tensor().sparse_parts() {
        Some((offsets, columns, values)) => {
            let rows = offsets.windows(2).map(|ends| ends[0] as usize..ends[1] as usize);
            rows.map(|row| colour(columns[row.clone()].iter().copied().zip(&values[row]))).collect()
        }
        None => {
            features.tensor().to_vec()?.chunks(features.width()).map(|row| colour((0..).zip(row))).collect()
        }
    })
}

fn mix(a: u64, b: u64) -> u64 {
    Random::new(a).stream(b).next_u64()
}

/// Of hashes, a hash of their multiset.
fn sum(hashes: impl Iterator<Item = u64>) -> u64 {
    hashes.fold(0, u64::wrapping_add)
}
