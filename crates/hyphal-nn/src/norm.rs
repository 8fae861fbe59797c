use std::str::FromStr;

use hyphal_core::{Error, Input, Layer, Result, Scope, Tensor};
use serde::{Deserialize, Serialize};

use crate::registry::choose;

/// A normalisation with a learned scale and shift: `y = (x − mean) / √(variance + 10⁻⁵) · weight + bias`.
///
/// Shapes: `[N, F]` to `[N, F]`.
///
/// ```
/// # use hyphal_core::{Parameters, Tensor};
/// # use hyphal_nn::Norm;
/// let x = Tensor::new(vec![10f32, 30.], &[1, 2])?;
/// let y = Norm::Layer.apply(&Parameters::new(0).evaluation(), &x)?.to_vec::<f32>()?;
/// assert!((y[0] + 1.0).abs() < 1e-4 && (y[1] - 1.0).abs() < 1e-4);
/// # Ok::<(), hyphal_core::Error>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Norm {
    /// Leaves the input as it is.
    None,
    /// Over the rows of each column, by running statistics in evaluation (Ioffe and Szegedy, 2015).
    Batch,
    /// Over each row (Ba, Kiros and Hinton, 2016). This is PyTorch Geometric's `LayerNorm(mode="node")`.
    Layer,
}

impl Norm {
    /// Normalises `x`.
    pub fn apply(self, scope: &Scope, x: &Tensor) -> Result<Tensor> {
        match self {
            Self::None => Ok(x.clone()),
            Self::Batch => x.batch_norm(scope),
            Self::Layer => x.layer_norm(scope),
        }
    }
}

impl Layer for Norm {
    fn forward(&self, scope: &Scope, input: &Input) -> Result<Tensor> {
        self.apply(scope, &input.destinations()?)
    }
}

impl FromStr for Norm {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self> {
        choose("norm", name, [("none", Self::None), ("batch", Self::Batch), ("layer", Self::Layer)])
    }
}
