//! Sums of weighted rows: a sparse matrix times a dense one, which most layers come down to.

use std::ops::Range;

use super::lanes::{Lanes, prefetch};
use super::simd::{Vector, dispatch};
use super::tasks::{run, split, task_count};
use crate::Result;
use crate::array::{Array, Csr, stacked};

/// The vectors that one sweep over a row's entries keeps in registers.
pub(super) const PANEL_VECTORS: usize = 8;

/// Row `r` of the result is the sum of `weights[p] * x[columns[p]]` over the row's positions `p`.
pub(super) fn weighted_sum(csr: &Csr, weights: Option<&Array>, x: &Array) -> Result<Array> {
    assert!(
        csr.column_count <= x.rows()
            && weights.is_none_or(|weights| weights.stored_len() == csr.columns.len())
    );
    let mut out = Array::blank(&stacked(csr.rows(), x.row_shape()), x.dtype())?;
    if out.stored_len() > 0 {
        dispatch!(x.dtype(), kernel(csr, weights, x, &mut out));
    }
    Ok(out)
}

fn kernel<V: Vector>(zero: V, csr: &Csr, weights: Option<&Array>, x: &Array, out: &mut Array) {
    const CACHED_BYTES: usize = 1 << 20;
    let (width, x) = (x.width(), x.values::<V::Real>());
    let weights = weights.map(Array::values::<V::Real>);
    let runs = csr.balanced(task_count((csr.columns.len() + csr.rows()) * width.max(8) / 4));
    let lookahead =
        (size_of_val(x) > CACHED_BYTES).then(|| (4096 / size_of::<V::Real>() / width).clamp(2, 16));
    run!(zero, split(out.values_mut(), width, &runs), |(rows, out)| {
        let sweep = Sweep { columns: &csr.columns, weights, x: x.as_ptr(), stride: width, lookahead };
        let (out, offsets) = (out.as_mut_ptr_range(), &csr.offsets[rows.start..=rows.end]);
        let rows = offsets.iter().zip(&offsets[1..]).map(|(&start, &end)| start as usize..end as usize);
        let panel = PANEL_VECTORS * V::LANES;
        // SAFETY: every column is a row of `x`, and `out` has `width` entries for each of the rows.
        unsafe {
            if width <= panel {
                sweep.rows::<V, false>(zero, rows, width, out.start, width, out.end);
            } else {
                for (row, entries) in rows.enumerate() {
                    for column in (0..width).step_by(panel) {
                        let sweep = Sweep { x: sweep.x.add(column), ..sweep };
                        let to = out.start.add(row * width + column);
                        sweep.rows::<V, false>(
                            zero,
                            [entries.clone()].into_iter(),
                            panel.min(width - column),
                            to,
                            width,
                            out.end,
                        );
                    }
                }
            }
        }
    });
}

/// A sparse matrix's entries, and the dense rows that they pick.
#[derive(Clone, Copy)]
pub(super) struct Sweep<'a, T> {
    pub columns: &'a [u32],
    pub weights: Option<&'a [T]>,
    /// Where row 0 would be.
    pub x: *const T,
    pub stride: usize,
    /// How many entries ahead to ask for rows that are not in cache.
    pub lookahead: Option<usize>,
}

impl<T: Copy> Sweep<'_, T> {
    /// Writes, or with `ADD` adds, one row of `width` sums for each range of entries.
    /// # Safety
    /// `width` is at most a panel; `x` has that many values in each row that a column names; `out`
    /// has them for each range, and anything after a row and before `limit` may be overwritten.
    #[inline(always)]
    pub unsafe fn rows<V: Vector<Real = T>, const ADD: bool>(
        self,
        zero: V,
        rows: impl Iterator<Item = Range<usize>>,
        width: usize,
        out: *mut T,
        out_stride: usize,
        limit: *mut T,
    ) {
        macro_rules! by_vectors {
            ($($count:literal)*) => {
                match width.div_ceil(V::LANES) {
                    $($count => for (row, entries) in rows.enumerate() {
                        // SAFETY: the caller's promise.
                        unsafe { self.row::<V, $count, ADD>(zero, entries, width, out.add(row * out_stride), limit) }
                    })*
                    _ => unreachable!("at most a panel"),
                }
            };
        }
        by_vectors!(1 2 3 4 5 6 7 8);
    }

    #[inline(always)]
    unsafe fn row<V: Vector<Real = T>, const COUNT: usize, const ADD: bool>(
        self,
        zero: V,
        entries: Range<usize>,
        width: usize,
        out: *mut T,
        limit: *mut T,
    ) {
        let last = Lanes::partial(zero, (COUNT - 1) * V::LANES, width - (COUNT - 1) * V::LANES);
        let lanes =
            |vector: usize| if vector + 1 < COUNT { Lanes::full(zero, vector * V::LANES) } else { last };
        let mut sums = [zero; COUNT];
        // SAFETY: the caller's promise.
        unsafe {
            if ADD {
                for (vector, sum) in sums.iter_mut().enumerate() {
                    *sum = lanes(vector).read(out);
                }
            }
            for position in entries {
                if let Some(&ahead) =
                    self.lookahead.and_then(|distance| self.columns.get(position + distance))
                {
                    prefetch(self.x.wrapping_add(ahead as usize * self.stride), COUNT * V::LANES);
                }
                let row = self.x.wrapping_add(*self.columns.get_unchecked(position) as usize * self.stride);
                let weight = match self.weights {
                    Some(weights) => zero.splat(*weights.get_unchecked(position)),
                    None => zero.constant(1.0),
                };
                for (vector, sum) in sums.iter_mut().enumerate() {
                    *sum = lanes(vector).read(row).mul_add(weight, *sum);
                }
            }
            for (vector, &sum) in sums.iter().enumerate() {
                let at = lanes(vector);
                Lanes { full: at.count == V::LANES, ..at }.write(out, limit, sum);
            }
        }
    }
}
