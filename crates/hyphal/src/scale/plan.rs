//! Settles how one model is trained on one dataset: the method, the parts, and what is kept where.

use std::fmt;
use std::sync::Arc;

use hyphal_core::parts::{Gas, Hops, Reach, peak_tensor_bytes};
use hyphal_core::{Device, Error, Layer, Parameters, Result};
use hyphal_data::{Batches, Dataset, Level, Sampling};
use hyphal_nn::model::Prediction;

use super::budget::{Budget, Need};
use super::by_hops::{is_small, on_whole};
use super::cutting::{Cutting, Demand};
use super::probe::{Footprint, STRUCTURE, record};
use super::sampled::{self, Sampled};
use super::{ByHops, Method, OnSamples, Scale, Size, gas};
use crate::task::{Kind, Task};
use crate::train::{Sets, Source};

/// An evaluation that needs less is faster on the whole graph, and too small to matter.
const SMALL_EVALUATION: f64 = (128 << 20) as f64;
/// Held-out outputs are copied on their way to a score, and the test set's are kept.
const COPIES_OF_OUTPUTS: usize = 3;
const BATCHED: &str = "graphs are batched as they are, and --batch-size sets the memory";

/// One training.
pub(crate) struct Job<'a> {
    pub name: &'a str,
    pub model: &'a dyn Layer,
    pub task: &'a Task,
    pub sets: &'a Sets,
    pub seed: u64,
    pub device: Device,
}

#[derive(Clone, Default)]
pub(crate) struct Plan {
    pub scale: Scale,
    pub(super) training: Training,
    /// Unless held-out nodes are scored from a pass over the whole graph.
    pub evaluation: Option<ByHops>,
    /// What is left of a budget that the user set.
    pub room: Option<f64>,
    /// What was chosen, for the user.
    pub note: Option<String>,
}

#[derive(Clone, Debug, Default)]
pub(super) enum Training {
    #[default]
    Full,
    Gas(Cutting),
    Sampled(Sampled),
}

impl Job<'_> {
    pub(super) fn refusal(&self, method: Method, cause: impl fmt::Display) -> Error {
        Error::new("scale", format!("{} can't train {}: {cause}", method.name(), self.name))
    }

    /// The memory that is left beside the data and the held-out outputs.
    pub(super) fn budget(&self, scale: &Scale) -> Result<Budget> {
        let rows = self.sets.validation.answers.len().max(self.sets.test.answers.len());
        let outputs = 4 * COPIES_OF_OUTPUTS * rows * self.task.outputs();
        Ok(Budget::new(scale.memory, &self.sets.dataset.input(), self.device)?
            .among(&scale.ranks)?
            .holding(outputs as f64))
    }

    fn need_on_whole(&self) -> Result<Need> {
        let Sets { dataset, training, .. } = self.sets;
        if let Source::Graphs(batches) = training {
            return self.need_for_graphs(batches.count());
        }
        let (input, footprint) = (dataset.input(), Footprint::of_model(self.model, &dataset.input(), true)?);
        let mut need = on_whole(&footprint, &input);
        if self.task.kind() != Kind::Node {
            // A pair costs about what a node does, and each step has a graph of its own.
            let edges = input.graph().edge_count() as f64;
            need.tensors += footprint.node * edges / training.batch_count() as f64;
            need.host += STRUCTURE * edges;
        }
        Ok(need)
    }

    /// From a step on a few of the graphs. Batches differ in size, and two more wait.
    fn need_for_graphs(&self, batches: usize) -> Result<Need> {
        const GRAPHS: usize = 8;
        let Sets { dataset, rows, .. } = self.sets;
        let few =
            Batches::new(dataset, &rows[..rows.len().min(GRAPHS)], GRAPHS)?.epoch(0).next().transpose()?;
        let Some(input) = few.as_ref().map(|batch| batch.input()) else { return Ok(Need::default()) };
        let (graph, parameters) = (input.graph(), Parameters::new(0));
        self.model.forward(&parameters.evaluation(), input)?;
        let step = || self.model.forward(&parameters.training(0), input)?.sum_all()?.backward();
        let (weights, (_, bytes)) = (4.0 * parameters.count() as f64, peak_tensor_bytes(step));
        let offsets = dataset.graph().member_offsets();
        let sizes =
            rows.iter().map(|&graph| (offsets[graph as usize + 1] - offsets[graph as usize]) as usize);
        let nodes =
            1.3 * sizes.clone().sum::<usize>() as f64 / batches as f64 + sizes.max().unwrap_or(0) as f64;
        let times = nodes / graph.node_count().max(1) as f64;
        let tensors = times * (bytes as f64 - weights).max(bytes as f64 / 2.0) + 5.0 * weights;
        Ok(Need { tensors, host: 3.0 * times * STRUCTURE * graph.edge_count() as f64 })
    }

    /// Why GAS doesn't serve it, or its pass with the parameters that it was recorded on.
    fn as_gas(&self, scale: &Scale) -> Result<(Gas, Parameters)> {
        let cause = match self.task.kind() {
            Kind::Node => {
                let parameters = Parameters::new(0);
                let program = record(self.model, &parameters, &self.sets.dataset.input(), true);
                match program.and_then(|program| Gas::new(&program, scale.lipschitz.unwrap_or(0.0))) {
                    Ok(gas) => return Ok((gas, parameters)),
                    Err(cause) => cause.cause().into(),
                }
            }
            Kind::Graph => BATCHED.into(),
            kind => format!("it serves tasks on nodes, and this one is on {}s", kind.name()),
        };
        Err(self.refusal(Method::Gas, cause))
    }
}

