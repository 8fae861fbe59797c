//! The models that an experiment tries: the one that was named, or those that suit the data.

use hyphal_core::{Error, Parameters, Result};
use hyphal_data::{Dataset, TargetKind, Transform};
use hyphal_nn::model::{ModelConfig, Prediction, Recipe, Settings, Watch, Weighting};
use hyphal_nn::registry::Family;

use super::division::{Division, Held};
use super::options::no_effect;
use super::source::FEWEST_LINK_BATCHES;
use super::{Options, Pretraining, probe, specialist};
use crate::metric::Metric;
use crate::task::{Answers, Kind, Scaling, Task};

/// The registry's names for the models that read no edges.
pub(super) const MLP: &str = "mlp";
pub(super) const RESIDUAL_MLP: &str = "res-mlp";

/// About twice those of the Planetoid graphs, which have 18 to 50 words a node and 20 labels a class.
const MOST_WORDS_A_NODE: usize = 100;
const MOST_LABELS_AN_OUTPUT: usize = 40;
/// Past this many nodes in all its graphs, a dataset gets one model: each takes minutes.
const MOST_NODES_TO_COMPARE: usize = 200_000;
/// With more training nodes than this, validation is steady enough to stop sooner, and to need only one perceptron.
const MANY_LABELS: usize = 10_000;
const PATIENCE_WITH_MANY_LABELS: usize = 20;
/// A class is rare where another has this many times its examples.
const RARE: f64 = 10.0;

/// A network, and all that its training needs.
#[derive(Clone, Debug)]
pub(super) struct Candidate {
    pub(super) network: ModelConfig,
    pub(super) recipe: Recipe,
    /// Changes to the data for this model alone.
    pub(super) transforms: Vec<Transform>,
    pub(super) start: Option<Start>,
    /// If `recipe` is for a loss of the model's own, that of the head which the task then trains.
    pub(super) probe: Option<Recipe>,
}

/// A saved model's weights.
#[derive(Clone, Debug)]
pub(super) struct Start {
    pub(super) parameters: Parameters,
    /// The units that they predict in, if their outputs are kept.
    pub(super) scaling: Option<Scaling>,
}

impl Candidate {
    pub(super) fn label(&self) -> String {
        let ids = if self.transforms.contains(&Transform::node_ids()) { "+ids" } else { "" };
        format!("{}{ids}", self.network.name())
    }

    /// The recipe of what the task's targets train.
    pub(super) fn task_recipe(&self) -> &Recipe {
        self.probe.as_ref().unwrap_or(&self.recipe)
    }

    /// Whether it makes its own batches, and so needs no plan for memory.
    pub(super) fn is_specialist(&self) -> bool {
        self.probe.is_some() || self.network.family() != Family::Network
    }

    pub(super) fn is_graphless(&self) -> bool {
        [MLP, RESIDUAL_MLP].contains(&self.network.name())
            && !self.transforms.contains(&Transform::node_ids())
    }
}

/// What the first run's training set is like.
pub(super) struct Chooser<'a> {
    dataset: &'a Dataset,
    task: &'a Task,
    options: &'a Options,
    examples: usize,
    /// How much rarer the rarest class or answer is than the commonest.
    imbalance: f64,
}

impl<'a> Chooser<'a> {
    pub(super) fn new(division: &'a Division, task: &'a Task, options: &'a Options) -> Result<Self> {
        let dataset = &division.dataset;
        let (examples, rarities) = match &division.held {
            Held::Links(split) => (split.train().links().len(), Vec::new()),
            Held::Rows(split) if task.targets().kind() == TargetKind::Numbers => {
                (split.train().len(), Vec::new())
            }
            Held::Rows(split) => {
                (split.train().len(), Answers::of(task, dataset, split.train())?.rarities()?)
            }
        };
        if options.class_weights.is_some() && rarities.iter().all(|&rarity| rarity == 1.0) {
            return Err(no_effect("class-weights", "no class with 5 or more examples is rarer than another"));
        }
        let most = examples.div_ceil(FEWEST_LINK_BATCHES);
        if task.kind() == Kind::Link
            && !specialist::is_named(options)
            && options.batch_size.is_some_and(|size| size > most)
        {
            let cause = format!(
                "a batch's links are hidden from the graph, so `batch-size` can be at most {most} here"
            );
            return Err(Error::new("train", cause));
        }
        let imbalance = rarities.iter().fold(1.0, |most: f64, &rarity| most.max(rarity).max(rarity.recip()));
        Ok(Self { dataset, task, options, examples, imbalance })
    }

