//! The sum of neighbours' rows under a weight for each head, and its gradients: what attention ends in.
//!
//! One loop does all of an edge's work while later edges' rows are on their way, which a tile can't.

use std::ops::Range;

use super::tile::Address;
use crate::Result;
use crate::array::{Array, Csr};
use crate::cpu::heads::Heads;
use crate::cpu::lanes::{Lanes, prefetch};
use crate::cpu::simd::Vector;
use crate::cpu::tasks::{run, split, task_count};
use crate::function::Binary;
use crate::graph::Structure;
use crate::message::{Combine, Id, Output, Pass, Place, Sink, Term};
use crate::random::Dropout;

/// `Σ dropout(weights) * far`, and perhaps `dropout(near · far)` for each edge and head.
pub(super) struct Attention<'a> {
    pass: &'a Pass<'a>,
    weights: &'a Array,
    dropout: Option<Dropout>,
    far: &'a Array,
    near: Option<&'a Array>,
}

impl<'a> Attention<'a> {
    pub fn find(pass: &'a Pass, inputs: &'a [Array]) -> Option<Self> {
        let term = |id: Id| pass.formula.term(id);
        let (dots, sum) = match *pass.outputs {
            [sum] => (None, sum),
            [Output { term, sink: Sink::Edges(Place::Position) }, sum] => (Some(term), sum),
            _ => return None,
        };
        let node = |id, is_near: bool| match term(id) {
            Term::Load { input, place: Place::Node(end) } if (end == pass.grouped_by) == is_near => {
                Some(&inputs[input])
            }
            _ => None,
        };
        // A product of a far row and something else.
        let factors = |id| {
            let Term::Binary(Binary::Mul, a, b) = term(id) else { return None };
            [[a, b], [b, a]].into_iter().find(|&[far, _]| node(far, false).is_some())
        };
        let undropped =
            |id| if let Term::Dropout(dropout, x) = term(id) { (Some(dropout), x) } else { (None, id) };

        let [far, spread] = factors(sum.term).filter(|_| sum.sink == Sink::Nodes(Combine::Sum))?;
        let Term::Spread(dropped) = term(spread) else { return None };
        let (dropout, weights) = undropped(dropped);
        let Term::Load { input, place: Place::Position } = term(weights) else { return None };
        let near = match dots.map(undropped) {
            Some((own_dropout, fold)) => {
                let Term::Fold(product) = term(fold) else { return None };
                let is_alike =
                    own_dropout == dropout && pass.formula.width(fold) == pass.formula.width(weights);
                Some(node(factors(product).filter(|&[own_far, _]| is_alike && own_far == far)?[1], true)?)
            }
            None => None,
        };
        Some(Self { pass, weights: &inputs[input], dropout, far: node(far, false)?, near })
    }

    /// The pass's outputs, unless there are more heads than a vector has lanes.
    pub fn run<V: Vector>(&self, zero: V, graph: &Structure) -> Result<Option<Vec<Array>>> {
        let (count, width, dtype) = (self.weights.width(), self.far.width(), self.far.dtype());
        let Some(heads) = Heads::any(zero, count, width) else { return Ok(None) };
        let (csr, positions) = graph.grouped_by(self.pass.grouped_by);
        let edges = csr.columns.len();
        assert!(
            self.weights.stored_len() == edges * count && self.far.stored_len() == csr.column_count * width
        );
        let mut sums = Array::blank(&[csr.rows(), width], dtype)?;
        let mut dots = Array::blank(&[if self.near.is_some() { edges } else { 0 }, count], dtype)?;
        let ids = self.dropout.and_then(|_| graph.ids_grouped_by(self.pass.grouped_by));
        let sweep = Sweep { attention: self, heads: &heads, csr, positions, ids };
        let (runs, start) =
            (csr.balanced(task_count(edges * width.max(32) / 4)), dots.values_mut().as_mut_ptr());
        let jobs = split(sums.values_mut(), width, &runs).map(|job| (job, Address(start)));
        run!(zero, jobs, |((rows, sums), dots)| {
            // The last panel comes first, since its last vector may spill into the next row.
            let mut left = width.div_ceil(V::LANES);
            macro_rules! in_panels_of {
                ($($count:literal)*) => {$(
                    while left >= $count {
                        let (rows, column) = (rows.clone(), (left - $count) * V::LANES);
                        // SAFETY: the sizes are checked above, and no two tasks have an edge in common.
                        unsafe {
                            match self.near {
                                Some(near) => sweep.panel::<$count, true>(zero, rows, column, sums, near.values(), dots.0),
                                None => sweep.panel::<$count, false>(zero, rows, column, sums, &[], dots.0),
                            }
                        }
                        left -= $count;
                    }
                )*};
            }
            in_panels_of!(8 4 2 1);
        });
        Ok(Some(self.near.map(|_| dots).into_iter().chain([sums]).collect()))
    }
}

