//! Sorted lists of each node's neighbours.

use super::Pair;

#[derive(Debug, Clone)]
pub(super) struct Neighbours {
    starts: Vec<usize>,
    nodes: Vec<u32>,
}

impl Neighbours {
    /// Lists the second of each pair under the first, once. Loops are left out.
    pub(super) fn one_way(count: usize, pairs: impl Iterator<Item = Pair> + Clone) -> Self {
        let pairs = pairs.filter(|(a, b)| a != b);
        let mut starts = vec![0; count + 1];
        pairs.clone().for_each(|(a, _)| starts[a as usize + 1] += 1);
        for node in 0..count {
            starts[node + 1] += starts[node];
        }
        let (mut nodes, mut next) = (vec![0; starts[count]], starts.clone());
        pairs.for_each(|(a, b)| {
            nodes[next[a as usize]] = b;
            next[a as usize] += 1;
        });
        starts.windows(2).for_each(|row| nodes[row[0]..row[1]].sort_unstable());
        let mut last = None;
        Self { starts, nodes }.filtered(|pair| last.replace(pair) != Some(pair))
    }

    pub(super) fn both_ways(count: usize, pairs: impl Iterator<Item = Pair> + Clone) -> Self {
        Self::one_way(count, pairs.flat_map(|(a, b)| [(a, b), (b, a)]))
    }

    pub(super) fn filtered(&self, mut keep: impl FnMut(Pair) -> bool) -> Self {
        let mut kept = Self { starts: vec![0], nodes: Vec::with_capacity(self.nodes.len()) };
        for node in 0..self.node_count() as u32 {
            kept.nodes.extend(self.of(node).iter().filter(|&&other| keep((node, other))));
            kept.starts.push(kept.nodes.len());
        }
        kept
    }

    pub(super) fn node_count(&self) -> usize {
        self.starts.len() - 1
    }

    #[inline]
    pub(super) fn of(&self, node: u32) -> &[u32] {
        &self.nodes[self.starts[node as usize]..self.starts[node as usize + 1]]
    }

    #[inline]
    pub(super) fn degree(&self, node: u32) -> usize {
        self.starts[node as usize + 1] - self.starts[node as usize]
    }

    pub(super) fn contains(&self, (a, b): Pair) -> bool {
        self.of(a).binary_search(&b).is_ok()
    }

    /// The neighbours that two nodes share, in time that grows with the shorter list.
    pub(super) fn common(&self, (a, b): Pair) -> impl Iterator<Item = u32> {
        let (few, many) = if self.degree(a) <= self.degree(b) { (a, b) } else { (b, a) };
        self.of(few).iter().copied().filter(move |&other| self.contains((many, other)))
    }
}

/// A number for each node, of which few are not zero, so that clearing them costs no more than setting them.
pub(super) struct Tally<T> {
    values: Vec<T>,
    touched: Vec<u32>,
}

impl<T: Copy + Default + PartialEq> Tally<T> {
    pub(super) fn new(count: usize) -> Self {
        Self { values: vec![T::default(); count], touched: Vec::new() }
    }

    /// The caller must leave the value above zero.
    #[inline]
    pub(super) fn raise(&mut self, node: u32) -> &mut T {
        let value = &mut self.values[node as usize];
        if *value == T::default() {
            self.touched.push(node);
        }
        value
    }

    #[inline]
    pub(super) fn get(&self, node: u32) -> T {
        self.values[node as usize]
    }

    pub(super) fn drain(&mut self) -> impl Iterator<Item = (u32, T)> {
        self.touched.drain(..).map(|node| (node, std::mem::take(&mut self.values[node as usize])))
    }
}