    /// The models to choose from. One that a setting doesn't apply to is left out, unless all would be.
    pub(super) fn candidates(&self, notes: &mut Vec<String>) -> Result<Vec<Candidate>> {
        if specialist::is_named(self.options) {
            return Ok(vec![self.specialist(notes)?]);
        }
        let names = self.options.model.as_deref().map_or_else(|| self.suited(), |name| vec![(name, false)]);
        let made: Vec<_> = names.iter().map(|&(name, ids)| self.candidate(name, ids)).collect();
        let mut candidates: Vec<_> = made.iter().flatten().cloned().collect();
        if self.options.model.is_none() && candidates.iter().all(Candidate::is_graphless) {
            candidates.clear();
        }
        if let Some(cause) = made.into_iter().find_map(Result::err).filter(|_| candidates.is_empty()) {
            return Err(cause);
        }

        let listed = |keep: &dyn Fn(&Candidate) -> bool| {
            candidates
                .iter()
                .filter(|candidate| keep(candidate))
                .map(Candidate::label)
                .collect::<Vec<_>>()
                .join(", ")
        };
        match (&self.options.model, candidates.len()) {
            (Some(_), _) => {}
            (None, 1) => notes.push(format!("chose the model {}, which suits the data", listed(&|_| true))),
            (None, _) => notes.push(format!("trying {}, to keep the best on validation", listed(&|_| true))),
        }
        if self.dataset.edge_features().is_some()
            && self.task.kind() != Kind::Edge
            && !candidates.iter().any(|candidate| candidate.network.reads_edge_features())
        {
            notes.push(format!("{} does not read the edge features", listed(&|_| true)));
        }
        let scaled = listed(&|candidate| candidate.recipe.normalize_rows);
        if self.options.raw_features {
            if scaled.is_empty() {
                return Err(no_effect("raw-features", "the recipe leaves these features as they are"));
            }
        } else if !scaled.is_empty() {
            notes.push(format!(
                "for {scaled}, scaled each node's features to sum to 1 (--raw-features leaves them)"
            ));
        }
        if self.weighting() != Weighting::None {
            notes.push(format!(
                "one class has {:.0} times the examples of another, so rare ones count more in the loss \
                 (--class-weights none counts all alike)",
                self.imbalance
            ));
        }
        Ok(candidates.into_iter().map(|candidate| self.with_scaling(candidate)).collect())
    }

    fn specialist(&self, notes: &mut Vec<String>) -> Result<Candidate> {
        let name = self.options.model.as_deref().unwrap_or(Pretraining::usual_model(self.dataset));
        let options = &Options { task: Some(self.task.kind()), ..self.options.clone() };
        let (network, recipe, transforms) =
            specialist::of_graphs(name, self.task.problem(), self.dataset, options, notes)?;
        let is_probed = matches!(network.family(), Family::Network | Family::Encoder | Family::Table);
        if network.family() == Family::Network && matches!(self.task.kind(), Kind::Link | Kind::Edge) {
            return Err(Error::new(
                format!("model {name}"),
                "a network that masking has trained is probed on nodes or graphs",
            ));
        }
        notes.extend(is_probed.then(|| {
            format!("{name} learns its vectors first, and the task then trains only a head on them")
        }));
        let probe = is_probed.then(|| probe::recipe(self.task, options)).transpose()?;
        Ok(Candidate { network, recipe, transforms, start: None, probe })
    }

