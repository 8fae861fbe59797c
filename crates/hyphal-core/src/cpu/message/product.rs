//! Matrix products on a tile's rows. They are too small to repay the packing that `gemm` does at each call.

use crate::array::Array;
use crate::cpu::lanes::{Lanes, Lead};
use crate::cpu::narrow_product::{add_products, block};
use crate::cpu::simd::{Real, Vector};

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

/// Runs `$body` for panels of `$count` vectors that together cover `$stride` columns. The sums of `$rows` rows must stay in
/// registers.
macro_rules! for_panels {
    ($stride:expr, |$column:ident, $rows:ident, $count:ident| $body:expr) => {{
        let mut $column = 0;
        macro_rules! panels {
            ($height:literal by $size:literal while $fits:expr) => {
                while $fits && $column + $size * V::LANES <= $stride {
                    const $rows: usize = $height;
                    const $count: usize = $size;
                    $body;
                    $column += $size * V::LANES;
                }
            };
        }
        // A last panel of one vector has too few sums to keep the multipliers busy, so it joins the one before.
        panels!(4 by 4 while V::LANES >= 16 && $stride - $column != 5 * V::LANES);
        panels!(4 by 5 while V::LANES >= 16);
        panels!(6 by 2 while V::LANES == 8 && $stride - $column != 3 * V::LANES);
        panels!(3 by 3 while V::LANES == 8);
        panels!(4 by 2 while V::LANES != 8);
        panels!(4 by 1 while true);
    }};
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
    for_panels!(weight.stride, |column, ROWS, COUNT| for first in (0..x.len()).step_by(ROWS) {
        let (edges, mut sums) = (block::<ROWS>(first, x.len()), [[zero; COUNT]; ROWS]);
        let (x, starts) = (edges.map(|edge| x[edge]), std::array::from_fn(|vector| vector * V::LANES));
        if column == 0 {
            x.into_iter().for_each(|row| lead.ask(row, depth));
        }
        // SAFETY: the caller's promise.
        unsafe {
            for at in 0..depth {
                let weights = weight.start.add(at * weight.stride + column);
                add_products(zero, &mut sums, |row| *x[row].add(at), weights, starts);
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
    for_panels!(right.stride, |column, ROWS, COUNT| for first in (0..rows).step_by(ROWS) {
        let (block, mut sums) = (block::<ROWS>(first, rows), [[zero; COUNT]; ROWS]);
        let starts = std::array::from_fn(|vector| vector * V::LANES);
        if column == 0 {
            let share = first * left.len() / rows..rows.min(first + ROWS) * left.len() / rows;
            left[share].iter().for_each(|&row| lead.ask(row, rows));
        }
        // SAFETY: the caller's promise.
        unsafe {
            for (edge, &left) in left.iter().enumerate() {
                let right = right.start.add(edge * right.stride + column);
                add_products(zero, &mut sums, |row| *left.add(block[row]), right, starts);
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
