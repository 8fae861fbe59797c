//! Checks the operations that move entries or reduce along an axis, and runs them.

use super::products::step;
use super::{Op, Rows, Tensor};
use crate::array::{Array, Shape, entry_count};
use crate::autodiff::{Step, Value};
use crate::error::{ensure, refuse};
use crate::function::Unary;
use crate::{DType, Result, execute};

fn axis_size(operation: &str, x: &Tensor, axis: usize) -> Result<usize> {
    let Some(&size) = x.dims().get(axis) else {
        refuse!(operation, "the shape {:?} has no axis {axis}", x.dims())
    };
    Ok(size)
}

pub(super) fn reshape(x: &Tensor, shape: &[usize]) -> Result<Tensor> {
    ensure!(
        entry_count(shape)? == entry_count(x.dims())?,
        "reshape",
        "the shape {:?} can't become {shape:?}",
        x.dims()
    );
    if shape == x.dims() {
        return Ok(x.clone());
    }
    x.value()?.then(Step::Reshape(shape.into())).map(Tensor::from_value)
}

pub(super) fn transpose(x: &Tensor, first: usize, second: usize) -> Result<Value> {
    axis_size("transpose", x, first.max(second))?;
    if first == second {
        return x.value().cloned();
    }
    x.value()?.then(Step::Transpose(first.min(second), first.max(second)))
}

pub(super) fn narrow(x: &Tensor, axis: usize, start: usize, len: usize) -> Result<Value> {
    let size = axis_size("narrow", x, axis)?;
    ensure!(
        start <= size && len <= size - start,
        "narrow",
        "{len} entries from {start} on don't fit axis {axis} of {:?}",
        x.dims()
    );
    if axis == 0 && x.is_sparse() {
        let index = Array::vector((start as u32..(start + len) as u32).collect());
        return x.value()?.then(Step::Take { index, sparse_gradient: false });
    }
    x.value()?.then(Step::Narrow { axis, start, len })
}

pub(super) fn concat(parts: &[&Tensor], axis: usize) -> Result<Value> {
    axis_size("concat", parts[0], axis)?;
    let first = parts[0].dims();
    for part in parts {
        let shape = part.dims();
        let fits = shape.len() == first.len()
            && (0..first.len()).all(|along| along == axis || shape[along] == first[along]);
        ensure!(fits, "concat", "the shapes {first:?} and {shape:?} differ in more than axis {axis}");
        ensure!(
            part.dtype() == parts[0].dtype(),
            "concat",
            "it can't mix {:?} and {:?}",
            parts[0].dtype(),
            part.dtype()
        );
    }
    step(Step::Concat(axis), parts)
}

/// A vector of indices, from a vector or a single column of them.
pub(super) fn indices(operation: &str, index: &Tensor) -> Result<Array> {
    let is_column = matches!(index.dims(), [_] | [_, 1]);
    ensure!(
        is_column && index.dtype() == DType::U32,
        operation,
        "it needs one u32 for each row, but was given {index:?}"
    );
    Ok(index.value()?.array.to_dense()?.stored())
}

pub(super) fn take(x: &Tensor, index: &Tensor, sparse_gradient: bool) -> Result<Tensor> {
    let (rows, for_edges, index) =
        (axis_size("take", x, 0)?, index.row_kind() == Rows::Edges, indices("take", index)?);
    if let Some(largest) =
        index.values::<u32>().iter().copied().max().filter(|&largest| largest as usize >= rows)
    {
        let position = index.values::<u32>().iter().position(|&row| row == largest).unwrap_or_default();
        refuse!("take", "entry {position} of the index is {largest}, but there are only {rows} rows");
    }
    let table = x.value()?;
    if for_edges
        && !sparse_gradient
        && !x.is_sparse()
        && (1..=execute::largest_lookup(&table.array)).contains(&table.array.stored_len())
    {
        return Ok(Tensor::lookup(table.clone(), index));
    }
    table.then(Step::Take { index, sparse_gradient }).map(Tensor::from_value)
}

/// A sum, mean or maximum, without the axis that it ran along.
pub(super) fn reduce(op: &Op, x: &Tensor, axis: usize) -> Result<Value> {
    let size = axis_size(op.name(), x, axis)?;
    ensure!(
        size > 0 || matches!(op, Op::Sum(_) | Op::SumAll),
        op.name(),
        "there are no entries to take it over"
    );
    let reduced = match op {
        Op::Max(_) => x.value()?.then(Step::Max(axis))?,
        Op::Mean(_) | Op::MeanAll => {
            x.value()?.then(Step::Sum(axis))?.then(Step::Unary(Unary::Scale(1.0 / size as f64)))?
        }
        _ => x.value()?.then(Step::Sum(axis))?,
    };
    let mut shape = Shape::from(x.dims());
    shape.remove(axis);
    reduced.then(Step::Reshape(shape))
}
