//! Row normalisation.

use hyphal_core::Tensor;

use crate::error::ensure;
use crate::{Features, Result};

pub(super) fn normalized(features: &Features) -> Result<Features> {
    ensure!(features.cardinalities().is_none(), "the node features are categories, not numbers");
    let features = features.tensor();
    let normalized = if let Some((offsets, columns, values)) = features.sparse_parts() {
        let mut values = values.to_vec();
        offsets.windows(2).for_each(|row| normalize(&mut values[row[0] as usize..row[1] as usize]));
        Tensor::sparse(offsets.to_vec(), columns.to_vec(), values, features.width())?
    } else {
        let mut values = features.to_vec::<f32>()?;
        values.chunks_mut(features.width()).for_each(normalize);
        Tensor::new(values, features.shape())?
    };
    Features::numbers(normalized)
}

fn normalize(row: &mut [f32]) {
    let sum: f64 = row.iter().map(|&value| f64::from(value.abs())).sum();
    if sum > 0.0 {
        row.iter_mut().for_each(|value| *value = (f64::from(*value) / sum) as f32);
    }
}
