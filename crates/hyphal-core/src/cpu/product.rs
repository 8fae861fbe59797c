//! Dense matrix products: `gemm` on one thread, under a split of our own that keeps the bits fixed.

use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Instant;

use super::axis::add_rows;
use super::copy::transpose;
use super::elementwise::{accumulate, binary};
use super::narrow_product;
use super::simd::{Real, Vector, dispatch};
use super::sparse_product::sparse_product;
use super::tasks::{Partials, even_runs, run, run_plain, split, summing_task_count, task_count};
use crate::Result;
use crate::array::{Array, Layout, Shape};
use crate::function::Binary;

/// Rows that stay in the second-level cache between the products that use them.
const BLOCK_ROWS: usize = 384;
/// A product is cut into pieces of about this many rows or more, since each reads the whole right side.
const FEWEST_ROWS: usize = 48;

static NANOSECONDS: AtomicU64 = AtomicU64::new(0);

/// The time that this process has spent so far in products with a weight matrix, and their gradients.
pub fn matrix_product_seconds() -> f64 {
    NANOSECONDS.load(Ordering::Relaxed) as f64 * 1e-9
}

fn timed<R>(work: impl FnOnce() -> R) -> R {
    let start = Instant::now();
    let result = work();
    NANOSECONDS.fetch_add(start.elapsed().as_nanos() as u64, Ordering::Relaxed);
    result
}

#[derive(Clone, Copy)]
pub(super) struct Matrix<'a, T> {
    values: &'a [T],
    shape: [usize; 2],
    strides: [usize; 2],
}

impl<'a, T: Real> Matrix<'a, T> {
    /// The `rows` rows of `columns` entries at the start of `values`, `stride` apart.
    fn strided(values: &'a [T], rows: usize, columns: usize, stride: usize) -> Self {
        assert!(columns <= stride && rows * stride <= values.len());
        Self { values, shape: [rows, columns], strides: [stride, 1] }
    }

    pub fn new(values: &'a [T], rows: usize, columns: usize) -> Self {
        Self::strided(values, rows, columns, columns)
    }

    fn rows_of(array: &'a Array, start: usize, count: usize) -> Self {
        Self::new(&array.values()[start * array.last()..], count, array.last())
    }

    fn whole(array: &'a Array) -> Self {
        Self::rows_of(array, 0, array.rows())
    }

    pub fn shape(self) -> [usize; 2] {
        self.shape
    }

    pub fn strides(self) -> [usize; 2] {
        self.strides
    }

    #[inline(always)]
    pub fn entry(self, row: usize, column: usize) -> *const T {
        self.values.as_ptr().wrapping_add(row * self.strides[0] + column * self.strides[1])
    }

    fn transposed_if(mut self, transpose: bool) -> Self {
        if transpose {
            self.shape.reverse();
            self.strides.reverse();
        }
        self
    }

    fn only_rows(self, start: usize, count: usize) -> Self {
        assert!(start + count <= self.shape[0]);
        let values = self.values.get(start * self.strides[0]..).unwrap_or_default();
        Self { values, shape: [count, self.shape[1]], ..self }
    }

    /// Writes `self * right` to rows of `out` that are `stride` apart, or adds it to them.
    pub fn times(self, right: Self, out: &mut [T], stride: usize, add: bool) {
        let ([rows, depth], columns) = (self.shape, right.shape[1]);
        assert!(depth == right.shape[0] && columns <= stride && rows * stride <= out.len());
        let [left_rows, left_columns] = self.strides.map(|stride| stride as isize);
        let [right_rows, right_columns] = right.strides.map(|stride| stride as isize);
        // SAFETY: the assertions here and in `strided` keep all three matrices inside their slices.
        #[rustfmt::skip]
        unsafe {
            gemm::gemm(
                rows, columns, depth,
                out.as_mut_ptr(), 1, stride as isize, add,
                self.values.as_ptr(), left_columns, left_rows,
                right.values.as_ptr(), right_columns, right_rows,
                T::ONE, T::ONE, false, false, false, gemm::Parallelism::None,
            );
        };
    }
}