impl Plan {
    pub fn new(scale: &Scale, job: &Job) -> Result<Self> {
        scale.ranks.together(|| Self::settle(scale, job))
    }

    fn settle(scale: &Scale, job: &Job) -> Result<Self> {
        let of_many_edges = job.task.prediction() == Prediction::EdgesOfManyGraphs;
        if of_many_edges && ![Method::Auto, Method::Full].contains(&scale.method) {
            return Err(job.refusal(scale.method, BATCHED));
        }
        let needs_pieces = scale.ranks.are_several() && job.sets.dataset.split_unit() != Level::Graph;
        if scale.method == Method::Auto
            && !of_many_edges
            && job.suits_rows()
            && let Ok(plan) = Sampled::plan(Method::Rows, scale, job)
        {
            return Ok(plan);
        }
        let plan = match scale.method {
            Method::Full if needs_pieces => {
                return Err(
                    job.refusal(Method::Full, "ranks can't share one whole graph; choose another --scale")
                );
            }
            Method::Auto if needs_pieces => Self::in_pieces(scale, job)?,
            Method::Gas => Self::of_gas(scale, job, job.as_gas(scale)?)?,
            method if ![Method::Auto, Method::Full].contains(&method) => Sampled::plan(method, scale, job)?,
            _ if scale.memory.is_none()
                && (scale.method == Method::Full
                    || job.sets.dataset.split_unit() == Level::Graph
                    || is_small(&job.sets.dataset.input())) =>
            {
                Self::default()
            }
            _ => Self::fitting(scale, job)?,
        };
        scale.check(plan.method())?;
        Ok(Self { scale: scale.clone(), ..plan })
    }

    /// A method that ranks can share. Each takes a perceptron of pairs whole, since no method serves that.
    fn in_pieces(scale: &Scale, job: &Job) -> Result<Self> {
        let program = || record(job.model, &Parameters::new(0), &job.sets.dataset.input(), false);
        match job.as_gas(scale) {
            Ok(gas) => Self::of_gas(scale, job, gas),
            Err(_) if program().is_ok_and(|program| program.hops() == 0) => Self::fitting(scale, job),
            Err(_) => Sampled::plan(Method::Neighbor, scale, job),
        }
    }

    /// The whole graph if it fits, or else what does.
    fn fitting(scale: &Scale, job: &Job) -> Result<Self> {
        let (need, budget) = (job.need_on_whole()?, job.budget(scale)?);
        let whole = budget.total(need);
        let is_batched = job.sets.dataset.split_unit() == Level::Graph;
        let instead = |plan: Self| Self {
            note: plan.note.as_ref().map(|note| format!("the whole graph would need {whole}, so {note}")),
            ..plan
        };
        let advice = match (!budget.fits(need) && scale.method == Method::Auto && !is_batched)
            .then(|| job.as_gas(scale))
        {
            Some(Ok(gas)) => return Self::of_gas(scale, job, gas).map(instead),
            Some(Err(refusal)) => match Sampled::plan(Method::Neighbor, scale, job) {
                Ok(plan) => return Ok(instead(plan)),
                Err(cause) if cause.operation() == "memory" => return Err(cause),
                Err(_) => format!(", since {}", refusal.cause()),
            },
            None if is_batched => ", or a smaller --batch-size".into(),
            None => ", or another --scale".into(),
        };
        budget.require(need, &advice)?;
        let note = format!("{} trains on whole graphs, in about {whole}", job.name);
        Ok(Self {
            room: budget.is_given.then(|| budget.room()),
            note: budget.is_given.then_some(note),
            ..Self::default()
        })
    }

