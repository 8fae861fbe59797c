//! A named model over several runs or folds, beside baselines.

use std::collections::BTreeMap;

use hyphal_core::{Error, Result};
use hyphal_data::{Dataset, Split, Transform};
use hyphal_nn::model::{ModelConfig, Prediction, Recipe};
use hyphal_nn::registry::{self, Ability};

use super::baseline::{self, Graphless, MLP};
use super::fit::Timing;
use super::options::no_effect;
use super::{Options, Progress, Report, Run, Splitting, Trainer};
use crate::metric::{mean, standard_deviation};
use crate::task::Task;

const MOST_RUNS: usize = 10_000;
/// The share of a random split that is for validation, and again for testing.
const HELD_OUT_SHARE: f64 = 0.1;
/// About twice those of the Planetoid graphs, which have 18 to 50 words a node and 20 labels a class.
const MOST_WORDS_A_NODE: usize = 100;
const MOST_LABELS_AN_OUTPUT: usize = 40;

/// A dataset, a model and a recipe that are known to fit together.
#[derive(Debug)]
pub struct Experiment {
    dataset: Dataset,
    task: Task,
    network: ModelConfig,
    recipe: Recipe,
    splitting: Splitting,
    repeats: usize,
    options: Options,
    notes: Vec<String>,
}

/// Which of an experiment's trainings is under way.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Stage<'a> {
    /// The name of the model or the baseline.
    pub model: &'a str,
    /// The run or fold, counted from 1.
    pub run: usize,
    /// All the runs and folds.
    pub runs: usize,
}

impl Experiment {
    /// Transforms the data, and settles all that `options` leaves open.
    pub fn new(dataset: Dataset, options: &Options) -> Result<Self> {
        let mut dataset = options.transforms.iter().copied().try_fold(dataset, Dataset::transformed)?;
        let task = task(&dataset, options)?;
        let mut notes = Vec::new();
        let name = options.model.as_deref().unwrap_or_else(|| {
            let (name, reason) = suited_model(&dataset, &task);
            notes.push(format!("chose the model {name}, for {reason}"));
            name
        });
        let network = ModelConfig::new(name, task.problem(), &options.architecture)?;
        let mut recipe = options.recipe(Recipe::new(name, task.problem())?, task.prediction())?;
        if dataset.edge_features().is_some() && !registry::model(name)?.has(Ability::EdgeFeatures) {
            notes.push(format!("{} does not read the edge features", network.name()));
        }

        let repeats = options.runs.unwrap_or(1);
        if !(1..=MOST_RUNS).contains(&repeats) {
            return Err(Error::new("train", format!("`runs` must be from 1 to {MOST_RUNS}, not {repeats}")));
        }
        let splitting = splitting(&dataset, options, repeats, &mut notes)?;

        let first_split = &splits(&dataset, splitting, 0, options.seed)?[0];
        let normalized = options.transforms.contains(&Transform::RowNormalize);
        recipe.normalize_rows &= !normalized && suits_row_scaling(&dataset, &task, first_split);
        if options.raw_features && !std::mem::take(&mut recipe.normalize_rows) {
            return Err(no_effect("raw-features", "the recipe leaves these features as they are"));
        }
        if recipe.normalize_rows {
            dataset = dataset.transformed(Transform::RowNormalize)?;
            notes.push("scaled each node's features to sum to 1 (--raw-features leaves them)".into());
        }
        Ok(Self { dataset, task, network, recipe, splitting, repeats, options: options.clone(), notes })
    }

    /// The choices that were made for the user, each in a sentence.
    pub fn notes(&self) -> &[String] {
        &self.notes
    }

    /// Trains and scores, calling `observe` after every step.
    pub fn run(&self, mut observe: impl FnMut(&Stage, &Progress)) -> Result<Report> {
        let Self { dataset, task, options, .. } = self;
        let model = self.network.build()?;
        let wants_mlp = !options.no_baselines && self.network.name() != MLP;
        let graphless = wants_mlp.then(|| Graphless::new(task, dataset, &self.recipe)).transpose()?;
        let mut outcome = Outcome::default();
        for repeat in 0..self.repeats {
            let splits = splits(dataset, self.splitting, repeat, self.seed(outcome.runs.len()))?;
            for split in &splits {
                let (run, runs) = (outcome.runs.len(), self.repeats * splits.len());
                let stage = Stage { model: self.network.name(), run: run + 1, runs };
                let trainer = self.trainer(dataset, &self.recipe, run);
                let fit = trainer.fit_observed(&model, split, |progress| observe(&stage, progress))?;
                outcome.parameters = fit.parameters.count();
                outcome.timing.extend(fit.timing);
                outcome.runs.push(fit.run);

                if !options.no_baselines {
                    let (name, score) = baseline::constant(task, dataset, split)?;
                    outcome.baselines.entry(name).or_default().push(Ok(score));
                }
                if let Some(Graphless { dataset, model, recipe }) = &graphless {
                    let (stage, trainer) =
                        (Stage { model: MLP, ..stage }, self.trainer(dataset, recipe, run));
                    let fit = trainer.fit_observed(model, split, |progress| observe(&stage, progress));
                    outcome.baselines.entry(MLP).or_default().push(fit.map(|fit| fit.run.test));
                }
            }
        }
        Ok(self.report(outcome))
    }

    fn seed(&self, run: usize) -> u64 {
        self.options.seed.wrapping_add(run as u64)
    }

