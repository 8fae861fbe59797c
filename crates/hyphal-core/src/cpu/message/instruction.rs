//! The loops that run one instruction over one tile.
//!
//! Every function here is unsafe on the same terms: each slot's pointers lead to rows of its width
//! for all of the tile's edges, and whatever follows a target's row and is before its limit may be
//! overwritten.

use super::compile::{Action, Base, CURVES, Factor, Inline, Instruction, Plan, SlotId};
use super::product::{self, Padded};
use crate::cpu::heads::Heads;
use crate::cpu::lanes::{Lanes, Lead, for_lanes};
use crate::cpu::math::{self, specialize};
use crate::cpu::simd::Vector;
use crate::function::{Activation, Binary, Unary};
use crate::message::Combine;

/// The edges of a tile that go into one row of an output.
pub(super) struct Segment {
    pub row: u32,
    pub start: u32,
    pub end: u32,
    /// Whether the row holds a result for earlier edges.
    pub continues: bool,
}

pub(super) struct Machine<'a, V: Vector> {
    pub zero: V,
    pub plan: &'a Plan,
    /// For each slot, a tile's worth of pointers to rows.
    pub table: &'a [*mut V::Real],
    pub limits: &'a [*mut V::Real],
    pub leads: &'a [Lead],
    /// One for each edge of the tile.
    pub ids: &'a [u32],
}

/// What an instruction needs that is the same for every tile.
pub(super) struct Prepared<V: Vector> {
    /// If it spreads or folds narrow heads.
    pub narrow: Option<Heads<V>>,
    /// If it is a matrix product, as [`product::padded`] gives it.
    pub weight: Vec<V::Real>,
}

const RELU: Unary = Unary::Activate(Activation::Relu);

const ROW: u8 = 0;
const LEAKY_SUM: u8 = 1;
const LEAKY_GATE: u8 = 2;
const MATCH: u8 = 3;
const ONE: u8 = 4;
const HEADS: u8 = 5;

/// An [`Inline`] whose form the compiler knows.
struct Reader<'a, V: Vector, const BASE: u8, const FACTOR: u8> {
    rows: [&'a [*mut V::Real]; 4],
    slope: V,
    /// That of the first of the rows.
    lead: Lead,
    /// The columns that share one of a `HEADS` factor's numbers.
    run: usize,
}

