//! Where batches come from. Neither the model nor the training loop knows which kind it is given.

use std::io::{Read, Write};
use std::sync::Arc;

use hyphal_core::{Error, Gradients, Input, Layer, Random, Result, Tensor};
use hyphal_data::{Batches, Dataset, Level, LinkGraph, LinkSet};

use crate::scale::Ranks;
use crate::task::{Answers, Pairing, SUBGRAPHS_A_PASS};

/// The links of a step are hidden from its graph, so a step takes at most one in this many.
pub(crate) const FEWEST_LINK_BATCHES: usize = 5;

/// An input, and a row of targets for each row of the output. Gaps are left out of the loss.
#[derive(Clone)]
pub(crate) struct Batch {
    pub(crate) input: Input,
    /// In a link or an edge task, what the rows of the output are: this graph's edges.
    pub(crate) pairs: Option<Input>,
    pub(crate) targets: Tensor,
    /// The model as it runs on this batch, if that is a piece of a larger graph.
    pub(crate) model: Option<Arc<dyn Layer>>,
    /// Unless it makes a step of the optimiser alone, and counts by its rows.
    pub(crate) portion: Option<Portion>,
    /// A column of what each row's gradient is multiplied by.
    pub(crate) weights: Option<Tensor>,
    /// Among ranks, whether it only stands in for a share that is empty.
    pub(crate) is_spare: bool,
    /// Called once its backward pass is done.
    pub(crate) reads_gradients: Option<Arc<GradientReader>>,
}

type GradientReader = dyn Fn(&Gradients) -> Result<()> + Send + Sync;

/// A batch's place in a step of the optimiser.
#[derive(Clone, Copy)]
pub(crate) struct Portion {
    /// Its rows that have targets.
    pub(crate) examples: usize,
    /// What its loss is multiplied by.
    pub(crate) share: f64,
    pub(crate) ends_step: bool,
}

/// The training batches of a [`Method`](crate::scale::Method).
pub(crate) trait Feed: Send + Sync {
    fn batch_count(&self) -> usize;

    /// Epochs count from 1.
    fn for_each(&self, epoch: usize, train: &mut dyn FnMut(&Batch) -> Result<()>) -> Result<()>;

    /// See [`Report::staleness`](super::Report::staleness).
    fn staleness(&self) -> Vec<f64> {
        Vec::new()
    }

    /// Writes whatever the next epoch depends on, beyond the seed and the weights.
    fn save(&self, _: &mut dyn Write) -> Result<()> {
        Ok(())
    }

    fn restore(&self, _: &mut dyn Read) -> Result<()> {
        Ok(())
    }
}

/// Serves one set of a split.
#[derive(Clone)]
pub(crate) enum Source {
    /// One graph, all at once. If there are `rows`, only those nodes keep their targets.
    Whole { batch: Box<Batch>, rows: Option<Tensor> },
    /// Many graphs, some at a time.
    Graphs(Box<Batches>),
    /// Training links, some at a time.
    Links(Box<LinkBatches>),
    /// Pieces of a large graph.
    Fed(Arc<dyn Feed>),
}

/// Each batch hides some links from the graph, and asks to tell them from fresh negatives.
#[derive(Clone)]
pub(crate) struct LinkBatches {
    graph: LinkGraph,
    links: Vec<(u32, u32)>,
    pairing: Pairing,
    count: usize,
    seed: u64,
}

impl LinkBatches {
    pub(crate) fn len(&self) -> usize {
        self.links.len()
    }

    /// Calls `visit` on each of an epoch's `count` batches, with the graph that lacks its links.
    pub(crate) fn in_rounds(
        &self,
        epoch: usize,
        count: usize,
        mut visit: impl FnMut(&LinkGraph, &Batch) -> Result<()>,
    ) -> Result<()> {
        let (mut links, mut random) = (self.links.clone(), Random::new(self.seed).stream(epoch as u64));
        random.shuffle(&mut links);
        let start = |batch: usize| batch * links.len() / count;
        (0..count).try_for_each(|batch| {
            let hidden = &links[start(batch)..start(batch + 1)];
            // A subgraph leaves out its own link.
            let seen = self.pairing.subgraphs.is_none().then(|| self.graph.without(hidden)).transpose()?;
            let (seen, positives) = (seen.as_ref().unwrap_or(&self.graph), self.graph.oriented(hidden)?);
            // They avoid the training links only: to avoid the held-out ones would tell of them.
            let negatives = self.graph.negatives(&positives, &mut random)?;
            visit(seen, &Batch::of_links(seen, &self.pairing, &positives, &negatives)?)
        })
    }
}

impl Batch {
    pub(crate) fn new(input: Input, targets: Tensor) -> Self {
        Self {
            input,
            pairs: None,
            targets,
            model: None,
            portion: None,
            weights: None,
            is_spare: false,
            reads_gradients: None,
        }
    }

    pub(super) fn of_links(
        graph: &LinkGraph,
        pairing: &Pairing,
        positives: &[(u32, u32)],
        negatives: &[(u32, u32)],
    ) -> Result<Self> {
        let (pairs, answers) =
            ([positives, negatives].concat(), Answers::of_links(positives.len(), negatives.len())?);
        let targets = answers.values().clone();
        Ok(match pairing.enclosing(graph, &pairs)? {
            Some(subgraphs) => Self::new(subgraphs, targets),
            None => {
                Self { pairs: Some(pairing.pairs(graph, &pairs, None)?), ..Self::new(graph.input(), targets) }
            }
        })
    }
}

