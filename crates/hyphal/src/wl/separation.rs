//! How many of a dataset's graphs colour refinement tells apart, of those that differ.

use std::collections::BTreeMap;

use hyphal_core::{Error, Graph, Result};
use hyphal_data::Dataset;
use serde::Serialize;

use super::{Colouring, Refinement, mix};

/// The search for an isomorphism can take exponential time, so it ends after colouring this many nodes of a pair.
const MOST_WORK: usize = 20_000_000;

/// The thesis's Table 3.1, for one dataset.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub(crate) struct Separation {
    /// The graphs, where isomorphic ones count once.
    pub distinct_graphs: usize,
    /// The pairs that are not isomorphic, and yet have the same colours.
    pub confused_pairs: usize,
    /// The share of the pairs that are not isomorphic whose colours differ.
    pub separated: f64,
}

impl Separation {
    pub fn of(dataset: &Dataset) -> Result<Self> {
        let count = dataset.graph().member_count();
        if count < 2 {
            return Err(Error::new("--wl", "it compares graphs, and the data is one graph"));
        }
        let (refinement, mut alike) = (Refinement::new(1), BTreeMap::<_, Vec<_>>::new());
        let members = Member::all(&refinement.start(dataset)?);
        for (index, signature) in refinement.signatures(dataset)?.into_iter().enumerate() {
            alike.entry(signature).or_default().push(index);
        }
        let pairs = |count: usize| count * (count - 1) / 2;
        let (mut distinct_graphs, mut confused_pairs, mut differing) = (0, 0, pairs(count));
        for indices in alike.values() {
            let copies = copies_among(indices, &members, dataset)?;
            let isomorphic: usize = copies.iter().map(|&(_, count)| pairs(count)).sum();
            distinct_graphs += copies.len();
            confused_pairs += pairs(indices.len()) - isomorphic;
            differing -= isomorphic;
        }
        let separated = 1.0 - confused_pairs as f64 / differing.max(1) as f64;
        Ok(Self { distinct_graphs, confused_pairs, separated })
    }
}

/// The first graph of each class of isomorphic ones, and the size of the class.
fn copies_among(indices: &[usize], members: &[Member], dataset: &Dataset) -> Result<Vec<(usize, usize)>> {
    let mut classes = Vec::new();
    'graphs: for &index in indices {
        for (first, size) in &mut classes {
            let undecided = || {
                let [a, b] = [*first, index].map(|index| dataset.graph_ids().get(index as u32));
                Error::new("--wl", format!("the graphs {a} and {b} are too symmetric to compare"))
            };
            if members[*first].is_isomorphic_to(&members[index])?.ok_or_else(undecided)? {
                *size += 1;
                continue 'graphs;
            }
        }
        classes.push((index, 1));
    }
    Ok(classes)
}

#[derive(Default)]
struct Member {
    colours: Vec<u64>,
    sources: Vec<u32>,
    destinations: Vec<u32>,
    edge_colours: Vec<u64>,
}

impl Member {
    fn all(start: &Colouring) -> Vec<Self> {
        let mut members =
            Vec::from_iter(start.graphs().map(|colours| Self { colours: colours.into(), ..Self::default() }));
        let (offsets, (sources, destinations)) = (start.local.member_offsets(), start.local.edges());
        for (edge, (source, destination)) in sources.into_iter().zip(destinations).enumerate() {
            let index = offsets.partition_point(|&first| first <= source) - 1;
            let member = &mut members[index];
            member.sources.push(source - offsets[index]);
            member.destinations.push(destination - offsets[index]);
            member.edge_colours.push(start.edge_colours.as_ref().map_or(0, |colours| colours[edge]));
        }
        members
    }

    /// Unless that takes too long to find out.
    fn is_isomorphic_to(&self, other: &Self) -> Result<Option<bool>> {
        let side = |own: &Self| Graph::new(own.colours.len(), &own.sources, &own.destinations);
        let sides = [(side(self)?, &self.edge_colours[..]), (side(other)?, &other.edge_colours[..])];
        Search { sides, work: 0 }.extends([self.colours.clone(), other.colours.clone()])
    }
}

/// Individualisation and refinement: a node gets a colour of its own, and so does each of its possible partners in turn.
struct Search<'a> {
    sides: [(Graph, &'a [u64]); 2],
    work: usize,
}

impl Search<'_> {
    /// Whether an isomorphism keeps these colours.
    fn extends(&mut self, mut colours: [Vec<u64>; 2]) -> Result<Option<bool>> {
        let mut classes_before = 0;
        let shared = loop {
            self.work += colours[0].len();
            let [left, right] = colours.clone().map(|mut own| {
                own.sort_unstable();
                own
            });
            if left != right || self.work > MOST_WORK {
                return Ok((left != right).then_some(false));
            }
            let classes = Vec::from_iter(left.chunk_by(u64::eq));
            if std::mem::replace(&mut classes_before, classes.len()) == classes.len() {
                let shared = classes.into_iter().filter(|class| class.len() > 1);
                break shared.min_by_key(|class| class.len()).map(|class| class[0]);
            }
            for (own, (graph, edge_colours)) in colours.iter_mut().zip(&self.sides) {
                *own = graph.refine_colours(own, Some(edge_colours))?;
            }
        };
        let Some(shared) = shared else { return Ok(Some(true)) };
        let singled_out = |own: &[u64], node: usize| {
            let mut own = own.to_vec();
            own[node] = mix(shared, 1);
            own
        };
        let [left, right] = &colours;
        let node = left.iter().position(|&colour| colour == shared).unwrap_or(0);
        for partner in (0..right.len()).filter(|&partner| right[partner] == shared) {
            let answer = self.extends([singled_out(left, node), singled_out(right, partner)])?;
            if answer != Some(false) {
                return Ok(answer);
            }
        }
        Ok(Some(false))
    }
}