/// The sum of `x * weight` over the terms, plus a bias, along the last axis.
pub(crate) fn linear(terms: &[[&Array; 2]], bias: Option<&Array>, shape: &[usize]) -> Result<Array> {
    timed(|| {
        let dense: Vec<_> = terms.iter().filter(|[x, _]| x.is_dense()).copied().collect();
        let mut total = None;
        if !dense.is_empty() {
            let mut out = Array::blank(shape, dense[0][1].dtype())?;
            dispatch!(out.dtype(), linear_kernel(&dense, bias, &mut out));
            total = Some(out);
        }
        for [x, weight] in terms {
            if let Layout::Sparse(sparse) = x.layout() {
                let product = sparse_product(&sparse.pattern, x, weight)?;
                total = Some(match (total, bias) {
                    (Some(total), _) => accumulate(total, product)?,
                    (None, Some(bias)) => binary(Binary::Add, &product, bias, shape)?,
                    (None, None) => product,
                });
            }
        }
        Ok(total.expect("there is at least one term"))
    })
}

fn linear_kernel<V: Vector>(zero: V, terms: &[[&Array; 2]], bias: Option<&Array>, out: &mut Array) {
    let (rows, width) = (out.leading_rows(), out.last());
    let work = rows * terms.iter().map(|[_, weight]| weight.stored_len()).sum::<usize>() / 16;
    let runs = even_runs(
        if width == 0 { 0 } else { rows },
        task_count(work).min(rows.div_ceil(BLOCK_ROWS).max(2).next_power_of_two()),
    );
    run_plain(split(out.values_mut::<V::Real>(), width, &runs), |(run, out)| {
        for (start, out) in run.step_by(BLOCK_ROWS).zip(out.chunks_mut(BLOCK_ROWS * width)) {
            if let Some(bias) = bias {
                out.chunks_mut(width).for_each(|row| row.copy_from_slice(bias.values()));
            }
            for (term, [x, weight]) in terms.iter().enumerate() {
                let (x, add) = (Matrix::rows_of(x, start, out.len() / width), term > 0 || bias.is_some());
                match narrow_product::suits::<V>(rows, weight.shape()) {
                    true => narrow_product::times(zero, x, Matrix::whole(weight), out, add),
                    false => x.times(Matrix::whole(weight), out, width, add),
                }
            }
        }
    });
}

/// The gradients of one term of [`linear`] for its input, its weight and the bias, where needed.
pub(crate) fn linear_gradients(
    x: &Array,
    weight: &Array,
    gradient: &Array,
    needed: [bool; 3],
) -> Result<[Option<Array>; 3]> {
    timed(|| match x.layout() {
        Layout::Sparse(sparse) if needed[1] => {
            let [for_x, _, for_bias] =
                linear_gradients_dense(x, weight, gradient, [needed[0], false, needed[2]])?;
            let (pattern, values) = sparse.transposed(x)?;
            Ok([for_x, Some(sparse_product(pattern, values, gradient)?), for_bias])
        }
        _ => linear_gradients_dense(x, weight, gradient, needed),
    })
}

fn linear_gradients_dense(
    x: &Array,
    weight: &Array,
    gradient: &Array,
    needed: [bool; 3],
) -> Result<[Option<Array>; 3]> {
    if needed == [false; 3] {
        return Ok([None, None, None]);
    }
    dispatch!(gradient.dtype(), linear_gradients_kernel(x, weight, gradient, needed))
}

