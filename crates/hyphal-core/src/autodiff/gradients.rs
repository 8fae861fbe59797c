//! The backward pass, and what it returns.

use std::collections::BTreeMap;
use std::fmt;
use std::sync::{Arc, PoisonError};

use super::{LOCATING, Node, Origin, Value, check_finite, second_derivative};
use crate::array::{Array, Layout, stacked};
use crate::error::refuse;
use crate::function::Unary;
use crate::{Result, Tensor, cpu};

/// The gradients of a loss, for every parameter and every [tracked](Tensor::tracked) tensor that it depends on.
pub struct Gradients {
    tracked: BTreeMap<u64, Array>,
    named: BTreeMap<String, Array>,
    /// What the parameters' gradients are yet to be multiplied by.
    factor: f64,
}

fn add(total: Option<Array>, addend: Array) -> Result<Array> {
    let Some(total) = total else { return Ok(addend) };
    if let (Layout::SomeRows(first), Layout::SomeRows(second)) = (total.layout(), addend.layout()) {
        let stored = |array: &Array, rows: &[u32]| array.reshaped(&stacked(rows.len(), array.row_shape()));
        let both = cpu::concat(&[&stored(&total, first), &stored(&addend, second)], 0)?;
        return cpu::take_gradient(&both, &[&first[..], second].concat(), total.shape(), true);
    }
    let dense = |array: Array| if array.is_dense() { Ok(array) } else { array.to_dense() };
    cpu::accumulate(dense(total)?, dense(addend)?)
}

impl Gradients {
    /// Walks the tape from `root`, the latest node first, so that each has its whole gradient when its turn comes.
    pub(crate) fn from(root: &Arc<Node>, seed: Array) -> Result<Self> {
        let mut gradients = Self { tracked: BTreeMap::new(), named: BTreeMap::new(), factor: 1.0 };
        let mut waiting = BTreeMap::from([(root.id, (root.clone(), seed))]);
        while let Some((id, (node, gradient))) = waiting.pop_last() {
            let saved = match &node.origin {
                Origin::Tracked => {
                    gradients.tracked.insert(id, gradient);
                    continue;
                }
                Origin::Parameter(name) => {
                    let total = add(gradients.named.remove(name), gradient)?;
                    gradients.named.insert(name.clone(), total);
                    continue;
                }
                Origin::Gradient => return Err(second_derivative()),
                Origin::Step(saved) => saved.lock().unwrap_or_else(PoisonError::into_inner).take(),
            };
            let Some(saved) = saved else {
                refuse!(
                    "backward",
                    "an earlier backward() has used and freed part of this tape; add the losses and call it once"
                );
            };
            let name = saved.step.name();
            let needed: Vec<bool> = node.inputs.iter().map(Option::is_some).collect();
            let gradient = if gradient.is_dense() { gradient } else { gradient.to_dense()? };
            for (input, addend) in node.inputs.iter().zip(saved.backward(gradient, &needed)?) {
                let (Some(input), Some(addend)) = (input, addend) else { continue };
                if LOCATING.get() {
                    check_finite(&format!("the gradient of {name}"), &addend, &[])?;
                }
                let total = add(waiting.remove(&input.id).map(|(_, total)| total), addend)?;
                waiting.insert(input.id, (input.clone(), total));
            }
        }
        Ok(gradients)
    }

    fn tensor(array: Array) -> Tensor {
        Tensor::from_value(Value::leaf(array, Origin::Gradient))
    }

    /// The gradient for a [tracked](Tensor::tracked) tensor or a parameter, if the loss depends on it.
    pub fn of(&self, tensor: &Tensor) -> Option<Tensor> {
        let node = tensor.value().ok()?.node.as_ref()?;
        match &node.origin {
            Origin::Parameter(name) => self.named(name),
            _ => self
                .tracked
                .get(&node.id)
                .map(|array| Self::tensor(array.clone()).with_rows(tensor.row_kind())),
        }
    }

    /// The gradient for the parameter with this name, if the loss depends on it.
    pub fn named(&self, name: &str) -> Option<Tensor> {
        let (array, factor) = self.unscaled(name)?;
        if factor == 1.0 {
            return Some(Self::tensor(array.clone()));
        }
        Some(Self::tensor(array.with_stored(&cpu::unary(Unary::Scale(factor), &array.stored()).ok()?)))
    }

    /// A parameter's gradient, and the factor that the optimiser applies as it reads it.
    pub(crate) fn unscaled(&self, name: &str) -> Option<(&Array, f64)> {
        Some((self.named.get(name)?, self.factor))
    }

    /// The names of the parameters that have a gradient, sorted.
    pub fn names(&self) -> Vec<String> {
        self.named.keys().cloned().collect()
    }

    /// The Euclidean norm of all the parameters' gradients together.
    pub fn norm(&self) -> f64 {
        self.named.values().map(cpu::sum_of_squares).sum::<f64>().sqrt() * self.factor.abs()
    }

    /// Multiplies the parameters' gradients, as clipping does.
    pub fn scale(&mut self, factor: f64) {
        self.factor *= factor;
    }
}

impl fmt::Debug for Gradients {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter
            .debug_struct("Gradients")
            .field("named", &self.named.keys())
            .field("tracked", &self.tracked.len())
            .finish()
    }
}