impl<V: Vector, const BASE: u8, const FACTOR: u8> Reader<'_, V, BASE, FACTOR> {
    #[inline(always)]
    unsafe fn edge(&self, edge: usize) -> [*mut V::Real; 4] {
        let [a, b, c, factor] = self.rows;
        // SAFETY: the module's terms.
        unsafe {
            [
                *a.get_unchecked(edge),
                *b.get_unchecked(edge),
                *c.get_unchecked(edge),
                *factor.get_unchecked(edge),
            ]
        }
    }

    /// The base and the factor.
    #[inline(always)]
    unsafe fn read(&self, rows: [*mut V::Real; 4], at: Lanes<V>, head: usize) -> (V, V) {
        // SAFETY: the module's terms.
        unsafe {
            let mut base = at.read(rows[0]);
            if BASE == MATCH {
                base = at.read(rows[2]).select(base.equal(at.read(rows[1])), at.zero.constant(0.0));
            } else if BASE != ROW {
                let sum = base + at.read(rows[1]);
                let passed = if BASE == LEAKY_GATE { at.read(rows[2]) } else { sum };
                base = passed.select(at.zero.less(sum), passed * self.slope);
            }
            let factor = match FACTOR {
                ONE => at.zero.constant(1.0),
                ROW => at.read(rows[3]),
                _ => at.zero.splat(*rows[3].add(head)),
            };
            (base, factor)
        }
    }

    #[inline(always)]
    unsafe fn add_to(&self, sum: V, rows: [*mut V::Real; 4], at: Lanes<V>, head: usize) -> V {
        // SAFETY: the module's terms.
        let (base, factor) = unsafe { self.read(rows, at, head) };
        if FACTOR == ONE { sum + base } else { base.mul_add(factor, sum) }
    }

    #[inline(always)]
    unsafe fn store(&self, zero: V, width: usize, out: &[*mut V::Real], limit: *mut V::Real) {
        let heads = width / self.run;
        for (edge, &out) in out.iter().enumerate() {
            // SAFETY: the module's terms.
            unsafe {
                let rows = self.edge(edge);
                for head in 0..heads {
                    for_lanes!(zero, self.run, |at| {
                        let at = at.shifted(head * self.run);
                        let (base, factor) = self.read(rows, at, head);
                        at.write(out, limit, if FACTOR == ONE { base } else { base * factor });
                    });
                }
            }
        }
    }

    #[inline(always)]
    unsafe fn curve<const WHICH: usize>(
        &self,
        zero: V,
        width: usize,
        out: &[*mut V::Real],
        limit: *mut V::Real,
    ) {
        for (edge, &out) in out.iter().enumerate() {
            // SAFETY: the module's terms.
            unsafe {
                let rows = self.edge(edge);
                self.lead.ask(rows[0], width);
                for_lanes!(zero, width, |at| {
                    let (base, factor) = self.read(rows, at, 0);
                    at.write(
                        out,
                        limit,
                        math::unary(CURVES[WHICH], if FACTOR == ONE { base } else { base * factor }),
                    );
                });
            }
        }
    }

    #[inline(always)]
    unsafe fn fold(&self, zero: V, width: usize, heads: usize, out: &[*mut V::Real]) {
        let run = width / heads;
        for (edge, &out) in out.iter().enumerate() {
            // SAFETY: the module's terms.
            unsafe {
                let rows = self.edge(edge);
                for head in 0..heads {
                    let mut sum = zero;
                    for_lanes!(zero, run, |at| sum = self.add_to(sum, rows, at.shifted(head * run), 0));
                    *out.add(head) = sum.sum();
                }
            }
        }
    }

    #[inline(always)]
    unsafe fn fold_narrow(&self, heads: &Heads<V>, width: usize, out: &[*mut V::Real], limit: *mut V::Real) {
        let zero = heads.each.zero.constant(0.0);
        for (edge, &out) in out.iter().enumerate() {
            // SAFETY: the module's terms.
            unsafe {
                let (rows, mut folding) = (self.edge(edge), heads.folding());
                for_lanes!(zero, width, |at| {
                    let (base, factor) = self.read(rows, at, 0);
                    folding.add(if FACTOR == ONE { base } else { base * factor }, at);
                });
                heads.each.write(out, limit, folding.sums());
            }
        }
    }

    /// The last, partial vector comes first, since it may spill into the next row.
    #[inline(always)]
    unsafe fn sum(&self, zero: V, width: usize, into: Collection<V>) {
        let whole = width / V::LANES;
        let mut done = 0;
        // SAFETY: the module's terms.
        unsafe {
            if whole * V::LANES < width {
                self.sum_vectors([Lanes::partial(zero, whole * V::LANES, width % V::LANES)], width, into);
            }
            macro_rules! in_blocks_of {
                ($($count:literal)*) => {$(
                    while whole - done >= $count {
                        let mut lanes = [Lanes::full(zero, 0); $count];
                        for (vector, at) in lanes.iter_mut().enumerate() {
                            at.column = (done + vector) * V::LANES;
                        }
                        self.sum_vectors(lanes, width, into);
                        done += $count;
                    }
                )*};
            }
            in_blocks_of!(8 4 3 1);
        }
    }

    #[inline(always)]
    unsafe fn sum_vectors<const COUNT: usize>(
        &self,
        lanes: [Lanes<V>; COUNT],
        width: usize,
        into: Collection<V>,
    ) {
        let mut heads = [0; COUNT];
        if FACTOR == HEADS {
            for (head, at) in heads.iter_mut().zip(lanes) {
                *head = (at.column as u32 / self.run as u32) as usize;
            }
        }
        for segment in into.segments {
            // SAFETY: the module's terms.
            unsafe {
                let out = into.start.add(segment.row as usize * width);
                let mut sums = [lanes[0].zero; COUNT];
                if segment.continues {
                    for vector in 0..COUNT {
                        sums[vector] = lanes[vector].read(out);
                    }
                }
                for edge in segment.start..segment.end {
                    let rows = self.edge(edge as usize);
                    for vector in 0..COUNT {
                        sums[vector] = self.add_to(sums[vector], rows, lanes[vector], heads[vector]);
                    }
                }
                for vector in 0..COUNT {
                    lanes[vector].write(out, into.limit, sums[vector]);
                }
            }
        }
    }
}

/// The rows of an output that a tile goes into.
#[derive(Clone, Copy)]
struct Collection<'a, V: Vector> {
    segments: &'a [Segment],
    start: *mut V::Real,
    limit: *mut V::Real,
}

