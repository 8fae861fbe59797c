//! Standardised targets, for quantities that a freshly made network is far from.

use std::ops::RangeInclusive;

use hyphal_core::{Result, Tensor};
use hyphal_data::TargetKind;

use super::{Answers, Task};
use crate::metric::{mean, standard_deviation};

/// Targets this near to standard are learnt as they are, which keeps the loss in the user's units.
const NEAR_MEANS: RangeInclusive<f64> = -1.0..=1.0;
const NEAR_DEVIATIONS: RangeInclusive<f64> = 0.25..=4.0;

/// The map between the user's units and those that the model learns in.
#[derive(Clone, Debug)]
pub(crate) struct Scaling(Option<Moments>);

#[derive(Clone, Debug)]
struct Moments {
    means: Tensor,
    deviations: Tensor,
}

impl Scaling {
    pub(crate) fn fit(task: &Task, training: &Answers) -> Result<Self> {
        if task.targets().kind() != TargetKind::Numbers {
            return Ok(Self(None));
        }
        let (mut means, mut deviations) = (Vec::new(), Vec::new());
        for column in training.columns()? {
            means.push(mean(column.iter().copied()).unwrap_or(0.0));
            deviations.push(
                standard_deviation(&column).filter(|&spread| (spread as f32).is_normal()).unwrap_or(1.0),
            );
        }
        let near =
            |values: &[f64], range: RangeInclusive<f64>| values.iter().all(|value| range.contains(value));
        if near(&means, NEAR_MEANS) && near(&deviations, NEAR_DEVIATIONS) {
            return Ok(Self(None));
        }
        let row =
            |values: &[f64]| Tensor::new(values.iter().map(|&value| value as f32).collect(), &[values.len()]);
        Ok(Self(Some(Moments { means: row(&means)?, deviations: row(&deviations)? })))
    }

    pub(crate) fn standardise(&self, targets: &Tensor) -> Result<Tensor> {
        match &self.0 {
            Some(Moments { means, deviations }) => targets.sub(means)?.div(deviations),
            None => Ok(targets.clone()),
        }
    }

    pub(crate) fn restore(&self, outputs: &Tensor) -> Result<Tensor> {
        match &self.0 {
            Some(Moments { means, deviations }) => outputs.mul(deviations)?.add(means),
            None => Ok(outputs.clone()),
        }
    }
}
