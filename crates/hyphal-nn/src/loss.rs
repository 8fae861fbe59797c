//! What training minimises.

use hyphal_core::{Activation, DType, Error, Loss, Result, Tensor};
use serde::{Deserialize, Serialize};

/// A loss, averaged over the labelled entries. With none labelled it is 0, and so are its gradients.
///
/// ```
/// # use hyphal_core::Tensor;
/// # use hyphal_nn::loss::Objective;
/// let outputs = Tensor::new(vec![1f32, 2., 3.], &[3, 1])?;
/// let targets = Tensor::new(vec![2f32, f32::NAN, 6.], &[3, 1])?;
/// assert_eq!(Objective::Absolute.of(&outputs, &targets)?.item()?, 2.0);
/// # Ok::<(), hyphal_core::Error>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Objective {
    /// Logits `[N, classes]` against classes `[N]`, where `u32::MAX` is unlabelled. For class weights, see
    /// [`Tensor::cross_entropy`].
    CrossEntropy,
    /// Logits against labels of the same shape: 0, 1, or NaN for missing.
    BinaryCrossEntropy,
    /// Absolute error against numbers of the same shape, where NaN is missing.
    Absolute,
    /// Squared error against numbers of the same shape, where NaN is missing.
    Squared,
}

impl Objective {
    /// The loss of a model's `outputs`, as one number.
    pub fn of(self, outputs: &Tensor, targets: &Tensor) -> Result<Tensor> {
        match self {
            Self::CrossEntropy => outputs.cross_entropy(targets, None),
            Self::BinaryCrossEntropy => outputs.loss(Loss::BinaryCrossEntropy, targets),
            Self::Absolute => outputs.loss(Loss::Absolute, targets),
            Self::Squared => outputs.loss(Loss::Squared, targets),
        }
    }

    /// The weighted mean of a cross-entropy. `weights` has a number for each class; or for each label, what a
    /// 1 weighs where a 0 weighs 1.
    pub fn weighted(self, outputs: &Tensor, targets: &Tensor, weights: &Tensor) -> Result<Tensor> {
        match self {
            Self::CrossEntropy => outputs.cross_entropy(targets, Some(weights)),
            Self::BinaryCrossEntropy => {
                let number = |value| Tensor::full(value, &[], DType::F32);
                let (yes, no) = (targets.equal(&number(1.0)?)?, targets.equal(&number(0.0)?)?);
                let shares = yes.mul(weights)?.add(&no)?;
                let losses = outputs.mul(&no.sub(&yes)?)?.activate(Activation::Softplus)?;
                losses.mul(&shares)?.sum_all()?.div(&shares.sum_all()?.maximum(&number(1e-30)?)?)
            }
            _ => Err(Error::new("loss", "numbers have no classes to weigh")),
        }
    }
}