/// Evaluates `$body` with the [`Reader`] for an inline row, compiled for each of the listed forms.
macro_rules! with_reader {
    ($machine:expr, $inline:expr, $width:expr, $bases:tt, [$($factor:pat => $FACTOR:ident),*], |$reader:ident| $body:expr) => {
        match $inline.factor {
            $($factor => with_reader!(@base $machine, $inline, $width, $bases, $FACTOR, |$reader| $body),)*
            #[allow(unreachable_patterns)]
            _ => unreachable!("the compiler makes no other factor here"),
        }
    };
    (@base $machine:expr, $inline:expr, $width:expr, [$($base:pat => $BASE:ident),*], $FACTOR:ident, |$reader:ident| $body:expr) => {
        match $inline.base {
            $($base => $machine.zero.vectorize_apart(#[inline(always)] || {
                let $reader = $machine.reader::<$BASE, $FACTOR>($inline, $width);
                $body
            }),)*
            #[allow(unreachable_patterns)]
            _ => unreachable!("the compiler makes no other base here"),
        }
    };
}

macro_rules! with_any_reader {
    ($machine:expr, $inline:expr, $width:expr, |$reader:ident| $body:expr) => {
        with_reader!(
            $machine, $inline, $width,
            [Base::Row(_) => ROW, Base::LeakySum(..) => LEAKY_SUM, Base::LeakyGate(..) => LEAKY_GATE],
            [Factor::One => ONE, Factor::Row(_) => ROW, Factor::Heads(_) => HEADS],
            |$reader| $body
        )
    };
}

