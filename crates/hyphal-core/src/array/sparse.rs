//! Matrices that store only their non-zero entries, such as bags of words.

use std::sync::{Arc, OnceLock};

use super::{Array, Convert, Csr, Layout, with_element};
use crate::Result;
use crate::cuda::{self, Mirrors};
use crate::error::ensure;

/// Where a sparse matrix has entries. Columns ascend within a row.
pub(crate) struct Pattern {
    pub csr: Csr,
    /// Where each row crosses from one band of columns to the next, for the product's kernel.
    pub band_offsets: OnceLock<Vec<u32>>,
    pub mirrors: Mirrors,
    transposed: OnceLock<(Arc<Pattern>, Vec<u32>)>,
}

impl Pattern {
    pub fn new(csr: Csr) -> Arc<Self> {
        Arc::new(Self {
            csr,
            band_offsets: OnceLock::new(),
            mirrors: Mirrors::default(),
            transposed: OnceLock::new(),
        })
    }
}

/// A pattern, and what is cached for one set of values on it.
pub(crate) struct Sparse {
    pub pattern: Arc<Pattern>,
    transposed_values: OnceLock<Array>,
}

impl Sparse {
    pub fn new(pattern: Arc<Pattern>) -> Arc<Self> {
        Arc::new(Self { pattern, transposed_values: OnceLock::new() })
    }

    /// The pattern and values of the transpose of `matrix`, whose layout this is.
    pub fn transposed(&self, matrix: &Array) -> Result<(&Pattern, &Array)> {
        let (pattern, positions) = self.pattern.transposed.get_or_init(|| {
            let (csr, positions) = self.pattern.csr.transpose();
            (Pattern::new(csr), positions)
        });
        let values = match self.transposed_values.get() {
            Some(values) => values,
            None => {
                let values = crate::cpu::take(&matrix.stored(), positions)?;
                self.transposed_values.get_or_init(|| values)
            }
        };
        Ok((pattern, values))
    }
}

impl Array {
    /// Checks compressed rows that a user gave.
    pub fn checked_sparse(csr: Csr, values: &Array) -> Result<Self> {
        const OPERATION: &str = "sparse";
        let (entries, width) = (csr.columns.len(), csr.column_count);
        ensure!(
            width <= u32::MAX as usize,
            OPERATION,
            "{width} columns are more than the limit of {}",
            u32::MAX
        );
        ensure!(
            values.rows() == entries,
            OPERATION,
            "there are {entries} column indices but {} values",
            values.rows()
        );
        ensure!(
            csr.offsets.first() == Some(&0)
                && csr.offsets.is_sorted()
                && csr.offsets[csr.rows()] as usize == entries,
            OPERATION,
            "the offsets must rise from 0 to the number of entries, {entries}"
        );
        for row in 0..csr.rows() {
            let columns = &csr.columns[csr.row(row)];
            ensure!(
                columns.is_sorted_by(|a, b| a < b),
                OPERATION,
                "the columns of row {row} are not strictly ascending"
            );
            if let Some(&last) = columns.last() {
                ensure!(
                    (last as usize) < width,
                    OPERATION,
                    "row {row} has column {last}, but the width is {width}"
                );
            }
        }
        super::entry_count(&[csr.rows(), width])?;
        Ok(Self::sparse(csr, values))
    }

    pub fn sparse(csr: Csr, values: &Array) -> Self {
        values.laid_out(&[csr.rows(), csr.column_count], Layout::Sparse(Sparse::new(Pattern::new(csr))))
    }

    pub fn to_dense(&self) -> Result<Self> {
        if self.is_dense() {
            return Ok(self.clone());
        }
        if let Some(card) = self.card() {
            return cuda::to_dense(card, self);
        }
        let width = self.width();
        let mut dense = Self::full(0.0, self.shape(), self.dtype())?;
        with_element!(self.dtype(), |T| {
            let (values, dense) = (self.values::<T>(), dense.values_mut::<T>());
            match self.layout() {
                Layout::Sparse(sparse) => {
                    let csr = &sparse.pattern.csr;
                    for (row, position) in csr.entries() {
                        dense[row * width + csr.columns[position] as usize] = values[position];
                    }
                }
                Layout::SomeRows(rows) => {
                    for (&row, values) in rows.iter().zip(values.chunks(width.max(1))) {
                        dense[row as usize * width..][..width].copy_from_slice(values);
                    }
                }
                Layout::Dense => unreachable!("returned above"),
            }
        });
        Ok(dense)
    }

    /// This matrix in whichever layout multiplies faster.
    pub fn compact(&self) -> Result<Self> {
        const DENSEST: f64 = 0.45;
        const NARROWEST: usize = 32;
        if self.card().is_some() {
            return self.fetched()?.compact()?.moved_to(self.card());
        }
        let &[rows, width] = self.shape() else { return self.to_dense() };
        let entries =
            with_element!(self.dtype(), |T| self.values::<T>().iter().filter(|x| x.to_f64() != 0.0).count());
        let pays = width >= NARROWEST && (entries as f64) < DENSEST * (rows * width) as f64;
        if !pays || self.dtype() == super::DType::U32 || entries.max(width) > u32::MAX as usize {
            return self.to_dense();
        }
        if !self.is_dense() {
            return Ok(self.clone());
        }
        with_element!(self.dtype(), |T| {
            let (mut offsets, mut columns, mut values) =
                (vec![0], Vec::with_capacity(entries), Vec::with_capacity(entries));
            for row in self.values::<T>().chunks(width) {
                for (column, &value) in row.iter().enumerate().filter(|(_, x)| x.to_f64() != 0.0) {
                    columns.push(column as u32);
                    values.push(value);
                }
                offsets.push(columns.len() as u32);
            }
            Ok(Self::sparse(Csr { offsets, columns, column_count: width }, &Self::vector(values)))
        })
    }
}
