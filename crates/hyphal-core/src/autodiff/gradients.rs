//! The backward pass, and what it returns.

use std::collections::btree_map::{BTreeMap, Entry};
use std::fmt;
use std::sync::{Arc, PoisonError};

use super::{LOCATING, Node, Origin, Value, check_finite, second_derivative};
use crate::array::{Array, Layout, stacked};
use crate::error::{ensure, refuse};
use crate::function::Binary;
use crate::{Result, Tensor, execute};

/// The gradients of a loss, for every parameter and every [tracked](Tensor::tracked) tensor that it depends on.
pub struct Gradients {
    tracked: BTreeMap<u64, Array>,
    named: BTreeMap<String, Array>,
    /// What the parameters' gradients are yet to be multiplied by.
    factor: Option<Array>,
}

fn add(total: Option<Array>, addend: Array) -> Result<Array> {
    let Some(total) = total else { return Ok(addend) };
    if let (Layout::SomeRows(first), Layout::SomeRows(second)) = (total.layout(), addend.layout()) {
        let stored = |array: &Array, rows: &[u32]| array.reshaped(&stacked(rows.len(), array.row_shape()));
        let both = execute::concat(&[&stored(&total, first), &stored(&addend, second)], 0)?;
        return execute::take_gradient(&both, &[&first[..], second].concat(), total.shape(), true);
    }
    let dense = |array: Array| if array.is_dense() { Ok(array) } else { array.to_dense() };
    execute::accumulate(dense(total)?, dense(addend)?)
}

impl Gradients {
    /// Walks the tape from `root`, the latest node first, so that each has its whole gradient when its turn comes.
    pub(crate) fn from(root: &Arc<Node>, seed: Array) -> Result<Self> {
        let mut gradients = Self { tracked: BTreeMap::new(), named: BTreeMap::new(), factor: None };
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
            let so_far = |input: usize| match waiting.entry(node.inputs[input].as_ref()?.id) {
                Entry::Occupied(total) if total.get().1.is_dense() => Some(total.remove().1),
                _ => None,
            };
            for (input, addend) in node.inputs.iter().zip(saved.backward(gradient, &needed, so_far)?) {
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

    /// Gradients for the parameters with these names that were found some other way, such as by adding up those of
    /// several processes.
    pub fn from_named(gradients: impl IntoIterator<Item = (String, Tensor)>) -> Result<Self> {
        let named = gradients.into_iter().map(|(name, tensor)| Ok((name, tensor.dense_value()?.array)));
        Ok(Self { tracked: BTreeMap::new(), named: named.collect::<Result<_>>()?, factor: None })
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
        let Some(factor) = factor else { return Some(Self::tensor(array.clone())) };
        let (values, factor) = (array.stored(), factor.cast(array.dtype()).ok()?);
        Some(Self::tensor(
            array.with_stored(&execute::binary(Binary::Mul, &values, &factor, values.shape()).ok()?),
        ))
    }

    /// A parameter's gradient, and the factor that the optimiser applies as it reads it.
    pub(crate) fn unscaled(&self, name: &str) -> Option<(&Array, Option<&Array>)> {
        Some((self.named.get(name)?, self.factor.as_ref()))
    }

    /// The names of the parameters that have a gradient, sorted.
    pub fn names(&self) -> Vec<String> {
        self.named.keys().cloned().collect()
    }

    /// Adds another loss's gradients for the parameters, so that several batches make one step. Neither may have
    /// been clipped.
    pub fn add(&mut self, other: Self) -> Result<()> {
        ensure!(
            self.factor.is_none() && other.factor.is_none(),
            "add",
            "clip gradients after adding them, not before"
        );
        for (name, addend) in other.named {
            let total = self.named.remove(&name);
            let fits = total
                .as_ref()
                .is_none_or(|total| (total.shape(), total.dtype()) == (addend.shape(), addend.dtype()));
            ensure!(fits, "add", "the gradients of `{name}` have two shapes");
            self.named.insert(name, add(total, addend)?);
        }
        Ok(())
    }

    /// The Euclidean norm of all the parameters' gradients together.
    pub fn norm(&self) -> Result<f64> {
        let factor =
            self.factor.as_ref().map(Array::fetched).transpose()?.map_or(1.0, |factor| factor.number(0));
        Ok(execute::sum_of_squares(&self.named.values().collect::<Vec<_>>())?.sqrt() * factor)
    }

    /// Scales the parameters' gradients down to this norm, if theirs is above it.
    ///
    /// A norm that is not finite is an error, so an infinite limit only checks them. A card is not waited
    /// for: it takes no further step, and the error comes when a value is next read from it.
    pub fn clip(&mut self, limit: f64) -> Result<()> {
        ensure!(limit > 0.0, "clip", "the norm to clip at must be above 0, not {limit}");
        self.factor =
            Some(execute::clip(&self.named.values().collect::<Vec<_>>(), self.factor.as_ref(), limit)?);
        Ok(())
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
