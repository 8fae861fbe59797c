//! What a dataset asks of a model: the shape of its outputs, a loss and a metric.

mod answers;
mod scaling;

use hyphal_core::{Error, Result};
use hyphal_data::{Dataset, Level, TargetKind, Targets};
use hyphal_nn::loss::Objective;
use hyphal_nn::model::{Features, Prediction, Problem, Recipe};

use crate::metric::Metric;
pub(crate) use answers::Answers;
pub(crate) use scaling::Scaling;

/// The thing to predict in a dataset, and how predictions are judged.
#[derive(Clone, Debug)]
pub struct Task {
    targets: Targets,
    prediction: Prediction,
    problem: Problem,
    usual_metric: Metric,
    chosen_metric: Option<Metric>,
}

impl Task {
    /// The task that the dataset's targets pose.
    ///
    /// Its metric is the dataset's official one, or else `accuracy` for classes, `roc_auc` for labels and
    /// `rmse` for numbers.
    pub fn of(dataset: &Dataset) -> Result<Self> {
        let refuse = |cause| Error::new(dataset.name(), cause);
        let targets = dataset.targets().ok_or_else(|| refuse("it has no targets to learn from"))?.clone();
        let outputs = targets.names().len();
        let usual_metric = match targets.kind() {
            TargetKind::Classes if outputs < 2 => {
                return Err(refuse("its targets need at least two classes"));
            }
            TargetKind::Classes => Metric::Accuracy,
            TargetKind::Labels => Metric::RocAuc,
            _ => Metric::Rmse,
        };
        let prediction = match (targets.level(), dataset.split_unit()) {
            (Level::Node, Level::Node) => Prediction::Nodes,
            (Level::Node, _) => Prediction::NodesOfManyGraphs,
            _ => Prediction::Graphs,
        };
        let mut problem = Problem::new(prediction, outputs).nodes(form(dataset.node_features()));
        if let Some(edges) = dataset.edge_features() {
            problem = problem.edges(form(edges));
        }
        let task = Self { targets, prediction, problem, usual_metric, chosen_metric: None };
        match dataset.metric() {
            Some(official) => task.with_metric(official.parse()?),
            None => Ok(task),
        }
    }

    /// The same task under another metric. `mae` also makes the loss absolute, and `rmse` makes it squared.
    pub fn with_metric(self, metric: Metric) -> Result<Self> {
        if self.metrics().all(|suited| suited != metric) {
            let names: Vec<_> = self.metrics().map(Metric::name).collect();
            let (kind, names) = (kind_name(self.targets.kind()), names.join(", "));
            return Err(Error::new("metric", format!("{metric} can't score {kind}; choose from {names}")));
        }
        Ok(Self { chosen_metric: Some(metric), ..self })
    }

    /// Whether a model gives a row for each node or for each graph.
    pub fn level(&self) -> Level {
        self.targets.level()
    }

    /// The width of a model's output: one number for each class, label or quantity.
    pub fn outputs(&self) -> usize {
        self.targets.names().len()
    }

    /// The metric that is reported first, and that picks the best epoch.
    pub fn metric(&self) -> Metric {
        self.chosen_metric.unwrap_or(self.usual_metric)
    }

    /// What a named model has to know of the data.
    pub fn problem(&self) -> &Problem {
        &self.problem
    }

    pub(crate) fn prediction(&self) -> Prediction {
        self.prediction
    }

    pub(crate) fn targets(&self) -> &Targets {
        &self.targets
    }

    /// Every metric that suits the targets.
    pub(crate) fn metrics(&self) -> impl Iterator<Item = Metric> + use<> {
        let numbers = self.targets.kind() == TargetKind::Numbers;
        Metric::ALL.iter().copied().filter(move |metric| metric.is_error() == numbers)
    }

    pub(crate) fn objective(&self, recipe: &Recipe) -> Objective {
        match (self.targets.kind(), self.chosen_metric) {
            (TargetKind::Classes, _) => Objective::CrossEntropy,
            (TargetKind::Labels, _) => Objective::BinaryCrossEntropy,
            (_, Some(Metric::Mae)) => Objective::Absolute,
            (_, Some(_)) => Objective::Squared,
            (_, None) => recipe.regression_loss,
        }
    }
}

pub(crate) fn kind_name(kind: TargetKind) -> &'static str {
    match kind {
        TargetKind::Classes => "classes",
        TargetKind::Labels => "labels",
        _ => "numbers",
    }
}

fn form(features: &hyphal_data::Features) -> Features {
    features.cardinalities().map_or(Features::Numbers, |counts| Features::Categories(counts.to_vec()))
}
