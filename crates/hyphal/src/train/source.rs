//! Where batches come from. Neither the model nor the training loop knows which kind it is given.

use hyphal_core::{Error, Input, Result, Tensor};
use hyphal_data::{Batches, Dataset, Level};

use crate::task::Answers;

/// An input, and a row of targets for each row of the model's output. Gaps are left out of the loss.
#[derive(Clone)]
pub(super) struct Batch {
    pub(super) input: Input,
    pub(super) targets: Tensor,
}

/// Serves one set of a split.
pub(super) enum Source {
    /// One graph, all at once; only the nodes in `rows` keep their targets.
    Whole { batch: Batch, rows: Tensor },
    /// Many graphs, some at a time.
    Graphs(Batches),
}

impl Source {
    pub(super) fn new(dataset: &Dataset, ids: &[u32], answers: &Answers, batch_size: usize) -> Result<Self> {
        if dataset.split_unit() != Level::Node {
            return Ok(Self::Graphs(Batches::new(dataset, ids, batch_size)?));
        }
        let batch =
            Batch { input: dataset.input(), targets: answers.spread_over(dataset.graph().node_count())? };
        Ok(Self::Whole { batch, rows: Tensor::new(ids.to_vec(), &[ids.len()])? })
    }

    pub(super) fn shuffled(self, seed: u64) -> Self {
        match self {
            Self::Graphs(batches) => Self::Graphs(batches.shuffled(seed)),
            whole => whole,
        }
    }

    pub(super) fn batch_count(&self) -> usize {
        match self {
            Self::Whole { .. } => 1,
            Self::Graphs(batches) => batches.count(),
        }
    }

    /// Calls `visit` on each batch of an epoch.
    pub(super) fn for_each(&self, epoch: usize, mut visit: impl FnMut(&Batch) -> Result<()>) -> Result<()> {
        match self {
            Self::Whole { batch, .. } => visit(batch),
            Self::Graphs(batches) => batches.epoch(epoch as u64).try_for_each(|batch| {
                let batch = batch?;
                let targets = batch.targets().ok_or_else(|| Error::new("train", "a batch has no targets"))?;
                visit(&Batch { input: batch.input().clone(), targets: targets.clone() })
            }),
        }
    }

    /// The set's rows of what `forward` gives, in the order of its [`Answers`] unless it is shuffled.
    pub(super) fn outputs(&self, forward: impl Fn(&Batch) -> Result<Tensor>) -> Result<Tensor> {
        if let Self::Whole { batch, rows } = self {
            return forward(batch)?.take(rows);
        }
        let (mut values, mut shape) = (Vec::new(), [0, 0]);
        self.for_each(0, |batch| {
            let outputs = forward(batch)?;
            shape = [shape[0] + outputs.rows(), outputs.width()];
            values.extend(outputs.to_vec::<f32>()?);
            Ok(())
        })?;
        Tensor::new(values, &shape)
    }
}