    fn trainer<'a>(&self, dataset: &'a Dataset, recipe: &Recipe, run: usize) -> Trainer<'a> {
        let trainer = Trainer::for_task(dataset, self.task.clone(), recipe.clone());
        trainer.eval_every(self.options.eval_every.unwrap_or(1)).seed(self.seed(run))
    }

    fn report(&self, outcome: Outcome) -> Report {
        let Outcome { runs, parameters, mut timing, baselines: scores } = outcome;
        let over_runs = |figure: fn(&Run) -> f64| mean(runs.iter().map(figure)).unwrap_or_default();
        let in_every_run = |metric| {
            let scores: Option<Vec<f64>> = runs.iter().map(|run| run.metrics.get(&metric).copied()).collect();
            Some((metric, mean(scores?)?))
        };
        let mut warnings = self.dataset.warnings().to_vec();
        for warning in runs.iter().flat_map(|run| &run.warnings) {
            if !warnings.contains(warning) {
                warnings.push(warning.clone());
            }
        }
        // A baseline that fails is no reason to lose the model's own result.
        let mut baselines = BTreeMap::new();
        for (name, scores) in scores {
            match scores.into_iter().collect::<Result<Vec<_>>>() {
                Ok(scores) => baselines.extend(mean(scores).map(|score| (name, score))),
                Err(cause) => warnings.push(format!("the {name} baseline failed ({cause})")),
            }
        }
        Report {
            dataset: self.dataset.name().into(),
            task: self.task.level().name(),
            model: self.network.name().into(),
            metric: self.task.metric(),
            test: over_runs(|run| run.test),
            test_std: standard_deviation(&runs.iter().map(|run| run.test).collect::<Vec<_>>())
                .unwrap_or_default(),
            validation: over_runs(|run| run.validation),
            metrics: self.task.metrics().filter_map(in_every_run).collect(),
            baselines,
            parameters,
            epochs: over_runs(|run| run.epochs as f64).round() as usize,
            loss: self.task.objective(&self.recipe),
            training_loss: over_runs(|run| run.training_loss),
            seconds_per_epoch: timing.median_epoch(),
            matrix_product_share: timing.product_share(),
            device: "cpu",
            scale: "full",
            parts: 1,
            split: match self.splitting {
                Splitting::Public => "public",
                Splitting::Random => "random",
                Splitting::Folds(_) => "folds",
            },
            network: self.network.clone(),
            recipe: self.recipe.clone(),
            notes: self.notes.clone(),
            warnings,
            runs,
        }
    }
}

/// What the runs so far have given.
#[derive(Default)]
struct Outcome {
    runs: Vec<Run>,
    parameters: usize,
    timing: Timing,
    baselines: BTreeMap<&'static str, Vec<Result<f64>>>,
}

fn task(dataset: &Dataset, options: &Options) -> Result<Task> {
    let task = Task::of(dataset)?;
    if let Some(asked) = options.task.filter(|&asked| asked != task.level()) {
        let (asked, found) = (asked.name(), task.level().name());
        let cause = format!("a {asked} task was asked for, but its targets belong to {found}s");
        return Err(Error::new(dataset.name(), cause));
    }
    match options.metric {
        Some(metric) => task.with_metric(metric),
        None => Ok(task),
    }
}

/// The rule behind `--model auto`: a model's name, and the reason.
fn suited_model(dataset: &Dataset, task: &Task) -> (&'static str, &'static str) {
    match task.prediction() {
        Prediction::Nodes => ("gcn", "the nodes of one graph"),
        Prediction::NodesOfManyGraphs => ("sage", "the nodes of many graphs"),
        _ if dataset.edge_features().is_some() => ("gine", "whole graphs with edge features"),
        _ => ("gin", "whole graphs without edge features"),
    }
}

/// Whether the data is like the citation graphs whose recipes scale each row to sum to 1: short bags of
/// words, and few labels. The small inputs restrain a model there, and elsewhere they keep it from fitting.
fn suits_row_scaling(dataset: &Dataset, task: &Task, split: &Split) -> bool {
    let features = dataset.node_features().tensor();
    let short_bags = features.sparse_parts().is_some_and(|(_, _, values)| {
        values.len() <= MOST_WORDS_A_NODE * features.rows() && values.iter().all(|&value| value >= 0.0)
    });
    short_bags && split.train().len() <= MOST_LABELS_AN_OUTPUT * task.outputs()
}

fn splits(dataset: &Dataset, splitting: Splitting, repeat: usize, seed: u64) -> Result<Vec<Split>> {
    let stored = dataset.splits();
    Ok(match splitting {
        Splitting::Public => vec![stored[repeat % stored.len()].clone()],
        Splitting::Random => vec![Split::random(dataset, HELD_OUT_SHARE, HELD_OUT_SHARE, seed)?],
        Splitting::Folds(count) => Split::folds(dataset, count, seed)?,
    })
}

fn splitting(
    dataset: &Dataset,
    options: &Options,
    repeats: usize,
    notes: &mut Vec<String>,
) -> Result<Splitting> {
    let stored = dataset.splits().len();
    match options.splitting {
        Some(Splitting::Public) if stored == 0 => {
            Err(Error::new(dataset.name(), "it has no public split; use --split random or --folds"))
        }
        None if stored == 0 => {
            notes.push("the data has no split of its own, so each run draws one: 80% / 10% / 10%".into());
            Ok(Splitting::Random)
        }
        None | Some(Splitting::Public) => {
            if repeats < stored {
                notes.push(format!(
                    "using {repeats} of the {stored} stored splits (--runs {stored} uses all)"
                ));
            }
            Ok(Splitting::Public)
        }
        Some(drawn) => Ok(drawn),
    }
}
