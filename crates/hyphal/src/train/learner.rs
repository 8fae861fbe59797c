//! One model's training step and forward pass, with the checks that keep NaN out of both.

use std::sync::Arc;

use hyphal_core::{
    Device, Error, Gradients, Layer, Parameters, Peers, Random, Result, Scope, Tensor, locate_non_finite,
};
use hyphal_data::{Augmentation, LinkGraph};
use hyphal_nn::loss::Objective;

use super::source::Batch;
use crate::scale::{ByHops, OnSamples, Ranks};
use crate::task::{Pairing, Scaling, Task};

pub(super) struct Learner<'a> {
    pub(super) model: &'a dyn Layer,
    pub(super) task: &'a Task,
    pub(super) objective: Objective,
    pub(super) class_weights: Option<Tensor>,
    pub(super) scaling: Scaling,
    pub(super) pairing: Option<Pairing>,
    pub(super) augmentation: Augmentation,
    /// Has a stream for each step's augmentation.
    pub(super) random: Random,
    /// Unless held-out rows are scored from a pass over whole graphs.
    pub(super) by_hops: Option<ByHops>,
    /// If held-out nodes are scored from samples.
    pub(super) on_samples: Option<OnSamples>,
    pub(super) ranks: Ranks,
    /// Whether batch norms take the moments of all the ranks' rows. A sample may lack a type, and skip its norm.
    pub(super) shares_moments: bool,
}

/// The sum of an epoch's losses, each times its batch's rows.
#[derive(Default)]
pub(super) struct Losses {
    read: f64,
    /// What is still on a card.
    queued: Option<Tensor>,
    rows: f64,
}

impl Losses {
    /// The mean, unless that would wait for a card.
    pub(super) fn known_mean(&self) -> Option<f64> {
        self.queued.is_none().then(|| self.read / self.rows.max(1.0))
    }

    /// Over all the ranks.
    pub(super) fn mean(&self, ranks: &Ranks) -> Result<f64> {
        let mut totals = [self.read + self.queued.as_ref().map_or(Ok(0.0), Tensor::item)?, self.rows];
        ranks.sum(&mut totals)?;
        let [sum, rows] = totals;
        match sum.is_finite() {
            true => Ok(sum / rows.max(1.0)),
            false => Err(Error::new("train", "the loss is not finite")),
        }
    }
}

