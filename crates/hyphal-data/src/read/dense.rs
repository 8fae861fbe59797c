//! Features from a dense array, without ever holding the zeros of a bag of words.

use std::io::Read;

use hyphal_core::Tensor;

use super::array::Array;
use crate::error::{ensure, error};
use crate::features::MAX_WIDTH;
use crate::{Features, Result};

/// The zeros are left out while at most one value in this many is anything else.
const SPARSE_ONE_IN: usize = 4;

pub(super) fn features(mut array: Array<&mut dyn Read>) -> Result<Features> {
    let &[rows, width] = array.shape() else {
        return Err(error!("expected a row for each node, not the shape {:?}", array.shape()));
    };
    ensure!((1..=MAX_WIDTH).contains(&width), "features need 1 to {MAX_WIDTH} columns, not {width}");
    if array.is_column_major() {
        let values = array.into_vec(|value| value as f32)?;
        return Features::numbers(Tensor::new(values, &[rows, width])?.compact()?);
    }
    let mut matrix =
        Filling { rows, width, seen: 0, offsets: vec![0], columns: vec![], values: vec![], dense: false };
    let mut outcome = Ok(());
    array.numbers(|run| {
        if outcome.is_ok() {
            outcome = matrix.extend(run);
        }
    })?;
    outcome?;
    let tensor = if matrix.dense {
        Tensor::new(matrix.values, &[rows, width])?
    } else {
        Tensor::sparse(matrix.offsets, matrix.columns, matrix.values, width)?
    };
    Features::numbers(tensor.compact()?)
}

/// A matrix that is filled row by row. It starts as sparse rows, and turns dense once they stop saving memory.
struct Filling {
    rows: usize,
    width: usize,
    /// How many values have been given, until the matrix turns dense.
    seen: usize,
    offsets: Vec<u32>,
    columns: Vec<u32>,
    values: Vec<f32>,
    dense: bool,
}

impl Filling {
    fn extend(&mut self, run: &[f64]) -> Result<()> {
        let values = run.iter().map(|&value| value as f32);
        if self.dense {
            self.values.extend(values);
            return Ok(());
        }
        let mut column = self.seen % self.width;
        for value in values {
            if value != 0.0 {
                self.columns.push(column as u32);
                self.values.push(value);
            }
            column += 1;
            if column == self.width {
                self.offsets.push(self.values.len() as u32);
                column = 0;
            }
        }
        self.seen += run.len();
        // The second bound keeps the next run's offsets within 32 bits.
        if self.values.len() > (self.seen / SPARSE_ONE_IN).min(i32::MAX as usize) {
            self.turn_dense()?;
        }
        Ok(())
    }

    fn turn_dense(&mut self) -> Result<()> {
        let (count, mut dense) = (self.rows * self.width, Vec::new());
        dense.try_reserve_exact(count).map_err(|_| error!("{count} values do not fit in memory"))?;
        dense.resize(self.seen, 0.0);
        self.offsets.push(self.values.len() as u32);
        for (row, ends) in self.offsets.windows(2).enumerate() {
            for at in ends[0] as usize..ends[1] as usize {
                dense[row * self.width + self.columns[at] as usize] = self.values[at];
            }
        }
        (self.offsets, self.columns, self.values, self.dense) = (Vec::new(), Vec::new(), dense, true);
        Ok(())
    }
}
