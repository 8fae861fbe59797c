//! Matrix products on a tile's rows. They are too small to repay the packing that `gemm` does at each call.

use crate::array::Array;
use crate::cpu::lanes::{Lanes, Lead};
use crate::cpu::simd::{Real, Vector};

/// The rows of a result that are summed side by side.
const ROWS: usize = 4;

/// Rows that are whole vectors long.
#[derive(Clone, Copy)]
pub(super) struct Padded<T> {
    pub start: *const T,
    pub stride: usize,
}

/// A weight matrix, or its transpose, with zeros that make each row `stride` long.
pub(super) fn padded<T: Real>(weight: &Array, transposed: bool, stride: usize) -> Vec<T> {
    let (values, [rows, columns]) = (weight.values::<T>(), [weight.rows(), weight.width()]);
    let mut result = vec![T::ZERO; if transposed { columns } else { rows } * stride];
    for (row, values) in values.chunks(columns).enumerate() {
        for (column, &value) in values.iter().enumerate() {
            result[if transposed { column * stride + row } else { row * stride + column }] = value;
        }
    }
    result
}

/// Runs `$body` for panels of `$count` vectors that together cover `$stride` columns. The sums must stay in registers.
macro_rules! for_panels {
    ($stride:expr, |$column:ident, $count:ident| $body:expr) => {{
        let mut $column = 0;
        // A last panel of one vector has too few sums to keep the multipliers busy, so it joins the one before.
        for_panels!(@of 4 if V::LANES >= 16 && $stride - $column != 5 * V::LANES, $stride, $column, $count, $body);
        for_panels!(@of 5 if V::LANES >= 16, $stride, $column, $count, $body);
        for_panels!(@of 2 if true, $stride, $column, $count, $body);
        for_panels!(@of 1 if true, $stride, $column, $count, $body);
    }};
    (@of $size:literal if $fits:expr, $stride:expr, $column:ident, $count:ident, $body:expr) => {
        while $fits && $column + $size * V::LANES <= $stride {
            const $count: usize = $size;
            $body;
            $column += $size * V::LANES;
        }
    };
}

/// A block's rows from `first` on. Past the last of `count` it repeats that one.
#[inline(always)]
fn block(first: usize, count: usize) -> [usize; ROWS] {
    [first, (first + 1).min(count - 1), (first + 2).min(count - 1), (first + 3).min(count - 1)]
}

/// `sums[r] += factors[r] * row`
/// # Safety
/// `row` has `COUNT` vectors.
#[inline(always)]
unsafe fn add_products<V: Vector, const COUNT: usize>(
    zero: V,
    sums: &mut [[V; COUNT]; ROWS],
    factors: [V::Real; ROWS],
    row: *const V::Real,
) {
    for vector in 0..COUNT {
        // SAFETY: the caller's promise.
        let values = unsafe { zero.read(row.add(vector * V::LANES)) };
        for (sums, factor) in sums.iter_mut().zip(factors) {
            sums[vector] = values.mul_add(zero.splat(factor), sums[vector]);
        }
    }
}

/// `out[e] = x[e] · weight` for each edge.
/// # Safety
/// Each of `x` has `depth` entries and `weight` as many rows; each of `out` is as long as those.
#[inline(always)]
pub(super) unsafe fn multiply<V: Vector>(
    zero: V,
    x: &[*mut V::Real],
    lead: Lead,
    depth: usize,
    weight: Padded<V::Real>,
    out: &[*mut V::Real],
) {
    for_panels!(weight.stride, |column, COUNT| for first in (0..x.len()).step_by(ROWS) {
        let (edges @ [a, b, c, d], mut sums) = (block(first, x.len()), [[zero; COUNT]; ROWS]);
        let (a, b, c, d) = (x[a], x[b], x[c], x[d]);
        if column == 0 {
            [a, b, c, d].into_iter().for_each(|row| lead.ask(row, depth));
        }
        // SAFETY: the caller's promise.
        unsafe {
            for at in 0..depth {
                let factors = [*a.add(at), *b.add(at), *c.add(at), *d.add(at)];
                add_products(zero, &mut sums, factors, weight.start.add(at * weight.stride + column));
            }
            for (sums, edge) in sums.iter().zip(edges) {
                for (vector, sum) in sums.iter().enumerate() {
                    sum.write(out[edge].add(column + vector * V::LANES));
                }
            }
        }
    });
}

/// `out += Σ_e left[e]ᵀ right[e]`
/// # Safety
/// Each of `left` has `rows` entries, `right` has a row for each, and `out` is a matrix of `[rows, width]`.
#[inline(always)]
pub(super) unsafe fn add_outer<V: Vector>(
    zero: V,
    left: &[*mut V::Real],
    lead: Lead,
    right: Padded<V::Real>,
    out: *mut V::Real,
    [rows, width]: [usize; 2],
) {
    for_panels!(right.stride, |column, COUNT| for first in (0..rows).step_by(ROWS) {
        let ([a, b, c, d], mut sums) = (block(first, rows), [[zero; COUNT]; ROWS]);
        if column == 0 {
            let share = first * left.len() / rows..rows.min(first + ROWS) * left.len() / rows;
            left[share].iter().for_each(|&row| lead.ask(row, rows));
        }
        // SAFETY: the caller's promise.
        unsafe {
            for (edge, &left) in left.iter().enumerate() {
                let factors = [*left.add(a), *left.add(b), *left.add(c), *left.add(d)];
                add_products(zero, &mut sums, factors, right.start.add(edge * right.stride + column));
            }
            for (row, sums) in sums.iter().enumerate().filter(|&(row, _)| first + row < rows) {
                for (vector, &sum) in sums.iter().enumerate() {
                    let (start, out) = (column + vector * V::LANES, out.add((first + row) * width));
                    let at = Lanes {
                        full: start + V::LANES <= width,
                        ..Lanes::partial(zero, start, V::LANES.min(width - start))
                    };
                    at.write(out, std::ptr::null_mut(), at.read(out) + sum);
                }
            }
        }
    });
}
