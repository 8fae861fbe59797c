//! Sends each operation to the CPU's kernel or, if any operand is on a card, to the card's.

use crate::array::{Array, Csr, Layout, Pattern};
use crate::autodiff::{Chain, ChainOperands};
use crate::cuda::Card;
use crate::error::ensure;
use crate::function::{Binary, Unary};
use crate::graph::Structure;
use crate::message::Pass;
use crate::parameter::Update;
use crate::random::Dropout;
use crate::{DType, Loss, Result, cpu, cuda};

pub(crate) fn card_of<'a>(arrays: impl IntoIterator<Item = &'a Array>) -> Option<Card> {
    arrays.into_iter().find_map(Array::card)
}

/// Declares operations that both executors have under one name, each with the arrays that decide where it runs.
macro_rules! on_either {
    ($(fn $name:ident($($parameter:ident: $type:ty),*) -> $result:ty, by $arrays:expr;)*) => {$(
        pub(crate) fn $name($($parameter: $type),*) -> Result<$result> {
            match card_of($arrays) {
                Some(card) => cuda::$name(card, $($parameter),*),
                None => cpu::$name($($parameter),*),
            }
        }
    )*};
}

on_either! {
    fn unary(function: Unary, x: &Array) -> Array, by [x];
    fn binary(function: Binary, a: &Array, b: &Array, shape: &[usize]) -> Array, by [a, b];
    fn accumulate(total: Array, addend: Array) -> Array, by [&total, &addend];
    fn narrow(x: &Array, axis: usize, start: usize, len: usize) -> Array, by [x];
    fn concat(parts: &[&Array], axis: usize) -> Array, by parts.iter().copied();
    fn transpose(x: &Array, first: usize, second: usize) -> Array, by [x];
    fn take_rows(x: &Array, index: &Array) -> Array, by [x];
    fn sum_rows(csr: &Csr, x: &Array) -> Array, by [x];
    fn drop_entries(x: &Array, pattern: &Pattern, dropout: Dropout) -> Array, by [x];

    fn sum_over(x: &Array, axis: usize) -> Array, by [x];
    fn max_over(x: &Array, axis: usize) -> Array, by [x];
    fn softmax(x: &Array, log: bool) -> Array, by [x];
    fn softmax_gradient(output: &Array, gradient: &Array, log: bool) -> Array, by [output, gradient];
    fn dot(x: &Array, vectors: &Array) -> Array, by [x, vectors];
    fn dot_gradients(x: &Array, vectors: &Array, gradient: &Array) -> [Array; 2], by [x, vectors, gradient];

    fn linear(terms: &[[&Array; 2]], bias: Option<&Array>, shape: &[usize]) -> Array,
        by terms.as_flattened().iter().copied().chain(bias);
    fn linear_gradients(x: &Array, weight: &Array, gradient: &Array, needed: [bool; 3]) -> [Option<Array>; 3],
        by [x, weight, gradient];
    fn matmul(operands: [&Array; 2], transposed: [bool; 2]) -> Array, by operands;

    fn batch_moments(x: &Array, bias: Option<&Array>, running: &[Array; 2]) -> (Array, [Array; 2]),
        by running.iter().chain([x]).chain(bias);
    fn chain(chain: &Chain, operands: &ChainOperands<&Array>) -> Array,
        by operands.clone().into_list().into_iter().chain(chain.moments());
    fn chain_gradients(chain: &Chain, operands: &ChainOperands<&Array>, gradient: Array) -> ChainOperands<Array>,
        by operands.clone().into_list().into_iter().chain(chain.moments()).chain([&gradient]);

    fn cross_entropy(logits: &Array, classes: &Array, weights: Option<&Array>) -> [Array; 2],
        by weights.into_iter().chain([logits]);
    fn cross_entropy_gradient(logits: &Array, classes: &Array, weights: Option<&Array>, share: [&Array; 2]) -> Array,
        by share;
    fn loss(kind: Loss, predictions: &Array, targets: &Array) -> [Array; 2], by [predictions, targets];
    fn loss_gradient(kind: Loss, predictions: &Array, targets: &Array, share: [&Array; 2]) -> Array, by share;

    fn run_pass(graph: &Structure, pass: &Pass, inputs: &[Array]) -> Vec<Array>, by inputs;
    fn edge_softmax(graph: &Structure, scores: &Array) -> Array, by [scores];
    fn edge_softmax_gradient(graph: &Structure, weights: &Array, gradient: &Array) -> Array, by [weights, gradient];

    fn sum_of_squares(arrays: &[&Array]) -> f64, by arrays.iter().copied();
    fn clip(arrays: &[&Array], factor: Option<&Array>, limit: f64) -> Array, by arrays.iter().copied();
    fn update(update: &Update, step: u64, gradient: (&Array, Option<&Array>), state: [&mut Array; 3]) -> (),
        by [&*state[0]];
}

/// `value` everywhere, where `like` is and of its type.
pub(crate) fn full(value: f64, shape: &[usize], like: &Array) -> Result<Array> {
    match like.card() {
        Some(card) => cuda::full(card, value, shape, like.dtype()),
        None => Array::full(value, shape, like.dtype()),
    }
}

/// The rows at `index`, which are in range. A sparse matrix stays sparse.
pub(crate) fn take(x: &Array, index: &Array) -> Result<Array> {
    let Layout::Sparse(sparse) = x.layout() else { return take_rows(x, index) };
    let (csr, index) = (&sparse.pattern.csr, index.values::<u32>());
    let entries: usize = index.iter().map(|&row| csr.row(row as usize).len()).sum();
    ensure!(
        entries <= u32::MAX as usize,
        "take",
        "{entries} sparse entries are more than the limit of {}",
        u32::MAX
    );
    let (mut offsets, mut positions) = (vec![0], Vec::with_capacity(entries));
    for &row in index {
        positions.extend(csr.offsets[row as usize]..csr.offsets[row as usize + 1]);
        offsets.push(positions.len() as u32);
    }
    let columns = positions.iter().map(|&position| csr.columns[position as usize]).collect();
    let values = take_rows(&x.stored(), &Array::vector(positions))?;
    Ok(Array::sparse(Csr { offsets, columns, column_count: csr.column_count }, &values))
}

/// Adds each row of `gradient` to the row of a table that `index` names. With `some_rows`, only
/// those rows are stored.
pub(crate) fn take_gradient(
    gradient: &Array,
    index: &[u32],
    table: &[usize],
    some_rows: bool,
) -> Result<Array> {
    if !some_rows {
        return Ok(sum_rows(&Csr::group(index, table[0]), gradient)?.reshaped(table));
    }
    let mut rows = index.to_vec();
    rows.sort_unstable();
    rows.dedup();
    let slots: Vec<u32> = index.iter().map(|row| rows.partition_point(|other| other < row) as u32).collect();
    Ok(sum_rows(&Csr::group(&slots, rows.len()), gradient)?.laid_out(table, Layout::SomeRows(rows.into())))
}

/// The most entries of a table that a message reads in place, and whose gradient it sums as it goes.
pub(crate) fn largest_lookup(table: &Array) -> usize {
    match (table.card(), table.dtype()) {
        (_, DType::U32) => 0,
        (Some(_), _) => cuda::LARGEST_LOOKUP,
        (None, _) => cpu::LARGEST_LOOKUP,
    }
}