impl Learner<'_> {
    /// The gradients of a batch, whose loss is added to `losses`. On a card they are not checked.
    pub(super) fn step(
        &self,
        parameters: &Parameters,
        batch: &Batch,
        epoch: usize,
        step: u64,
        losses: &mut Losses,
    ) -> Result<Gradients> {
        let (mut batch, mut peers) = (batch.clone(), None);
        let mut rows = batch.portion.map_or(batch.targets.rows(), |portion| portion.examples) as f64;
        if self.ranks.are_several() && batch.portion.is_none() {
            let (portion, all_rows) = self.share_of(&batch)?;
            (batch.portion, rows, peers) = (
                Some(portion),
                portion.share * all_rows,
                self.shares_moments.then(|| self.ranks.peers(batch.is_spare)),
            );
        }
        losses.rows += rows;
        let gradients = if parameters.device().is_cpu() {
            let (loss, gradients) = self.checked(parameters, &batch, epoch, step, peers)?;
            losses.read += loss * rows;
            gradients
        } else {
            let (loss, gradients) = self.pass(parameters, &batch, step, peers)?;
            losses.queued =
                Some(losses.queued.iter().try_fold(loss.scale(rows)?, |sum, before| sum.add(before))?);
            gradients
        };
        batch.reads_gradients.iter().try_for_each(|read| read(&gradients))?;
        if batch.is_spare { Gradients::from_named([]) } else { Ok(gradients) }
    }

    /// Nothing of the forward pass outlives the call, so that the optimiser is the only holder of the weights
    /// and updates them in place.
    fn pass(
        &self,
        parameters: &Parameters,
        batch: &Batch,
        step: u64,
        peers: Option<Arc<dyn Peers>>,
    ) -> Result<(Tensor, Gradients)> {
        // Each rank has masks of its own.
        let step = step * self.ranks.count() as u64 + self.ranks.rank() as u64;
        let targets = self.scaling.standardise(&batch.targets)?;
        let input = self.augmentation.apply(&batch.input, &self.random.stream(step))?;
        let batch = &Batch { input, ..batch.clone() };
        let scope =
            peers.map_or_else(|| parameters.training(step), |peers| parameters.training_among(step, peers));
        let mut outputs = self.forward(&scope, batch)?;
        if let Some(weights) = &batch.weights {
            // The values stay as they are, so any loss serves.
            let fixed = outputs.detach()?;
            outputs = outputs.sub(&fixed)?.mul(weights)?.add(&fixed)?;
        }
        let loss = self.loss(&outputs, &targets)?;
        let loss = scope.take_added_loss().iter().try_fold(loss, |loss, added| loss.add(added))?;
        let share = batch.portion.iter().try_fold(loss.clone(), |loss, portion| loss.scale(portion.share))?;
        Ok((loss.detach()?, share.backward()?))
    }

    /// The loss of a batch and its gradients, which are finite.
    pub(super) fn checked(
        &self,
        parameters: &Parameters,
        batch: &Batch,
        epoch: usize,
        step: u64,
        peers: Option<Arc<dyn Peers>>,
    ) -> Result<(f64, Gradients)> {
        let pass = |peers| {
            self.pass(parameters, batch, step, peers)
                .and_then(|(loss, gradients)| Ok((loss.item()?, gradients)))
        };
        let (loss, gradients) = pass(peers)?;
        if !loss.is_finite() {
            return Err(diverged("the loss", epoch, parameters, || pass(None)));
        }
        if !gradients.norm()?.is_finite() {
            return Err(diverged("the gradient", epoch, parameters, || pass(None)));
        }
        Ok((loss, gradients))
    }

    pub(super) fn loss(&self, outputs: &Tensor, targets: &Tensor) -> Result<Tensor> {
        match &self.class_weights {
            Some(weights) => self.objective.weighted(outputs, targets, weights),
            None => self.objective.of(outputs, targets),
        }
    }

    /// The model's outputs in evaluation, or these `rows` of them, in the units that it learns in.
    pub(super) fn outputs(
        &self,
        parameters: &Parameters,
        batch: &Batch,
        rows: Option<&Tensor>,
        epoch: usize,
    ) -> Result<Tensor> {
        let scope = parameters.evaluation();
        let pass = || match self.by_hops.as_ref().filter(|_| batch.model.is_none()) {
            _ if let Some(on_samples) = &self.on_samples => {
                let Some(nodes) = rows.map(Tensor::to_vec).transpose()? else {
                    return on_samples.outputs(self.model, parameters, None);
                };
                self.ranks.stacked(on_samples.outputs(
                    self.model,
                    parameters,
                    Some(self.ranks.share(&nodes)),
                )?)
            }
            Some(by_hops) => {
                let nodes = rows.map(Tensor::to_vec).transpose()?;
                self.paired(
                    &scope,
                    by_hops.outputs(self.model, parameters, &batch.input, nodes.as_deref())?,
                    batch,
                )
            }
            None => {
                rows.into_iter().try_fold(self.forward(&scope, batch)?, |outputs, rows| outputs.take(rows))
            }
        };
        let outputs = pass()?.to_device(Device::CPU)?;
        match outputs.first_non_finite() {
            Some(_) => Err(diverged("a prediction", epoch, parameters, pass)),
            None => Ok(outputs),
        }
    }

    /// The logits of many pairs in evaluation, some at a time, from one pass of the model over the graph.
    pub(super) fn logits<'p>(
        &self,
        parameters: &Parameters,
        graph: &LinkGraph,
        parts: impl Iterator<Item = &'p [(u32, u32)]>,
        epoch: usize,
    ) -> Result<Tensor> {
        let (scope, input, pairing) =
            (parameters.evaluation(), graph.input(), Pairing::of_model(self.pairing)?);
        let pass = || match &self.by_hops {
            Some(by_hops) => by_hops.outputs(self.model, parameters, &input, None),
            None => self.model.forward(&scope, &input.to_device(scope.device())?),
        };
        let (vectors, mut logits) = (pass()?, Vec::new());
        for pairs in parts {
            let own = pairing.forward(&scope, &vectors, &pairing.pairs(graph, pairs, None)?)?;
            logits.extend(own.to_device(Device::CPU)?.to_vec::<f32>()?);
        }
        if !logits.iter().all(|logit| logit.is_finite()) {
            return Err(diverged("a prediction", epoch, parameters, pass));
        }
        let shape = [logits.len(), 1];
        Tensor::new(logits, &shape)
    }

    fn paired(&self, scope: &Scope, vectors: Tensor, batch: &Batch) -> Result<Tensor> {
        match (&self.pairing, &batch.pairs) {
            (Some(pairing), Some(pairs)) => pairing.forward(scope, &vectors, pairs),
            _ => Ok(vectors),
        }
    }

    fn forward(&self, scope: &Scope, batch: &Batch) -> Result<Tensor> {
        let model = batch.model.as_deref().unwrap_or(self.model);
        let outputs = model.forward(scope, &batch.input.to_device(scope.device())?)?;
        if batch.pairs.is_some() {
            return self.paired(scope, outputs, batch);
        }
        let (shape, wanted) = (outputs.shape(), [batch.targets.rows(), self.task.outputs()]);
        if shape != wanted {
            let level = self.task.kind().name();
            let cause = format!(
                "the model's output has shape {shape:?}, but the task needs {wanted:?}: \
                 a row for each {level}, and a column for each class or target"
            );
            return Err(Error::new("train", cause));
        }
        Ok(outputs)
    }
}

/// Runs `pass` again to find out where NaN or infinity came from.
pub(super) fn diverged<T>(
    what: &str,
    epoch: usize,
    parameters: &Parameters,
    pass: impl FnOnce() -> Result<T>,
) -> Error {
    let spoilt = |name: &String| parameters.get(name).is_some_and(|value| value.first_non_finite().is_some());
    let origin = match parameters.names().into_iter().find(spoilt) {
        Some(name) => format!("the optimiser's update of `{name}`"),
        None => {
            locate_non_finite(pass).err().map_or("a sum that overflowed".into(), |first| first.to_string())
        }
    };
    let cause = format!(
        "{what} is not finite in epoch {epoch}. It began in {origin}. \
         Try a lower --lr, --clip 1, --norm batch, or features of a smaller scale"
    );
    Error::new("train", cause)
}
