//! Reductions and softmax along one axis.

use super::Card;
use super::driver::THREADS;
use super::entries::binary;
use super::launch::{MOST_BLOCKS, MOST_SUMMING_BLOCKS, blocks_for, launch, team_for};
use super::memory::capacity;
use crate::Result;
use crate::array::{Array, around, collapsed};
use crate::function::Binary;

/// How the blocks of a launch share a matrix: `Columns` in `prelude.cu`.
pub(super) struct Columns {
    /// The columns that a block takes.
    pub x: usize,
    pub tiles: usize,
    /// The blocks that share the rows of a tile.
    pub splits: usize,
}

impl Columns {
    fn new(rows: usize, width: usize, rows_per_thread: usize, most_blocks: usize) -> Self {
        let x = if rows < 8 && width >= THREADS { THREADS } else { team_for(width) };
        let tiles = width.div_ceil(x).max(1);
        let splits = capacity(rows).div_ceil(THREADS / x * rows_per_thread).min(most_blocks / tiles).max(1);
        Self { x, tiles, splits }
    }

    pub fn for_writing(rows: usize, width: usize) -> Self {
        Self::new(rows, width, 4, MOST_BLOCKS)
    }

    pub fn for_summing(rows: usize, width: usize) -> Self {
        Self::new(rows, width, 16, 2 * MOST_SUMMING_BLOCKS)
    }

    pub fn blocks(&self) -> usize {
        self.tiles * self.splits
    }
}

/// Reduces `[outer, len, inner]` along the middle. Each `run` of entries may have a factor.
pub(super) fn reduce(
    card: Card,
    combine: &str,
    (x, factors): (&Array, Option<(&Array, usize)>),
    [outer, len, inner]: [usize; 3],
    shape: &[usize],
) -> Result<Array> {
    let (outputs, dtype) = (outer * inner, x.dtype());
    let columns @ Columns { x: across, tiles, splits } = Columns::for_summing(len, capacity(outer) * inner);
    let out = if splits == 1 { card.blank(shape, dtype) } else { card.blank(&[splits, outputs], dtype) }?;
    let (factors, run) = (factors.map(|(factors, _)| factors), factors.map_or(1, |(_, run)| run));
    launch!(card, dtype, "reduce<{across}, {combine}, {run}>", columns.blocks(); &out, x, factors, outputs, len, inner, tiles)?;
    if splits == 1 { Ok(out) } else { reduce(card, combine, (&out, None), [1, splits, outputs], shape) }
}

pub(crate) fn sum_over(card: Card, x: &Array, axis: usize) -> Result<Array> {
    reduce(card, "Sum", (x, None), around(x.shape(), axis), &collapsed(x.shape(), axis))
}

pub(crate) fn max_over(card: Card, x: &Array, axis: usize) -> Result<Array> {
    reduce(card, "Max", (x, None), around(x.shape(), axis), &collapsed(x.shape(), axis))
}

/// The rows along the last axis, their width, and the team for one.
fn along_last(x: &Array) -> [usize; 3] {
    [x.stored_len() / x.last().max(1), x.last(), team_for(x.last())]
}

pub(crate) fn softmax(card: Card, x: &Array, log: bool) -> Result<Array> {
    let (out, [rows, width, team]) = (card.blank(x.shape(), x.dtype())?, along_last(x));
    launch!(card, x.dtype(), "softmax<{team}, {log}>", blocks_for(rows, team); &out, x, rows, width)
        .map(|()| out)
}

pub(crate) fn softmax_gradient(card: Card, output: &Array, gradient: &Array, log: bool) -> Result<Array> {
    let (out, [rows, width, team]) = (card.blank(output.shape(), output.dtype())?, along_last(output));
    launch!(card, out.dtype(), "softmax_gradient<{team}, {log}>", blocks_for(rows, team); &out, output, gradient, rows, width)?;
    Ok(out)
}

pub(crate) fn dot(card: Card, x: &Array, vectors: &Array) -> Result<Array> {
    let out = card.blank(&collapsed(x.shape(), x.shape().len() - 1), x.dtype())?;
    let ([runs, channels, team], heads) = (along_last(x), out.width());
    let blocks = blocks_for(x.rows(), heads * team);
    launch!(card, x.dtype(), "dot<{heads}, {channels}, {team}>", blocks; &out, x, vectors, runs).map(|()| out)
}

pub(crate) fn dot_gradients(card: Card, x: &Array, vectors: &Array, gradient: &Array) -> Result<[Array; 2]> {
    Ok([
        binary(card, Binary::Mul, gradient, vectors, x.shape())?,
        reduce(card, "Sum", (x, Some((gradient, x.last()))), [1, x.rows(), x.width()], vectors.shape())?,
    ])
}
