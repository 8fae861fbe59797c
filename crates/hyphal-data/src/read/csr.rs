//! SciPy's compressed sparse rows, checked.

use hyphal_core::Tensor;

use crate::error::{ensure, error};
use crate::features::{MAX_WIDTH, SparseRows};
use crate::{Features, Result};

/// A sparse matrix whose indices are in range and whose values are finite. As in SciPy, a row's columns may be in
/// any order, and repeated ones add up.
pub(super) struct Csr {
    offsets: Vec<u32>,
    columns: Vec<u32>,
    values: Vec<f32>,
    width: usize,
}

impl Csr {
    /// From SciPy's `shape`, `indptr`, `indices` and `data`.
    pub(super) fn new(shape: &[u32], offsets: Vec<u32>, columns: Vec<u32>, values: Vec<f32>) -> Result<Self> {
        let &[rows, width] = shape else { return Err(error!("the shape has {} sizes, not 2", shape.len())) };
        let (rows, width, entries) = (rows as usize, width as usize, columns.len());
        ensure!(
            offsets.len() == rows + 1,
            "the shape claims {rows} rows, but indptr has {} entries",
            offsets.len()
        );
        ensure!(values.len() == entries, "there are {entries} indices but {} values", values.len());
        ensure!(
            offsets[0] == 0 && offsets.is_sorted() && offsets[rows] as usize == entries,
            "indptr does not rise from 0 to the number of indices, {entries}"
        );
        let row_of = |at: usize| offsets.partition_point(|&offset| offset as usize <= at) - 1;
        if let Some(at) = columns.iter().position(|&column| column as usize >= width) {
            return Err(error!(
                "row {} has index {}, but there are only {width} columns",
                row_of(at),
                columns[at]
            ));
        }
        if let Some(at) = values.iter().position(|value| !value.is_finite()) {
            return Err(error!("the value at row {}, column {} is NaN or infinite", row_of(at), columns[at]));
        }
        Ok(Self { offsets, columns, values, width })
    }

    pub(super) fn rows(&self) -> usize {
        self.offsets.len() - 1
    }

    pub(super) fn width(&self) -> usize {
        self.width
    }

    pub(super) fn values(&self) -> &[f32] {
        &self.values
    }

    fn span(&self, row: usize) -> std::ops::Range<usize> {
        self.offsets[row] as usize..self.offsets[row + 1] as usize
    }

    /// A row's `(column, value)` entries as they are stored.
    pub(super) fn row(&self, row: usize) -> impl Iterator<Item = (u32, f32)> + Clone {
        self.span(row).map(|at| (self.columns[at], self.values[at]))
    }

    /// Adds a row to `features`, with its columns in order and once each.
    pub(super) fn copy_row(&self, row: usize, features: &mut SparseRows) -> Result<()> {
        let mut entries = Vec::new();
        self.ordered_row(row, &mut entries);
        features.push(entries)
    }

    fn ordered_row(&self, row: usize, entries: &mut Vec<(u32, f32)>) {
        entries.clear();
        entries.extend(self.row(row));
        entries.sort_by_key(|&(column, _)| column);
        entries.dedup_by(|repeat, first| {
            let same = repeat.0 == first.0;
            if same {
                first.1 += repeat.1;
            }
            same
        });
    }

    /// The matrix as features, which take over its arrays.
    pub(super) fn into_features(mut self) -> Result<Features> {
        ensure!(
            self.width <= MAX_WIDTH,
            "the shape claims {} columns, and the limit is {MAX_WIDTH}",
            self.width
        );
        self.put_in_order();
        Features::numbers(Tensor::sparse(self.offsets, self.columns, self.values, self.width)?.compact()?)
    }

    /// Sorts and merges every row in place. Rows only shrink, so none overwrites the next.
    fn put_in_order(&mut self) {
        let (mut entries, mut kept) = (Vec::new(), 0);
        for row in 0..self.rows() {
            self.ordered_row(row, &mut entries);
            self.offsets[row] = kept as u32;
            for &entry in &entries {
                (self.columns[kept], self.values[kept]) = entry;
                kept += 1;
            }
        }
        let rows = self.rows();
        self.offsets[rows] = kept as u32;
        self.columns.truncate(kept);
        self.values.truncate(kept);
    }
}