    fn of_gas(scale: &Scale, job: &Job, (gas, parameters): (Gas, Parameters)) -> Result<Self> {
        scale.check(Method::Gas)?;
        let input = job.sets.whole()?.input;
        let (footprint, histories) = Footprint::of_gas(&gas, &parameters, &input)?;
        let (evaluated, budget) = (Footprint::of_model(job.model, &input, false)?, job.budget(scale)?);
        let (whole, is_one_graph) =
            (on_whole(&evaluated, &input), job.sets.dataset.split_unit() == Level::Node);
        let is_small = |need: Need| need.tensors + need.host < SMALL_EVALUATION.min(budget.room() / 8.0);
        let is_spread = scale.ranks.are_several() && input.nodes().is_mapped();
        let by_hops = is_one_graph && (is_spread || !is_small(whole));
        if by_hops {
            let hops = record(job.model, &parameters, &input, false).and_then(|program| Hops::new(&program));
            hops.map_err(|cause| job.refusal(Method::Gas, cause.cause()))?;
        }
        if scale.gradient_histories && histories == 0.0 {
            return Err(
                job.refusal(Method::Gas, "`gradient-histories` would have no effect: it has no history")
            );
        }
        // A step holds its own nodes' waiting gradients and two products with them, and its halo's new ones.
        let gradients = histories * f64::from(scale.gradient_histories);
        let demand = Demand {
            footprint: Footprint {
                node: footprint.node + 3.0 * gradients,
                halo: (footprint.halo + 3.0 * gradients).max(evaluated.node * f64::from(by_hops)),
                ..footprint
            },
            tables: histories + gradients + evaluated.node * f64::from(by_hops && gas.reach() != Reach::Own),
            read_ahead: histories,
            reach: gas.reach(),
            mixes_clusters: gas.normalises_batches(),
        };
        let beside = if by_hops || !is_one_graph { 0.0 } else { 2.0 * (whole.tensors + whole.host) };
        let cutting = Cutting::new(&input, demand, scale, budget.holding(beside), job.seed)?;
        let (parts, estimate) = (cutting.description("histories"), cutting.estimate);
        Ok(Self {
            scale: scale.clone(),
            evaluation: by_hops.then(|| ByHops(cutting.clone())),
            room: budget.is_given.then(|| budget.room()),
            note: Some(format!("{} trains by gas in {parts}, in about {estimate}", job.name)),
            training: Training::Gas(cutting),
        })
    }

    pub fn method(&self) -> Method {
        match &self.training {
            Training::Full => Method::Full,
            Training::Sampled(sampled) => sampled.method,
            Training::Gas(_) => Method::Gas,
        }
    }

    pub fn parts(&self) -> usize {
        match &self.training {
            Training::Full => 1,
            Training::Sampled(sampled) => sampled.parts.map_or(1, |(parts, _)| parts),
            Training::Gas(cutting) => cutting.lists.len(),
        }
    }

    /// How held-out nodes are scored, if that is from samples.
    pub fn on_samples(&self, dataset: &Dataset) -> Result<Option<OnSamples>> {
        if let Training::Sampled(sampled) = &self.training { sampled.on_samples(dataset) } else { Ok(None) }
    }

    /// The sampler that the model must predict with too, if there is one.
    pub fn for_predictions(&self) -> Option<Sampling> {
        if let Training::Sampled(sampled) = &self.training { sampled.for_predictions() } else { None }
    }

    /// The batches that train `parameters`. `on_samples` is what [`Self::on_samples`] gave.
    pub fn source(
        &self,
        job: &Job,
        parameters: &Parameters,
        on_samples: Option<&OnSamples>,
    ) -> Result<Source> {
        Ok(match &self.training {
            Training::Sampled(plan) => Source::Fed(Arc::new(sampled::Feeder::new(
                job,
                plan,
                parameters,
                on_samples,
                &self.scale.ranks,
            )?)),
            Training::Full => job.sets.training.clone().shuffled(job.seed).shared(&self.scale.ranks),
            Training::Gas(cutting) => {
                Source::Fed(Arc::new(gas::Feeder::new(job, &self.scale, cutting, parameters)?))
            }
        })
    }

    /// Refuses a piece of work beside the training that would be past the budget.
    pub fn afford(&self, bytes: usize) -> Result<()> {
        match self.room {
            Some(room) if bytes as f64 > room => Err(Error::new(
                "memory",
                format!("it needs {}, which the budget doesn't leave", Size::of(bytes as f64)),
            )),
            _ => Ok(()),
        }
    }
}

/// All that a result depends on, and nothing that may differ when a training is resumed.
impl fmt::Debug for Plan {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.training.fmt(formatter)
    }
}
