//! The softmax among the edges into each node, on a few scores for each edge.

use std::ops::Range;

use crate::Result;
use crate::array::{Array, Csr};
use crate::cpu::lanes::Lanes;
use crate::cpu::simd::{Real, Vector, dispatch};
use crate::cpu::tasks::{run, split, task_count};
use crate::graph::Structure;

/// Runs of rows, and the edges of each.
fn runs(csr: &Csr, width: usize) -> (Vec<Range<usize>>, Vec<Range<usize>>) {
    let runs = csr.balanced(task_count(csr.columns.len() * width.max(8) / 2));
    let spans = runs.iter().map(|run| csr.span(run.clone())).collect();
    (runs, spans)
}

/// As many edges side by side in a vector as fit: a power of two of them.
#[derive(Clone, Copy)]
struct Packing<V: Vector> {
    zero: V,
    width: usize,
    /// The entries of the edges in one vector.
    step: usize,
    /// Each swaps the edges' places in pairs, twice as far apart as the one before.
    swaps: [V::Picks; 4],
    swap_count: usize,
}

impl<V: Vector> Packing<V> {
    #[inline(always)]
    fn new(zero: V, width: usize) -> Self {
        let swap_count = (V::LANES / width).max(1).ilog2() as usize;
        let (step, mut swaps) = (width << swap_count, [zero.picks(|lane| lane); 4]);
        for (bit, swap) in swaps.iter_mut().enumerate().take(swap_count) {
            *swap = zero.picks(|lane| {
                if lane < step { ((lane / width) ^ (1 << bit)) * width + lane % width } else { lane }
            });
        }
        Self { zero, width, step, swaps, swap_count }
    }

    /// Rows that are wider than a vector take one turn for each.
    #[inline(always)]
    fn turns(self) -> impl Iterator<Item = usize> {
        (0..self.width.div_ceil(V::LANES)).map(|turn| turn * V::LANES)
    }

    #[inline(always)]
    fn lanes(self, start: usize, turn: usize, end: usize) -> Lanes<V> {
        Lanes::partial(self.zero, start, (self.step - turn).min(V::LANES).min(end - start))
    }

    /// A store may spill into later edges, unless an earlier turn has written those.
    #[inline(always)]
    fn store(self, at: Lanes<V>, out: &mut [V::Real], value: V) {
        let end = if self.width > V::LANES { at.column + at.count } else { out.len() };
        at.store(&mut out[..end], value);
    }
}

/// Runs `$body` for each vector of a node's entries, in one turn.
macro_rules! for_edges {
    ($packing:ident, $entries:ident, $turn:ident, |$at:ident| $body:expr) => {{
        let mut start = $entries.start + $turn;
        while start < $entries.end {
            let $at = $packing.lanes(start, $turn, $entries.end);
            $body;
            start += $packing.step;
        }
    }};
}

/// Combines `$value` over the edges in a vector, and gives all of them the result.
macro_rules! across_edges {
    ($packing:ident, $value:ident, |$other:ident| $combined:expr) => {
        for &swap in &$packing.swaps[..$packing.swap_count] {
            let $other = $value.shuffle(swap);
            $value = $combined;
        }
    };
}

#[inline(always)]
fn entries(csr: &Csr, row: usize, span: &Range<usize>, width: usize) -> Range<usize> {
    (csr.row(row).start - span.start) * width..(csr.row(row).end - span.start) * width
}

pub(crate) fn edge_softmax(graph: &Structure, scores: &Array) -> Result<Array> {
    let mut out = Array::blank(scores.shape(), scores.dtype())?;
    dispatch!(scores.dtype(), forward(&graph.edges.incoming, scores, &mut out));
    Ok(out)
}

fn forward<V: Vector>(zero: V, csr: &Csr, scores: &Array, out: &mut Array) {
    let (width, scores) = (scores.width(), scores.values::<V::Real>());
    let (runs, spans) = runs(csr, width);
    run!(zero, runs.into_iter().zip(split(out.values_mut(), width, &spans)), |(rows, (span, out))| {
        let (packing, scores) = (Packing::new(zero, width), &scores[span.start * width..span.end * width]);
        let lowest = zero.constant(f64::NEG_INFINITY);
        let most_edges = rows.clone().map(|row| csr.row(row).len()).max().unwrap_or(0);
        let mut memory = vec![V::Real::ZERO; ((most_edges >> packing.swap_count) + 1) * V::LANES];
        for row in rows {
            let entries = entries(csr, row, &span, width);
            for turn in packing.turns() {
                let (mut largest, mut total) = (lowest, zero);
                for_edges!(packing, entries, turn, |at| {
                    let score = at.padded(at.load(scores), lowest);
                    largest = score.select(largest.less(score), largest);
                });
                across_edges!(packing, largest, |other| other.select(largest.less(other), largest));
                let mut kept = Lanes::full(zero, 0);
                for_edges!(packing, entries, turn, |at| {
                    let exponential = at.padded(at.padded(at.load(scores) - largest, zero).exp(), zero);
                    kept.store(&mut memory, exponential);
                    (total, kept) = (total + exponential, kept.shifted(V::LANES));
                });
                across_edges!(packing, total, |other| total + other);
                let (factor, mut kept) = (zero.constant(1.0) / total, Lanes::full(zero, 0));
                for_edges!(packing, entries, turn, |at| {
                    packing.store(at, out, kept.load(&memory) * factor);
                    kept = kept.shifted(V::LANES);
                });
            }
        }
    });
}

pub(crate) fn edge_softmax_gradient(graph: &Structure, weights: &Array, gradient: &Array) -> Result<Array> {
    let mut out = Array::blank(weights.shape(), weights.dtype())?;
    dispatch!(weights.dtype(), backward(&graph.edges.incoming, weights, gradient, &mut out));
    Ok(out)
}

fn backward<V: Vector>(zero: V, csr: &Csr, weights: &Array, gradient: &Array, out: &mut Array) {
    let (width, weights, gradient) =
        (weights.width(), weights.values::<V::Real>(), gradient.values::<V::Real>());
    let (runs, spans) = runs(csr, width);
    run!(zero, runs.into_iter().zip(split(out.values_mut(), width, &spans)), |(rows, (span, out))| {
        let packing = Packing::new(zero, width);
        let (weights, gradient) = (&weights[span.start * width..], &gradient[span.start * width..]);
        for row in rows {
            let entries = entries(csr, row, &span, width);
            for turn in packing.turns() {
                let mut expected = zero;
                for_edges!(packing, entries, turn, |at| expected =
                    at.load(weights).mul_add(at.load(gradient), expected));
                across_edges!(packing, expected, |other| expected + other);
                for_edges!(packing, entries, turn, |at| packing.store(
                    at,
                    out,
                    at.load(weights) * (at.load(gradient) - expected)
                ));
            }
        }
    });
}