fn linear_gradients_kernel<V: Vector>(
    zero: V,
    x: &Array,
    weight: &Array,
    gradient: &Array,
    needed: [bool; 3],
) -> Result<[Option<Array>; 3]> {
    let (rows, inputs, outputs) = (gradient.leading_rows(), weight.rows(), weight.last());
    let [x_width, weight_len, bias_len] =
        [0, 1, 2].map(|which| [inputs, inputs * outputs, outputs][which] * usize::from(needed[which]));
    let work = rows * if needed[0] || needed[1] { inputs * outputs / 8 } else { outputs };
    let tasks =
        summing_task_count(work, weight_len).min(rows.div_ceil(BLOCK_ROWS).max(2).next_power_of_two());
    let runs = even_runs(rows, tasks);
    let mut for_x = Array::blank(&[rows, x_width], gradient.dtype())?;
    let mut for_weight = Partials::new::<V::Real>(runs.len(), weight_len)?;
    let mut for_bias = Partials::new::<V::Real>(runs.len(), bias_len)?;
    let is_narrow = needed[0] && narrow_product::suits::<V>(rows, weight.shape());
    let transposed = is_narrow.then(|| transpose(weight, 0, 1)).transpose()?;
    let jobs =
        split(for_x.values_mut::<V::Real>(), x_width, &runs).zip(for_weight.each().zip(for_bias.each()));
    run!(zero, jobs, |((run, for_x), (for_weight, for_bias))| {
        for start in run.clone().step_by(BLOCK_ROWS) {
            let count = BLOCK_ROWS.min(run.end - start);
            let block = Matrix::rows_of(gradient, start, count);
            if bias_len > 0 {
                add_rows(zero, &block.values[..count * outputs], for_bias);
            }
            if needed[0] {
                let for_x = &mut for_x[(start - run.start) * inputs..];
                match &transposed {
                    Some(weight) => narrow_product::times(zero, block, Matrix::whole(weight), for_x, false),
                    None => block.times(Matrix::whole(weight).transposed_if(true), for_x, inputs, false),
                }
            }
            if needed[1] {
                Matrix::rows_of(x, start, count).transposed_if(true).times(block, for_weight, outputs, true);
            }
        }
    });
    Ok([
        needed[0].then(|| for_x.reshaped(x.shape())),
        needed[1].then(|| for_weight.total(zero, weight.shape())).transpose()?,
        needed[2].then(|| for_bias.total(zero, &[outputs])).transpose()?,
    ])
}

/// The products of two stacks of matrices with the same leading axes, each transposed or not.
pub(crate) fn matmul(operands: [&Array; 2], transposed: [bool; 2]) -> Result<Array> {
    timed(|| dispatch!(operands[0].dtype(), matmul_kernel(operands, transposed)))
}

fn matmul_kernel<V: Vector>(_: V, operands: [&Array; 2], transposed: [bool; 2]) -> Result<Array> {
    let leading = operands[0].shape().len() - 2;
    let sizes = operands.map(|operand| [operand.shape()[leading], operand.last()]);
    let (rows, columns) = (sizes[0][usize::from(transposed[0])], sizes[1][usize::from(!transposed[1])]);
    let shape: Shape = operands[0].shape()[..leading].iter().copied().chain([rows, columns]).collect();
    let mut out = Array::blank(&shape, operands[0].dtype())?;
    let count = out.stored_len() / (rows * columns).max(1);
    // Runs are of all the matrices' rows, so that a few large products are shared out too.
    let tasks = task_count(operands[0].stored_len() * columns / 16);
    let runs = even_runs(count * rows, tasks.min(count * rows.div_ceil(FEWEST_ROWS)).max(1));
    run_plain(split(out.values_mut::<V::Real>(), columns, &runs), |(mut run, mut out)| {
        while !run.is_empty() {
            let (index, start) = (run.start / rows, run.start % rows);
            let len = run.len().min(rows - start);
            let [left, right] = [0, 1].map(|side| {
                let [rows, columns] = sizes[side];
                Matrix::new(&operands[side].values()[index * rows * columns..], rows, columns)
                    .transposed_if(transposed[side])
            });
            let own = out.split_off_mut(..len * columns).expect("the run covers these rows");
            left.only_rows(start, len).times(right, own, columns, false);
            run.start += len;
        }
    });
    Ok(out)
}