impl<V: Vector> Machine<'_, V> {
    #[inline(always)]
    fn rows(&self, slot: SlotId) -> &[*mut V::Real] {
        &self.table[slot * self.plan.tile..][..self.ids.len()]
    }

    #[inline(always)]
    fn reader<const BASE: u8, const FACTOR: u8>(
        &self,
        inline: Inline,
        width: usize,
    ) -> Reader<'_, V, BASE, FACTOR> {
        let [a, b, c, factor] = inline.slots();
        let slope =
            if let Base::LeakySum(_, slope) | Base::LeakyGate(_, slope) = inline.base { slope } else { 1.0 };
        let run = if FACTOR == HEADS { width / self.plan.slots[factor].width } else { width };
        Reader {
            rows: [self.rows(a), self.rows(b), self.rows(c), self.rows(factor)],
            slope: self.zero.constant(slope),
            lead: self.leads[a],
            run,
        }
    }

    /// Runs an instruction whose target is a slot.
    #[inline(always)]
    pub unsafe fn compute(
        &self,
        &Instruction { action, width, target }: &Instruction,
        prepared: &Prepared<V>,
    ) {
        let narrow = prepared.narrow.as_ref();
        let (zero, out, limit, slot) =
            (self.zero.constant(0.0), self.rows(target), self.limits[target], &self.plan.slots[target]);
        // SAFETY: the module's terms.
        unsafe {
            match action {
                Action::Store(inline) => with_any_reader!(self, inline, width, |reader| reader.store(
                    zero.constant(0.0),
                    width,
                    out,
                    limit
                )),
                Action::Fold(inline) => with_reader!(
                    self, inline, width,
                    [Base::Row(_) => ROW, Base::LeakySum(..) => LEAKY_SUM],
                    [Factor::One => ONE, Factor::Row(_) => ROW],
                    |reader| match narrow {
                        Some(heads) => reader.fold_narrow(heads, width, out, limit),
                        None => reader.fold(zero.constant(0.0), width, slot.width, out),
                    }
                ),
                Action::Curve(function, inline) => with_reader!(
                    self, inline, width,
                    [Base::Row(_) => ROW, Base::LeakySum(..) => LEAKY_SUM],
                    [Factor::One => ONE, Factor::Row(_) => ROW],
                    |reader| match CURVES.iter().position(|&curve| curve == function) {
                        Some(0) => reader.curve::<0>(zero.constant(0.0), width, out, limit),
                        Some(1) => reader.curve::<1>(zero.constant(0.0), width, out, limit),
                        _ => reader.curve::<2>(zero.constant(0.0), width, out, limit),
                    }
                ),
                Action::Unary(function, x) => {
                    specialize!(function in [RELU, Unary::Scale(-1.0)] => for (&out, &x) in out.iter().zip(self.rows(x)) {
                        for_lanes!(zero, width, |at| at.write(out, limit, math::unary(function, at.read(x))));
                    })
                }
                Action::Binary(function, a, b) => {
                    let operands = self.rows(a).iter().zip(self.rows(b));
                    specialize!(function in [Binary::Sub, Binary::Div, Binary::Equal, Binary::Slope(RELU), Binary::SigmoidSlope, Binary::TanhSlope] => for (&out, (&a, &b)) in out.iter().zip(operands) {
                        for_lanes!(zero, width, |at| at.write(out, limit, math::binary(function, at.read(a), at.read(b))));
                    })
                }
                Action::Spread(x) if let Some(narrow) = narrow => {
                    for (&out, &x) in out.iter().zip(self.rows(x)) {
                        let numbers = narrow.each.read(x);
                        for_lanes!(zero, slot.width, |at| at.write(out, limit, narrow.spread(numbers, at)));
                    }
                }
                Action::Spread(x) => {
                    let run = slot.width / width;
                    for (&out, &x) in out.iter().zip(self.rows(x)) {
                        for head in 0..width {
                            for_lanes!(zero, run, |at| at.write(
                                out.add(head * run),
                                limit,
                                zero.splat(*x.add(head))
                            ));
                        }
                    }
                }
                Action::Dropout(dropout, x) => {
                    let (threshold, scale) = (dropout.threshold(), zero.constant(dropout.scale()));
                    for ((&out, &x), &id) in out.iter().zip(self.rows(x)).zip(self.ids) {
                        let key = dropout.row_key(id);
                        for_lanes!(zero, width, |at| at.write(
                            out,
                            limit,
                            at.read(x) * zero.select(zero.dropped(key, at.column, threshold), scale)
                        ));
                    }
                }
                Action::Matmul { x, .. } => zero.vectorize_apart(
                    #[inline(always)]
                    || {
                        let weight = Padded { start: prepared.weight.as_ptr(), stride: slot.stride };
                        product::multiply(zero.constant(0.0), self.rows(x), self.leads[x], width, weight, out)
                    },
                ),
                Action::Sum(_) | Action::SumMatches(_) | Action::Combine(..) | Action::Outer(..) => {
                    unreachable!("these are collected")
                }
            }
        }
    }

    /// Runs an instruction whose target is the output at `start`.
    #[inline(always)]
    pub unsafe fn collect(
        &self,
        &Instruction { action, width, .. }: &Instruction,
        segments: &[Segment],
        start: *mut V::Real,
        limit: *mut V::Real,
    ) {
        let zero = self.zero.constant(0.0);
        // SAFETY: the module's terms.
        unsafe {
            match action {
                Action::SumMatches(slots) => zero.vectorize_apart(
                    #[inline(always)]
                    || {
                        let reader = self.reader::<MATCH, ONE>(
                            Inline { base: Base::LeakyGate(slots, 1.0), factor: Factor::One },
                            width,
                        );
                        reader.sum(zero.constant(0.0), width, Collection { segments, start, limit })
                    },
                ),
                Action::Sum(inline) => with_any_reader!(self, inline, width, |reader| reader.sum(
                    zero.constant(0.0),
                    width,
                    Collection { segments, start, limit }
                )),
                Action::Combine(combine, x) => {
                    specialize!(combine in [Combine::Max, Combine::Min] => for segment in segments {
                        let (out, rows) = (start.add(segment.row as usize * width), &self.rows(x)[segment.start as usize..segment.end as usize]);
                        for_lanes!(zero, width, |at| {
                            let mut result = match (combine, rows.first()) {
                                _ if segment.continues => at.read(out),
                                (Combine::Product, _) => zero.constant(1.0),
                                (_, Some(&first)) => at.read(first),
                                (_, None) => zero,
                            };
                            for &row in rows {
                                result = match combine {
                                    Combine::Sum => unreachable!("sums have an action of their own"),
                                    Combine::Min => result.min(at.read(row)),
                                    Combine::Max => result.max(at.read(row)),
                                    Combine::Product => result * at.read(row),
                                };
                            }
                            at.write(out, limit, result);
                        });
                    })
                }
                Action::Outer(left, right) => zero.vectorize_apart(
                    #[inline(always)]
                    || {
                        let (slots, tile) = (&self.plan.slots, self.plan.tile);
                        let right = Padded { start: self.table[right * tile], stride: slots[right].stride };
                        product::add_outer(
                            zero.constant(0.0),
                            self.rows(left),
                            self.leads[left],
                            right,
                            start,
                            [slots[left].width, width],
                        )
                    },
                ),
                _ => unreachable!("these are computed"),
            }
        }
    }
}
