//! A trained model.

use hyphal_core::{Input, Layer, Parameters, Program, Result, Scope, Tensor};

use super::Run;
use crate::task::Scaling;

/// A model with the weights of its best epoch, and how it did.
pub struct Fit<'m> {
    pub(super) model: &'m dyn Layer,
    pub(super) scaling: Scaling,
    pub(super) parameters: Parameters,
    pub(super) run: Run,
    pub(super) timing: Timing,
}

impl Fit<'_> {
    /// The scores.
    pub fn run(&self) -> &Run {
        &self.run
    }

    /// The weights of the best epoch.
    pub fn parameters(&self) -> &Parameters {
        &self.parameters
    }

    /// A row for each node or graph: logits for classes and labels, and quantities in the targets' own units.
    pub fn predict(&self, input: &Input) -> Result<Tensor> {
        self.forward(&self.parameters.evaluation(), input)
    }

    /// [`predict`](Self::predict) as a program, to [`save`](crate::store::save) beside the parameters.
    pub fn record(&self, input: &Input) -> Result<Program> {
        let predict = |scope: &Scope, input: &Input| self.forward(scope, input);
        Program::record(&predict, &self.parameters.evaluation(), input)
    }

    fn forward(&self, scope: &Scope, input: &Input) -> Result<Tensor> {
        self.scaling.restore(&self.model.forward(scope, input)?)
    }
}

/// Wall time in the training epochs, batching included and evaluation not.
#[derive(Default)]
pub(super) struct Timing {
    pub(super) epoch_seconds: Vec<f64>,
    pub(super) product_seconds: f64,
}

impl Timing {
    pub(super) fn extend(&mut self, other: Timing) {
        self.epoch_seconds.extend(other.epoch_seconds);
        self.product_seconds += other.product_seconds;
    }

    pub(super) fn median_epoch(&mut self) -> f64 {
        self.epoch_seconds.sort_by(f64::total_cmp);
        let (seconds, count) = (&self.epoch_seconds, self.epoch_seconds.len());
        (seconds[(count - 1) / 2] + seconds[count / 2]) / 2.0
    }

    pub(super) fn product_share(&self) -> f64 {
        self.product_seconds / self.epoch_seconds.iter().sum::<f64>()
    }
}
