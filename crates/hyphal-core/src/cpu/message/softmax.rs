//! The softmax among the edges into each node, on a few scores for each edge.

use std::ops::Range;

use crate::Result;
use crate::array::{Array, Csr};
use crate::cpu::lanes::for_lanes;
use crate::cpu::simd::{Real, Vector, dispatch};
use crate::cpu::tasks::{run, split, task_count};

/// Runs of rows, and the edges of each.
fn runs(csr: &Csr, width: usize) -> (Vec<Range<usize>>, Vec<Range<usize>>) {
    let runs = csr.balanced(task_count(csr.columns.len() * width.max(8) / 2));
    let spans = runs.iter().map(|run| csr.span(run.clone())).collect();
    (runs, spans)
}

/// What a store to the edge at `start` may overwrite. With several vectors to an edge, the next
/// edge's first ones are written already.
#[inline(always)]
fn room<V: Vector>(rest: &mut [V::Real], start: usize, width: usize) -> &mut [V::Real] {
    if width > V::LANES { &mut rest[start..start + width] } else { &mut rest[start..] }
}

pub(crate) fn edge_softmax(csr: &Csr, scores: &Array) -> Result<Array> {
    let mut out = Array::blank(scores.shape(), scores.dtype())?;
    dispatch!(scores.dtype(), forward(csr, scores, &mut out));
    Ok(out)
}

fn forward<V: Vector>(zero: V, csr: &Csr, scores: &Array, out: &mut Array) {
    let (width, scores) = (scores.width(), scores.values::<V::Real>());
    let (runs, spans) = runs(csr, width);
    run!(zero, runs.into_iter().zip(split(out.values_mut(), width, &spans)), |(rows, (span, out))| {
        let scores = &scores[span.start * width..span.end * width];
        let entries = |row| {
            csr.row(row).start * width - span.start * width..csr.row(row).end * width - span.start * width
        };
        // Shifting first lets one flat loop of full vectors take all the exponentials.
        let mut shifted = vec![V::Real::ZERO; scores.len()];
        for entries in rows.clone().map(entries).filter(|entries| !entries.is_empty()) {
            let (scores, rest) = (&scores[entries.clone()], &mut shifted[entries.start..]);
            for_lanes!(zero, width, |at| {
                let mut largest = at.load(scores);
                for row in scores.chunks(width) {
                    let score = at.load(row);
                    largest = score.select(largest.less(score), largest);
                }
                for start in (0..scores.len()).step_by(width) {
                    at.store(room::<V>(rest, start, width), at.load(&scores[start..]) - largest);
                }
            });
        }
        for_lanes!(zero, shifted.len(), |at| {
            let value = at.load(&shifted).exp();
            at.store(&mut shifted, value);
        });
        for entries in rows.map(entries) {
            let (exponentials, rest) = (&shifted[entries.clone()], &mut out[entries.start..]);
            for_lanes!(zero, width, |at| {
                let mut total = zero;
                for row in exponentials.chunks(width) {
                    total = total + at.load(row);
                }
                let factor = zero.constant(1.0) / total;
                for start in (0..exponentials.len()).step_by(width) {
                    at.store(room::<V>(rest, start, width), at.load(&exponentials[start..]) * factor);
                }
            });
        }
    });
}

pub(crate) fn edge_softmax_gradient(csr: &Csr, weights: &Array, gradient: &Array) -> Result<Array> {
    let mut out = Array::blank(weights.shape(), weights.dtype())?;
    dispatch!(weights.dtype(), backward(csr, weights, gradient, &mut out));
    Ok(out)
}

fn backward<V: Vector>(zero: V, csr: &Csr, weights: &Array, gradient: &Array, out: &mut Array) {
    let (width, weights, gradient) =
        (weights.width(), weights.values::<V::Real>(), gradient.values::<V::Real>());
    let (runs, spans) = runs(csr, width);
    run!(zero, runs.into_iter().zip(split(out.values_mut(), width, &spans)), |(rows, (span, out))| {
        for edges in rows.map(|row| csr.row(row)) {
            let entries = edges.start * width..edges.end * width;
            let (weights, gradient, rest) = (
                &weights[entries.clone()],
                &gradient[entries],
                &mut out[(edges.start - span.start) * width..],
            );
            for_lanes!(zero, width, |at| {
                let mut expected = zero;
                for start in (0..weights.len()).step_by(width) {
                    expected = at.load(&weights[start..]).mul_add(at.load(&gradient[start..]), expected);
                }
                for start in (0..weights.len()).step_by(width) {
                    at.store(
                        room::<V>(rest, start, width),
                        at.load(&weights[start..]) * (at.load(&gradient[start..]) - expected),
                    );
                }
            });
        }
    });
}
