//! Operations that compute or move one entry at a time.

use smallvec::{SmallVec, smallvec};

use super::Card;
use super::launch::{Argument, Function, blocks_for, launch};
use super::memory::capacity;
use super::message::Edges;
use crate::array::{Array, Layout, Pattern, Shape, around, stacked};
use crate::function::{Activation, Binary, Unary};
use crate::graph::End;
use crate::random::Dropout;
use crate::{DType, Result};

const COPY: Unary = Unary::Activate(Activation::Identity);

/// An axis's size, and how far a step along it moves in the result and in each operand. Innermost first.
type Axes = SmallVec<[[usize; 4]; 4]>;

/// An array from one of its entries on.
type Tail<'a> = (&'a Array, usize);

/// Writes `function(a, b)` over the axes.
fn map(
    card: Card,
    (function, number): (Function, f64),
    out: Tail,
    operands: [Option<Tail>; 2],
    axes: Axes,
) -> Result<()> {
    let count: usize = axes.iter().map(|axis| axis[0]).product();
    if count == 0 {
        return Ok(());
    }
    let mut merged = Axes::new();
    for axis in axes.into_iter().filter(|axis| axis[0] != 1) {
        match merged.last_mut() {
            Some(inner) if (1..4).all(|side| inner[side] * inner[0] == axis[side]) => inner[0] *= axis[0],
            _ => merged.push(axis),
        }
    }
    if merged.is_empty() {
        merged.push([1; 4]);
    }
    let address = |(array, start): Tail| {
        array
            .address_on(card)
            .map(|address| Argument::Address(address + (start * array.dtype().size()) as u64))
    };
    let [a, b] = operands.map(|operand| operand.map_or(Ok(Argument::Nothing), address));
    let arrays = || operands.iter().flatten().chain([&out]).map(|(array, _)| array);
    // Dividing 32-bit numbers is several times faster.
    let index = if arrays().all(|array| array.stored_len() < 1 << 31) { "Id" } else { "Size" };
    let (dtype, rank) = (arrays().next().map_or(DType::F32, |array| array.dtype()), merged.len());
    let result = if out.0.dtype() == DType::F64 { "double" } else { "float" };
    let words: SmallVec<[u64; 16]> = merged.iter().flatten().map(|&word| word as u64).collect();
    let rows = out.0.rows();
    let blocks = blocks_for((count * capacity(rows) / rows).div_ceil(4), 1);
    launch!(card, dtype, "map<{function}, {rank}, {index}, {result}>", blocks; address(out)?, a?, b?, count, &words[..], number)
}

/// Over all stored entries, in their order.
fn flat(card: Card, function: (Function, f64), out: Array, operands: [Option<&Array>; 2]) -> Result<Array> {
    let operands = operands.map(|operand| operand.map(|array| (array, 0)));
    map(card, function, (&out, 0), operands, smallvec![[out.stored_len(), 1, 1, 1]]).map(|()| out)
}

/// The shape of what an array stores.
fn stored_shape(x: &Array) -> Shape {
    if x.is_dense() { x.shape().into() } else { stacked(x.stored_len(), &[]) }
}

pub(crate) fn full(card: Card, value: f64, shape: &[usize], dtype: DType) -> Result<Array> {
    flat(card, Function::of_one(Unary::Shift(value)), card.blank(shape, dtype)?, [None, None])
}

pub(crate) fn unary(card: Card, function: Unary, x: &Array) -> Result<Array> {
    flat(card, Function::of_one(function), card.blank(x.shape(), x.dtype())?, [Some(x), None])
}

/// The result has memory of its own, even where the type stays.
pub(crate) fn cast(card: Card, x: &Array, dtype: DType) -> Result<Array> {
    let values = flat(card, Function::of_one(COPY), card.blank(&stored_shape(x), dtype)?, [Some(x), None])?;
    Ok(x.with_stored(&values))
}

pub(crate) fn binary(card: Card, function: Binary, a: &Array, b: &Array, shape: &[usize]) -> Result<Array> {
    let out = card.blank(shape, a.dtype())?;
    let axes = broadcast_axes(shape, [a.shape(), b.shape()]);
    map(card, Function::of_two(function), (&out, 0), [Some((a, 0)), Some((b, 0))], axes).map(|()| out)
}

/// `x` repeated to fill a shape.
pub(super) fn repeated(card: Card, x: &Array, shape: &[usize]) -> Result<Array> {
    let (out, axes) = (card.blank(shape, x.dtype())?, broadcast_axes(shape, [x.shape(), &[]]));
    map(card, Function::of_one(COPY), (&out, 0), [Some((x, 0)), None], axes).map(|()| out)
}