#[derive(Clone, Copy)]
struct Sweep<'a, V: Vector> {
    attention: &'a Attention<'a>,
    heads: &'a Heads<V>,
    csr: &'a Csr,
    positions: Option<&'a [u32]>,
    ids: Option<&'a [u32]>,
}

impl<V: Vector> Sweep<'_, V> {
    /// Takes `COUNT` vectors of each row from `column` on, after those to their right.
    /// # Safety
    /// The weights have a row for each edge, and so has `dots` with `DOTS`. The far rows cover all columns.
    #[inline(always)]
    unsafe fn panel<const COUNT: usize, const DOTS: bool>(
        self,
        zero: V,
        rows: Range<usize>,
        column: usize,
        out: &mut [V::Real],
        near: &[V::Real],
        dots: *mut V::Real,
    ) {
        let Self { attention, heads, csr, positions, ids } = self;
        let (far, weights) =
            (attention.far.values::<V::Real>().as_ptr(), attention.weights.values::<V::Real>().as_ptr());
        let (width, each, dropout) = (attention.far.width(), heads.each, attention.dropout);
        let (threshold, scale) = dropout.map_or((0, 1.0), |dropout| (dropout.threshold(), dropout.scale()));
        let (columns, scale, lookahead) = (&csr.columns[..], zero.constant(scale), (32 / COUNT).min(12));
        let (mut lanes, last) = ([Lanes::full(zero, 0); COUNT], column + (COUNT - 1) * V::LANES);
        for (vector, at) in lanes.iter_mut().enumerate() {
            at.column = column + vector * V::LANES;
        }
        lanes[COUNT - 1] = Lanes::partial(zero, last, V::LANES.min(width - last));
        let is_first = last + V::LANES >= width;
        // Rows that are not whole vectors straddle one more cache line.
        let straddles = !width.is_multiple_of(V::LANES);
        for row in rows.clone() {
            let (mut sums, mut own) = ([zero; COUNT], [zero; COUNT]);
            for (own, at) in own.iter_mut().zip(lanes).filter(|_| DOTS) {
                *own = at.load(&near[row * width..]);
            }
            for entry in csr.row(row) {
                // SAFETY: the caller's promise.
                unsafe {
                    if let Some(&ahead) = columns.get(entry + lookahead) {
                        let start = far.add(ahead as usize * width + column);
                        prefetch(start, COUNT * V::LANES);
                        prefetch(start.wrapping_add(COUNT * V::LANES - 1), usize::from(straddles));
                        if let Some(positions) = positions {
                            let start = positions[entry + lookahead] as usize * each.count;
                            prefetch(weights.add(start), 1);
                            prefetch(dots.wrapping_add(start), usize::from(DOTS));
                        }
                    }
                    let start = positions.map_or(entry, |positions| positions[entry] as usize) * each.count;
                    let mut kept = scale;
                    if let Some(dropout) = dropout {
                        let key = dropout.row_key(ids.map_or(entry as u32, |ids| ids[entry]));
                        kept = zero.select(zero.dropped(key, 0, threshold), scale);
                    }
                    let weight = zero.read_scattered(weights.add(start), each.count) * kept;
                    let (far, mut folding) = (far.add(columns[entry] as usize * width), heads.folding());
                    for vector in 0..COUNT {
                        let (at, values) = (lanes[vector], lanes[vector].read(far));
                        sums[vector] = values.mul_add(heads.spread(weight, at), sums[vector]);
                        if DOTS {
                            folding.add_until(values * own[vector], at, vector + 1 == COUNT);
                        }
                    }
                    if DOTS {
                        let before =
                            if is_first { zero } else { zero.read_scattered(dots.add(start), each.count) };
                        each.write_scattered(dots.add(start), folding.sums().mul_add(kept, before));
                    }
                }
            }
            for (sum, at) in sums.into_iter().zip(lanes) {
                at.store(&mut out[(row - rows.start) * width..], sum);
            }
        }
    }
}
