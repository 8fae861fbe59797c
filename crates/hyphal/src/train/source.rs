//! Where batches come from. Neither the model nor the training loop knows which kind it is given.

use hyphal_core::{Error, Input, Random, Result, Tensor};
use hyphal_data::{Batches, Dataset, Level, LinkGraph};

use crate::task::{Answers, Pairing};

/// The links of a step are hidden from its graph, so a step takes at most one in this many.
pub(super) const FEWEST_LINK_BATCHES: usize = 5;

/// An input, and a row of targets for each row of the output. Gaps are left out of the loss.
#[derive(Clone)]
pub(super) struct Batch {
    pub(super) input: Input,
    /// In a link or an edge task, what the rows of the output are: this graph's edges.
    pub(super) pairs: Option<Input>,
    pub(super) targets: Tensor,
}

/// Serves one set of a split.
#[derive(Clone)]
pub(super) enum Source {
    /// One graph, all at once. If there are `rows`, only those nodes keep their targets.
    Whole { batch: Box<Batch>, rows: Option<Tensor> },
    /// Many graphs, some at a time.
    Graphs(Box<Batches>),
    /// Training links, some at a time.
    Links(Box<LinkBatches>),
}

/// Each batch hides some links from the graph, and asks to tell them from fresh negatives.
#[derive(Clone)]
pub(super) struct LinkBatches {
    graph: LinkGraph,
    links: Vec<(u32, u32)>,
    pairing: Pairing,
    count: usize,
    seed: u64,
}

impl LinkBatches {
    fn for_each(&self, epoch: usize, mut visit: impl FnMut(&Batch) -> Result<()>) -> Result<()> {
        let (mut links, mut random) = (self.links.clone(), Random::new(self.seed).stream(epoch as u64));
        random.shuffle(&mut links);
        let start = |batch: usize| batch * links.len() / self.count;
        (0..self.count).try_for_each(|batch| {
            let hidden = &links[start(batch)..start(batch + 1)];
            let (seen, positives) = (self.graph.without(hidden)?, self.graph.oriented(hidden)?);
            // They avoid the training links only: to avoid the held-out ones would tell of them.
            let negatives = self.graph.negatives(&positives, &mut random)?;
            visit(&Batch::of_links(&seen, &self.pairing, &positives, &negatives)?)
        })
    }
}

impl Batch {
    pub(super) fn of_links(
        graph: &LinkGraph,
        pairing: &Pairing,
        positives: &[(u32, u32)],
        negatives: &[(u32, u32)],
    ) -> Result<Self> {
        let pairs = pairing.pairs(graph, &[positives, negatives].concat(), None)?;
        let targets = Answers::of_links(positives.len(), negatives.len())?.values().clone();
        Ok(Self { input: graph.input(), pairs: Some(pairs), targets })
    }
}

impl Source {
    /// Nodes or graphs.
    pub(super) fn new(dataset: &Dataset, ids: &[u32], answers: &Answers, batch_size: usize) -> Result<Self> {
        if dataset.split_unit() != Level::Node {
            return Ok(Self::Graphs(Box::new(Batches::new(dataset, ids, batch_size)?)));
        }
        let targets = answers.spread_over(dataset.graph().node_count())?;
        let batch = Box::new(Batch { input: dataset.input(), pairs: None, targets });
        Ok(Self::Whole { batch, rows: Some(Tensor::new(ids.to_vec(), &[ids.len()])?) })
    }

    /// Rows of the dataset's edge list. Every edge passes messages, since only its target is unknown.
    pub(super) fn edges(
        dataset: &Dataset,
        rows: &[u32],
        answers: &Answers,
        pairing: &Pairing,
    ) -> Result<Self> {
        let pairs = Some(pairing.edges(dataset, rows)?);
        Ok(Self::Whole {
            batch: Box::new(Batch { input: dataset.input(), pairs, targets: answers.values().clone() }),
            rows: None,
        })
    }