fn broadcast_axes(shape: &[usize], [a, b]: [&[usize]; 2]) -> Axes {
    let stride = |own: &[usize], depth: usize| match own.iter().nth_back(depth) {
        Some(1) | None => 0,
        Some(_) => own.iter().rev().take(depth).product(),
    };
    let axis = |(depth, &size)| [size, stride(shape, depth), stride(a, depth), stride(b, depth)];
    shape.iter().rev().enumerate().map(axis).collect()
}

/// `total + addend`, in place if nothing else holds one of them.
pub(crate) fn accumulate(card: Card, mut total: Array, mut addend: Array) -> Result<Array> {
    let out = match (total.is_writable(), addend.is_writable()) {
        (true, _) if total.card().is_some() => total.clone(),
        (_, true) if addend.card().is_some() => addend.clone(),
        _ => card.blank(total.shape(), total.dtype())?,
    };
    flat(card, Function::of_two(Binary::Add), out, [Some(&total), Some(&addend)])
}

fn copy_over(card: Card, out: Tail, x: Tail, axes: &[[usize; 3]]) -> Result<()> {
    let axes = axes.iter().map(|&[size, to, from]| [size, to, from, 0]).collect();
    map(card, Function::of_one(COPY), out, [Some(x), None], axes)
}

pub(crate) fn narrow(card: Card, x: &Array, axis: usize, start: usize, len: usize) -> Result<Array> {
    let ([outer, size, inner], mut shape) = (around(x.shape(), axis), Shape::from(x.shape()));
    shape[axis] = len;
    let out = card.blank(&shape, x.dtype())?;
    let axes = [[len * inner, 1, 1], [outer, len * inner, size * inner]];
    copy_over(card, (&out, 0), (x, start * inner), &axes).map(|()| out)
}

pub(crate) fn concat(card: Card, parts: &[&Array], axis: usize) -> Result<Array> {
    let mut shape = Shape::from(parts[0].shape());
    shape[axis] = parts.iter().map(|part| part.shape()[axis]).sum();
    let (out, [outer, size, inner]) = (card.blank(&shape, parts[0].dtype())?, around(&shape, axis));
    let mut start = 0;
    for part in parts {
        let len = part.shape()[axis] * inner;
        copy_over(card, (&out, start), (part, 0), &[[len, 1, 1], [outer, size * inner, len]])?;
        start += len;
    }
    Ok(out)
}

pub(crate) fn transpose(card: Card, x: &Array, first: usize, second: usize) -> Result<Array> {
    let mut shape = Shape::from(x.shape());
    let mut strides: Shape = (0..shape.len()).map(|axis| around(&shape, axis)[2]).collect();
    shape.swap(first, second);
    strides.swap(first, second);
    let out = card.blank(&shape, x.dtype())?;
    let axis = |axis: usize| [shape[axis], around(&shape, axis)[2], strides[axis]];
    let axes: Vec<_> = (0..shape.len()).rev().map(axis).collect();
    copy_over(card, (&out, 0), (x, 0), &axes).map(|()| out)
}

fn move_rows(card: Card, out: Array, x: &Array, index: Argument, rows: usize, puts: bool) -> Result<Array> {
    let width = out.width();
    if width > 0 {
        launch!(card, x.dtype(), "move_rows<{width}, {puts}>", blocks_for(rows, width); &out, x, index, rows)?;
    }
    Ok(out)
}

/// The rows of a dense array.
pub(crate) fn take_rows(card: Card, x: &Array, index: &Array) -> Result<Array> {
    let out = card.blank(&stacked(index.rows(), x.row_shape()), x.dtype())?;
    move_rows(card, out, x, index.into(), index.rows(), false)
}

fn sparse_entries(
    card: Card,
    out: Array,
    x: &Array,
    pattern: &Pattern,
    dropout: Option<Dropout>,
) -> Result<Array> {
    let pieces = Edges::of_pattern(card, pattern, End::Destination)?.grouping;
    launch!(
        card, x.dtype(), "sparse_entries<16>", blocks_for(pieces.count(), 16);
        &out, x, pieces.starts(), pieces.rows(), &pieces.columns, pieces.count(), x.width(), dropout,
    )?;
    Ok(out)
}

pub(crate) fn to_dense(card: Card, x: &Array) -> Result<Array> {
    let zeros = || full(card, 0.0, x.shape(), x.dtype());
    match x.layout() {
        Layout::Dense => Ok(x.clone()),
        Layout::Sparse(sparse) => sparse_entries(card, zeros()?, x, &sparse.pattern, None),
        Layout::SomeRows(rows) => {
            move_rows(card, zeros()?, x, (&card.upload(rows)?).into(), rows.len(), true)
        }
    }
}

pub(crate) fn drop_entries(card: Card, x: &Array, pattern: &Pattern, dropout: Dropout) -> Result<Array> {
    let out = card.blank(&stored_shape(x), x.dtype())?;
    Ok(x.with_stored(&sparse_entries(card, out, x, pattern, Some(dropout))?))
}
