//! One optimiser step on one parameter, which optimisers are built from.

use std::fmt;

use super::Parameters;
use crate::array::Array;
use crate::error::{ensure, refuse};
use crate::{Gradients, Result, Tensor, execute};

#[derive(Clone, Copy, Debug)]
pub(crate) enum Rule {
    Adam { beta1: f64, beta2: f64, epsilon: f64 },
    Sgd { momentum: f64 },
}

impl Rule {
    /// What Adam divides its two moments by, since they start from zero. `step` counts from one.
    pub fn corrections(self, step: u64) -> [f64; 2] {
        match self {
            Self::Adam { beta1, beta2, .. } => [beta1, beta2].map(|beta| 1.0 - beta.powf(step as f64)),
            Self::Sgd { .. } => [1.0; 2],
        }
    }
}

/// How a gradient changes a parameter. The formulas are PyTorch's.
#[derive(Clone, Copy, Debug)]
#[must_use]
pub struct Update {
    pub(crate) rule: Rule,
    pub(crate) rate: f64,
    pub(crate) weight_decay: f64,
    pub(crate) decoupled_decay: f64,
}

impl Update {
    fn new(rule: Rule, rate: f64) -> Self {
        Self { rule, rate, weight_decay: 0.0, decoupled_decay: 0.0 }
    }

    /// A step of Adam.
    pub fn adam(rate: f64, beta1: f64, beta2: f64, epsilon: f64) -> Self {
        Self::new(Rule::Adam { beta1, beta2, epsilon }, rate)
    }

    /// A step of gradient descent with momentum.
    pub fn sgd(rate: f64, momentum: f64) -> Self {
        Self::new(Rule::Sgd { momentum }, rate)
    }

    /// Adds this multiple of the parameter to its gradient.
    pub fn weight_decay(self, weight_decay: f64) -> Self {
        Self { weight_decay, ..self }
    }

    /// Shrinks the parameter by this times the rate, as AdamW does.
    pub fn decoupled_decay(self, decoupled_decay: f64) -> Self {
        Self { decoupled_decay, ..self }
    }

    fn is_usable(&self) -> bool {
        let (shares, epsilon) = match self.rule {
            Rule::Adam { beta1, beta2, epsilon } => ([beta1, beta2], epsilon),
            Rule::Sgd { momentum } => ([momentum; 2], 1.0),
        };
        let sizes = [self.rate, self.weight_decay, self.decoupled_decay, epsilon];
        epsilon > 0.0
            && shares.iter().all(|share| (0.0..1.0).contains(share))
            && sizes.iter().all(|size| (0.0..f64::INFINITY).contains(size))
    }
}

/// What an optimiser remembers about one parameter.
#[derive(Clone, Default)]
pub struct Moments {
    arrays: Option<[Array; 2]>,
    steps: u64,
}

impl Moments {
    /// What [`Self::state`] gave, to carry on from.
    pub fn restored(steps: u64, [first, second]: [Tensor; 2]) -> Result<Self> {
        let alike = (first.shape(), first.dtype()) == (second.shape(), second.dtype());
        ensure!(alike, "moments", "the two must have one shape and one type");
        Ok(Self {
            arrays: Some([first.value()?.array.to_dense()?, second.value()?.array.to_dense()?]),
            steps,
        })
    }

    /// The steps taken and the two moments, unless there has been no step.
    pub fn state(&self) -> Option<(u64, [Tensor; 2])> {
        self.arrays.clone().map(|arrays| (self.steps, arrays.map(Tensor::constant)))
    }
}

impl fmt::Debug for Moments {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_struct("Moments").field("steps", &self.steps).finish_non_exhaustive()
    }
}

impl Parameters {
    /// Takes one step on the parameter `name`. One that has no gradient is left as it is.
    pub fn update(
        &self,
        name: &str,
        gradients: &Gradients,
        update: &Update,
        moments: &mut Moments,
    ) -> Result<()> {
        ensure!(update.is_usable(), "update", "a setting is out of range in {update:?}");
        let Some((gradient, factor)) = gradients.unscaled(name) else { return Ok(()) };
        let card = self.device.0;
        let (gradient, factor) =
            (gradient.moved_to(card)?, factor.map(|factor| factor.moved_to(card)).transpose()?);
        let zeros = || execute::full(0.0, gradient.shape(), &gradient);
        let [first, second] = match &mut moments.arrays {
            Some(arrays) => arrays,
            absent => absent.insert([zeros()?, zeros()?]),
        };
        let mut arrays = self.arrays();
        let Some(values) = arrays.get_mut(name) else { refuse!("update", "there is no parameter `{name}`") };
        let fits = |array: &Array| (array.shape(), array.dtype()) == (gradient.shape(), gradient.dtype());
        ensure!(
            fits(values) && fits(first),
            "update",
            "the gradient or the moments for `{name}` belong to another model"
        );
        let mut state = [values, first, second];
        for array in &mut state {
            if array.card() != card {
                **array = array.moved_to(card)?;
            }
            array.make_writable()?;
        }
        moments.steps += 1;
        execute::update(update, moments.steps, (&gradient, factor.as_ref()), state)
    }
}
