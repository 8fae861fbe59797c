//! Products with a narrow right side, read where it lies. With AVX2 they don't repay the packing that `gemm` does.

use super::product::Matrix;
use super::simd::Vector;

/// Past this many columns `gemm` is as fast. Fewer rows stay with it too, since the gradient here transposes the weight first.
const WIDEST: usize = 112;

/// Whether [`times`] is the faster for so many rows times a weight of this shape, or its transpose.
pub(super) fn suits<V: Vector>(rows: usize, weight: &[usize]) -> bool {
    V::LANES == 8 && rows >= WIDEST && weight.iter().all(|size| (V::LANES + 1..=WIDEST).contains(size))
}

/// Writes `left * right` to the rows of `out`, or adds it to them.
pub(super) fn times<V: Vector>(
    zero: V,
    left: Matrix<V::Real>,
    right: Matrix<V::Real>,
    out: &mut [V::Real],
    add: bool,
) {
    let ([rows, depth], columns) = (left.shape(), right.shape()[1]);
    assert!(depth == right.shape()[0] && right.strides()[1] == 1);
    assert!(columns > V::LANES && rows * columns <= out.len());
    let (mut column, last) = (0, columns - V::LANES);
    while column < columns {
        // The last vector ends with the row, and may overlap the one before. So both are in one panel.
        let (next, is_three) = (last.min(column + V::LANES), (columns - column).div_ceil(V::LANES) == 3);
        // SAFETY: the assertions above, and no vector begins after `last`.
        unsafe {
            match is_three {
                true => return panel::<V, 3, 3>(zero, left, right, out, [column, next, last], add),
                false => panel::<V, 6, 2>(zero, left, right, out, [column, next], add),
            }
        }
        column += 2 * V::LANES;
    }
}

/// The vectors of the product that begin at the columns `starts`. The sums of `ROWS` rows stay in registers.
/// # Safety
/// What [`times`] asserts, and no vector passes the last column.
unsafe fn panel<V: Vector, const ROWS: usize, const COUNT: usize>(
    zero: V,
    left: Matrix<V::Real>,
    right: Matrix<V::Real>,
    out: &mut [V::Real],
    starts: [usize; COUNT],
    add: bool,
) {
    let out = out.as_mut_ptr();
    zero.vectorize_apart(
        #[inline(always)]
        move || {
            let (zero, [rows, depth], columns) = (zero.constant(0.0), left.shape(), right.shape()[1]);
            for first in (0..rows).step_by(ROWS) {
                let (block, mut sums) = (block::<ROWS>(first, rows), [[zero; COUNT]; ROWS]);
                // SAFETY: the caller's promise.
                unsafe {
                    for at in 0..depth {
                        add_products(
                            zero,
                            &mut sums,
                            |row| *left.entry(block[row], at),
                            right.entry(at, 0),
                            starts,
                        );
                    }
                    for (row, sums) in sums.iter_mut().enumerate() {
                        if first + row < rows {
                            let out = out.add((first + row) * columns);
                            if add {
                                for vector in 0..COUNT {
                                    sums[vector] = sums[vector] + zero.read(out.add(starts[vector]));
                                }
                            }
                            for vector in 0..COUNT {
                                sums[vector].write(out.add(starts[vector]));
                            }
                        }
                    }
                }
            }
        },
    )
}

/// A block's rows from `first` on. Past the last of `count` it repeats that one.
#[inline(always)]
pub(super) fn block<const ROWS: usize>(first: usize, count: usize) -> [usize; ROWS] {
    std::array::from_fn(|row| (first + row).min(count - 1))
}

/// `sums[r] += factor(r) * row`, for the vectors of `row` that begin at `starts`.
/// # Safety
/// `row` has those vectors.
#[inline(always)]
pub(super) unsafe fn add_products<V: Vector, const ROWS: usize, const COUNT: usize>(
    zero: V,
    sums: &mut [[V; COUNT]; ROWS],
    factor: impl Fn(usize) -> V::Real,
    row: *const V::Real,
    starts: [usize; COUNT],
) {
    let mut vectors = [zero; COUNT];
    for vector in 0..COUNT {
        // SAFETY: the caller's promise.
        vectors[vector] = unsafe { zero.read(row.add(starts[vector])) };
    }
    for (row, sums) in sums.iter_mut().enumerate() {
        let factor = zero.splat(factor(row));
        for vector in 0..COUNT {
            sums[vector] = vectors[vector].mul_add(factor, sums[vector]);
        }
    }
}