    /// The perceptrons of the `mlp` baseline. They follow their own recipes, but for no more epochs than the
    /// model that they stand beside, and on the same loss.
    pub(super) fn graphless(&self, beside: &Recipe) -> Result<Vec<Candidate>> {
        let make = |name| {
            let mut recipe = Recipe::new(name, self.task.problem())?;
            if !specialist::is_named(self.options) {
                recipe.epochs = recipe.epochs.min(beside.epochs);
            }
            super::shapes::limit_batches(self.dataset, &mut recipe);
            (recipe.regression_loss, recipe.class_weights) =
                (self.task.objective(beside), beside.class_weights);
            recipe.normalize_rows &= self.suits_row_scaling();
            let network = ModelConfig::new(name, self.task.problem(), &Settings::default())?;
            let transforms = Vec::from_iter(super::shapes::position_features(self.dataset)?);
            Ok(self.with_scaling(Candidate { network, recipe, transforms, start: None, probe: None }))
        };
        self.perceptrons().iter().copied().map(make).collect()
    }

    fn perceptrons(&self) -> &'static [&'static str] {
        match self.task.prediction() {
            Prediction::Nodes if self.has_many_labels() => &[RESIDUAL_MLP],
            Prediction::Nodes if self.options.model.is_none() || !self.has_few_labels() => {
                &[MLP, RESIDUAL_MLP]
            }
            // Features that were made from the edges are no way to do without them.
            Prediction::Links if !self.dataset.has_node_features() => &[],
            _ => &[MLP],
        }
    }

    /// The rule behind `--model auto`: each model's name, and whether it learns a vector for each node.
    fn suited(&self) -> Vec<(&'static str, bool)> {
        let (dataset, prediction) = (self.dataset, self.task.prediction());
        let edge_features = dataset.edge_features().is_some();
        let mut names = match prediction {
            _ if self.options.budget.is_some() => return vec![("gatedgcn", false)],
            Prediction::Nodes if dataset.graph().schema().is_some() => vec!["res-sage", "res-rgcn", "sage"],
            _ if dataset.is_images() || dataset.is_correspondence() => return vec![("spline", false)],
            _ if dataset.is_shapes() && dataset.graph().edge_count() == 0 => vec!["pointnet2", "dgcnn"],
            _ if dataset.is_shapes() => vec!["pointnet"],
            Prediction::Graphs if dataset.is_conformers() => return vec![("schnet", false)],
            Prediction::Nodes if self.has_few_labels() => vec!["gcn", "gat", "res-gcn", "res-sage"],
            Prediction::Nodes => vec!["res-gcn", "res-sage"],
            Prediction::NodesOfManyGraphs => vec!["sage"],
            Prediction::EdgesOfManyGraphs => return vec![("gatedgcn", false)],
            Prediction::Graphs if dataset.is_molecules() => vec![super::molecules::HIMP, "gine", "res-gine"],
            Prediction::Graphs if edge_features => vec!["gine", "res-gine"],
            Prediction::Graphs => vec!["res-gin", "res-gcn", "gin"],
            _ => vec!["gcn", "sage"],
        };
        if prediction != Prediction::Graphs && edge_features {
            names.push("res-gine");
        }
        if dataset.positions().is_some() && !dataset.is_shapes() {
            names.insert(0, "pointnet");
        }
        if dataset.graph().member_count() > 1 && dataset.graph().node_count() > MOST_NODES_TO_COMPARE {
            names.truncate(1);
        }
        if matches!(prediction, Prediction::Nodes | Prediction::Edges) {
            names.extend(self.perceptrons());
        }
        let mut suited: Vec<_> = names.into_iter().map(|name| (name, false)).collect();
        let takes_ids = dataset.graph().member_count() == 1
            && dataset.node_features().cardinalities().is_none()
            && dataset.node_features().one_hot_categories().is_empty()
            && !self.options.transforms.contains(&Transform::node_ids());
        let lacks_features = !dataset.has_node_features() || dataset.kinds().is_some();
        if takes_ids
            && prediction != Prediction::Graphs
            && (lacks_features || prediction == Prediction::Edges)
        {
            suited.push((if prediction == Prediction::Nodes { "res-gcn" } else { "gcn" }, true));
        }
        suited
    }

    fn candidate(&self, name: &str, node_ids: bool) -> Result<Candidate> {
        let problem = self.task.problem();
        let (mut settings, mut own) = (self.options.architecture.clone(), Recipe::new(name, problem)?);
        super::molecules::adapt(name, self.task, self.options, &mut settings, &mut own);
        if self.dataset.is_shapes() {
            own.epochs = super::shapes::epochs(&own, self.examples);
        }
        let network = match self.options.budget {
            Some(budget) => {
                own = super::budget::recipe(budget, name, self.task, self.examples)?;
                super::budget::network(budget, name, &settings, self.task, self.dataset)?
            }
            None => ModelConfig::new(name, problem, &settings)?,
        };
        super::shapes::limit_batches(self.dataset, &mut own);
        if self.options.model.is_none() && self.options.budget.is_none() {
            own.class_weights = self.weighting();
            own.regression_loss = self.task.loss_of_metric();
            if self.has_many_labels() {
                own.patience = PATIENCE_WITH_MANY_LABELS;
            }
            // By accuracy, the best epoch could be one that never names the rare class.
            if own.class_weights != Weighting::None && self.task.metric() == Metric::Accuracy {
                own.watch = Watch::Loss;
            }
        }
        let mut recipe = self.options.recipe(own, self.task.prediction())?;
        recipe.normalize_rows &= self.suits_row_scaling();
        Ok(Candidate {
            network,
            recipe,
            transforms: Vec::from_iter(node_ids.then_some(Transform::node_ids())),
            start: None,
            probe: None,
        })
    }

    fn with_scaling(&self, mut candidate: Candidate) -> Candidate {
        candidate.recipe.normalize_rows &= !self.options.raw_features;
        candidate.transforms.extend(candidate.recipe.normalize_rows.then_some(Transform::row_normalize()));
        candidate
    }

    /// The weights that rare classes get when the user has set neither them nor the model.
    fn weighting(&self) -> Weighting {
        let left_open = self.options.model.is_none()
            && self.options.class_weights.is_none()
            && self.options.budget.is_none();
        match self.task.metric() {
            _ if !left_open || self.imbalance < RARE => Weighting::None,
            Metric::BalancedAccuracy => Weighting::Balanced,
            Metric::Accuracy if self.task.has_chosen_metric() => Weighting::None,
            _ => Weighting::Root,
        }
    }

    fn has_many_labels(&self) -> bool {
        self.task.prediction() == Prediction::Nodes && self.examples > MANY_LABELS && !self.has_few_labels()
    }

    fn has_few_labels(&self) -> bool {
        self.examples <= MOST_LABELS_AN_OUTPUT * self.task.outputs()
    }

    /// Whether the data is like the citation graphs whose recipes scale each row to sum to 1: short bags of
    /// words, and few labels. The small inputs restrain a model there, and elsewhere they keep it from fitting.
    fn suits_row_scaling(&self) -> bool {
        self.has_few_labels() && has_short_bags(self.dataset, self.options)
    }
}

/// Whether the nodes' features are short bags of words that no transform has scaled.
pub(super) fn has_short_bags(dataset: &Dataset, options: &Options) -> bool {
    let features = dataset.node_features().tensor();
    let short_bags = features.sparse_parts().is_some_and(|(_, _, values)| {
        values.len() <= MOST_WORDS_A_NODE * features.rows() && values.iter().all(|&value| value >= 0.0)
    });
    short_bags && !dataset.has_derived_features() && !options.transforms.contains(&Transform::row_normalize())
}