/// Held-out pairs whose subgraphs would not all fit at once.
struct Enclosed {
    graph: LinkGraph,
    pairing: Pairing,
    set: LinkSet,
}

impl Feed for Enclosed {
    fn batch_count(&self) -> usize {
        [self.set.positives(), self.set.negatives()]
            .iter()
            .map(|pairs| pairs.len().div_ceil(SUBGRAPHS_A_PASS))
            .sum()
    }

    fn for_each(&self, _: usize, visit: &mut dyn FnMut(&Batch) -> Result<()>) -> Result<()> {
        let positives = self.set.positives().chunks(SUBGRAPHS_A_PASS).map(|pairs| (pairs, &[][..]));
        let mut all =
            positives.chain(self.set.negatives().chunks(SUBGRAPHS_A_PASS).map(|pairs| (&[][..], pairs)));
        all.try_for_each(|(positives, negatives)| {
            visit(&Batch::of_links(&self.graph, &self.pairing, positives, negatives)?)
        })
    }
}

impl Source {
    /// Nodes or graphs.
    pub(super) fn new(dataset: &Dataset, ids: &[u32], answers: &Answers, batch_size: usize) -> Result<Self> {
        if dataset.split_unit() != Level::Node {
            return Ok(Self::Graphs(Box::new(Batches::new(dataset, ids, batch_size)?)));
        }
        let targets = answers.spread_over(dataset.graph().node_count())?;
        let batch = Box::new(Batch::new(dataset.input(), targets));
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
            batch: Box::new(Batch { pairs, ..Batch::new(dataset.input(), answers.values().clone()) }),
            rows: None,
        })
    }

    pub(super) fn held_out_links(graph: &LinkGraph, pairing: &Pairing, set: &LinkSet) -> Result<Self> {
        if pairing.subgraphs.is_some() {
            return Ok(Self::Fed(Arc::new(Enclosed {
                graph: graph.clone(),
                pairing: *pairing,
                set: set.clone(),
            })));
        }
        Ok(Self::Whole {
            batch: Box::new(Batch::of_links(graph, pairing, set.positives(), set.negatives())?),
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

    pub(crate) fn shuffled(self, seed: u64) -> Self {
        match self {
            Self::Graphs(batches) => Self::Graphs(Box::new(batches.shuffled(seed))),
            Self::Links(batches) => Self::Links(Box::new(LinkBatches { seed, ..*batches })),
            whole => whole,
        }
    }

    /// With this rank's share of each batch of graphs.
    pub(crate) fn shared(self, ranks: &Ranks) -> Self {
        match self {
            Self::Graphs(batches) => Self::Graphs(Box::new(batches.share(ranks.rank(), ranks.count()))),
            other => other,
        }
    }

    pub(crate) fn batch_count(&self) -> usize {
        match self {
            Self::Whole { .. } => 1,
            Self::Graphs(batches) => batches.count(),
            Self::Links(batches) => batches.count,
            Self::Fed(feed) => feed.batch_count(),
        }
    }

    pub(super) fn feed(&self) -> Option<&dyn Feed> {
        if let Self::Fed(feed) = self { Some(&**feed) } else { None }
    }

    /// Calls `visit` on each batch of an epoch.
    pub(super) fn for_each(&self, epoch: usize, mut visit: impl FnMut(&Batch) -> Result<()>) -> Result<()> {
        match self {
            Self::Whole { batch, .. } => visit(batch),
            Self::Links(batches) => batches.in_rounds(epoch, batches.count, |_, batch| visit(batch)),
            Self::Fed(feed) => feed.for_each(epoch, &mut visit),
            Self::Graphs(batches) => batches.epoch(epoch as u64).try_for_each(|batch| {
                let batch = batch?;
                let targets = batch.targets().ok_or_else(|| Error::new("train", "a batch has no targets"))?;
                visit(&Batch {
                    is_spare: batch.is_spare(),
                    ..Batch::new(batch.input().clone(), targets.clone())
                })
            }),
        }
    }

    /// What `forward` gives for the set's rows of each batch, in the order of its [`Answers`] unless it is shuffled.
    pub(super) fn outputs(
        &self,
        ranks: &Ranks,
        forward: impl Fn(&Batch, Option<&Tensor>) -> Result<Tensor>,
    ) -> Result<Tensor> {
        if let Self::Whole { batch, rows } = self {
            return forward(batch, rows.as_ref());
        }
        let (mut values, mut shape) = (Vec::new(), [0, 0]);
        let own = match self {
            Self::Graphs(batches) if ranks.are_several() => {
                &Self::Graphs(Box::new(batches.run(ranks.rank(), ranks.count())))
            }
            all => all,
        };
        own.for_each(0, |batch| {
            let outputs = forward(batch, None)?;
            shape = [shape[0] + outputs.rows(), outputs.width()];
            values.extend(outputs.to_vec::<f32>()?);
            Ok(())
        })?;
        let outputs = Tensor::new(values, &shape)?;
        if matches!(self, Self::Graphs(_)) { ranks.stacked(outputs) } else { Ok(outputs) }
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
