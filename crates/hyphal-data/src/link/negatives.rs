//! Pairs that are not linked. They are counted and drawn by number, so a nearly full graph takes no longer.

use std::collections::BTreeSet;

use hyphal_core::Random;

use super::{Form, LinkGraph, Pair};
use crate::Result;

impl LinkGraph {
    /// A pair that is not linked for each of `positives`, drawn independently. With two kinds of node it has
    /// the positive's source, and otherwise it is any pair. Where there is none to draw, there are fewer.
    pub fn negatives(&self, positives: &[(u32, u32)], random: &mut Random) -> Result<Vec<(u32, u32)>> {
        self.check(positives)?;
        if self.has_two_kinds() {
            let open = positives.iter().filter(|&&(source, _)| self.open_count(source) > 0);
            let draw = |&(source, _): &Pair| self.nth_open(source, random.below(self.open_count(source)));
            return Ok(open.map(draw).collect());
        }
        let before = self.open_before();
        let total = before[self.node_count()];
        let count = if total == 0 { 0 } else { positives.len() };
        Ok((0..count).map(|_| self.numbered(&before, random.below(total), random)).collect())
    }

    /// As [`negatives`](Self::negatives) for two sets at once, with no pair drawn twice in either direction.
    /// Where there are too few, the sets share them.
    pub(super) fn distinct_negatives(&self, sets: [&[Pair]; 2], random: &mut Random) -> [Vec<Pair>; 2] {
        let mut negatives = [Vec::new(), Vec::new()];
        if self.has_two_kinds() {
            let tagged = |set: usize| sets[set].iter().map(move |&(source, _)| (source, set));
            let mut wanted: Vec<_> = tagged(0).chain(tagged(1)).collect();
            random.shuffle(&mut wanted);
            wanted.sort_by_key(|&(source, _)| source);
            for group in wanted.chunk_by(|a, b| a.0 == b.0) {
                let numbers = distinct(group.len(), self.open_count(group[0].0), random);
                for (&(source, set), number) in group.iter().zip(numbers) {
                    negatives[set].push(self.nth_open(source, number));
                }
            }
            return negatives;
        }
        let (before, wanted) = (self.open_before(), sets[0].len() + sets[1].len());
        let numbers = distinct(wanted, before[self.node_count()], random);
        let firsts = (numbers.len() * sets[0].len() / wanted.max(1)).max(1);
        for (at, number) in numbers.into_iter().enumerate() {
            negatives[usize::from(at >= firsts)].push(self.numbered(&before, number, random));
        }
        negatives
    }

    /// The lowest node that `source` is paired with, so that each pair is counted once, and its neighbours
    /// from there on.
    fn partners(&self, source: u32) -> (u32, &[u32]) {
        let (first, neighbours) = (self.destinations().start.max(source + 1), self.neighbours.of(source));
        (first, &neighbours[neighbours.partition_point(|&other| other < first)..])
    }

    fn open_count(&self, source: u32) -> usize {
        let (first, linked) = self.partners(source);
        self.node_count() - first as usize - linked.len()
    }

    fn nth_open(&self, source: u32, number: usize) -> Pair {
        let (first, linked) = self.partners(source);
        let (mut passed, mut end) = (0, linked.len());
        while passed < end {
            let middle = (passed + end) / 2;
            let open_below = (linked[middle] - first) as usize - middle;
            if open_below <= number { passed = middle + 1 } else { end = middle }
        }
        (source, first + (number + passed) as u32)
    }

    /// For each node the open pairs of the nodes before it, and then their total.
    fn open_before(&self) -> Vec<usize> {
        let mut before = vec![0];
        for source in 0..self.node_count() {
            before.push(before[source] + self.open_count(source as u32));
        }
        before
    }

    fn numbered(&self, before: &[usize], number: usize, random: &mut Random) -> Pair {
        let source = before.partition_point(|&count| count <= number) - 1;
        let (a, b) = self.nth_open(source as u32, number - before[source]);
        if matches!(self.form, Form::Directed(_)) && random.below(2) == 1 { (b, a) } else { (a, b) }
    }
}

/// `count` different numbers below `bound`, or all of those, in a random order, by Floyd's method.
fn distinct(count: usize, bound: usize, random: &mut Random) -> Vec<usize> {
    let mut drawn = BTreeSet::new();
    for top in bound.saturating_sub(count)..bound {
        if !drawn.insert(random.below(top + 1)) {
            drawn.insert(top);
        }
    }
    let mut drawn = Vec::from_iter(drawn);
    random.shuffle(&mut drawn);
    drawn
}