    pub(super) fn links(graph: &LinkGraph, pairing: Pairing, batch_size: usize) -> Result<Self> {
        if batch_size == 0 {
            return Err(Error::new("train", "the batch size must be at least 1"));
        }
        let links = graph.links();
        let count = links.len().div_ceil(batch_size).max(FEWEST_LINK_BATCHES).min(links.len());
        Ok(Self::Links(Box::new(LinkBatches { graph: graph.clone(), links, pairing, count, seed: 0 })))
    }

    pub(super) fn shuffled(self, seed: u64) -> Self {
        match self {
            Self::Graphs(batches) => Self::Graphs(Box::new(batches.shuffled(seed))),
            Self::Links(batches) => Self::Links(Box::new(LinkBatches { seed, ..*batches })),
            whole => whole,
        }
    }

    pub(super) fn batch_count(&self) -> usize {
        match self {
            Self::Whole { .. } => 1,
            Self::Graphs(batches) => batches.count(),
            Self::Links(batches) => batches.count,
        }
    }

    /// Calls `visit` on each batch of an epoch.
    pub(super) fn for_each(&self, epoch: usize, mut visit: impl FnMut(&Batch) -> Result<()>) -> Result<()> {
        match self {
            Self::Whole { batch, .. } => visit(batch),
            Self::Links(batches) => batches.for_each(epoch, visit),
            Self::Graphs(batches) => batches.epoch(epoch as u64).try_for_each(|batch| {
                let batch = batch?;
                let targets = batch.targets().ok_or_else(|| Error::new("train", "a batch has no targets"))?;
                visit(&Batch { input: batch.input().clone(), pairs: None, targets: targets.clone() })
            }),
        }
    }

    /// The set's rows of what `forward` gives, in the order of its [`Answers`] unless it is shuffled.
    pub(super) fn outputs(&self, forward: impl Fn(&Batch) -> Result<Tensor>) -> Result<Tensor> {
        if let Self::Whole { batch, rows } = self {
            return rows.iter().try_fold(forward(batch)?, |outputs, rows| outputs.take(rows));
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

#[test]
fn the_links_of_a_step_are_in_neither_its_graph_nor_its_overlap() -> Result<()> {
    use hyphal_core::Graph;
    use hyphal_data::Features;
    use hyphal_nn::model::Recipe;

    let ring = (0..40_u32).flat_map(|node| [1, 2, 38, 39].map(|step| (node, (node + step) % 40)));
    let (sources, destinations): (Vec<_>, Vec<_>) = ring.unzip();
    let features = Features::numbers(Tensor::new(vec![1.0_f32; 40], &[40, 1])?)?;
    let dataset_of = |graph| Dataset::builder(graph, features.clone()).build();
    let dataset = dataset_of(Graph::new(40, &sources, &destinations)?)?;
    let task = crate::task::Task::links(&dataset)?;
    let pairing = Pairing::of_model(task.pairing(&Recipe::new("gcn", task.problem())?))?;
    let listed = |graph: &Graph| Vec::from_iter(std::iter::zip(graph.edges().0, graph.edges().1));

    let mut scored = Vec::new();
    Source::links(&LinkGraph::of(&dataset), pairing, 1000)?.for_each(
        1,
        |Batch { input, pairs, .. }| {
            let (seen, pairs) = (listed(input.graph()), pairs.as_ref().unwrap());
            let asked = listed(pairs.graph());
            assert!(asked.iter().all(|&(a, b)| !seen.contains(&(a, b)) && !seen.contains(&(b, a))));
            let overlap = LinkGraph::of(&dataset_of(input.graph().clone())?).overlap(&asked)?;
            assert_eq!(pairs.edges().unwrap().to_vec::<f32>()?, overlap.to_vec::<f32>()?);
            scored.extend_from_slice(&asked[..asked.len() / 2]);
            Ok(())
        },
    )?;
    scored.sort_unstable();
    assert_eq!(scored, LinkGraph::of(&dataset).links());
    Ok(())
}
