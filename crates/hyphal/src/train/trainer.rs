//! The one training loop.

use std::time::Instant;

use hyphal_core::{Error, Layer, Parameters, Result, matrix_product_seconds};
use hyphal_data::{Dataset, Split};
use hyphal_nn::model::{Recipe, Watch};
use hyphal_nn::optim::Schedule;

use super::fit::{Fit, Timing};
use super::learner::Learner;
use super::report::Run;
use super::source::Source;
use crate::metric::{Metric, Score};
use crate::task::{Answers, Scaling, Task};

/// Fits models to a dataset, and keeps the weights of the epoch that was best on the validation set.
///
/// The test set is scored once, with those weights. Call it inside [`with_threads`](crate::with_threads) for
/// the best speed; the result is the same on any number of threads.
#[derive(Clone, Debug)]
#[must_use]
pub struct Trainer<'a> {
    dataset: &'a Dataset,
    task: Task,
    recipe: Recipe,
    eval_every: usize,
    seed: u64,
}

/// Where a run stands after a training step.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Progress {
    /// The epoch, counted from 1.
    pub epoch: usize,
    /// The most epochs that will be run.
    pub epochs: usize,
    /// The batches of this epoch that are done.
    pub batch: usize,
    /// The batches in an epoch.
    pub batches: usize,
    /// The mean training loss of this epoch so far.
    pub loss: f64,
    /// The latest validation score.
    pub validation: Option<f64>,
}

/// The weights after an epoch, and how they did on the validation set.
struct Checkpoint {
    parameters: Parameters,
    epoch: usize,
    loss: f64,
    score: Score,
}

/// A set that is scored but not learnt from.
struct HeldOut {
    answers: Answers,
    source: Source,
}

impl<'a> Trainer<'a> {
    /// A trainer for the dataset's own [`Task`], with a recipe that suits that kind of task, and seed 0.
    pub fn new(dataset: &'a Dataset) -> Result<Self> {
        let task = Task::of(dataset)?;
        let recipe = Recipe::new(super::baseline::MLP, task.problem())?;
        Ok(Self::for_task(dataset, task, recipe))
    }

    pub(super) fn for_task(dataset: &'a Dataset, task: Task, recipe: Recipe) -> Self {
        Self { dataset, task, recipe, eval_every: 1, seed: 0 }
    }

    /// Judges by another metric; see [`Task::with_metric`].
    pub fn metric(self, metric: Metric) -> Result<Self> {
        Ok(Self { task: self.task.with_metric(metric)?, ..self })
    }

    /// Replaces the whole recipe. A trainer takes the features as they are: to follow
    /// [`Recipe::normalize_rows`], transform the dataset first.
    pub fn recipe(self, recipe: Recipe) -> Self {
        Self { recipe, ..self }
    }

    /// Sets the most epochs to run.
    pub fn epochs(mut self, epochs: usize) -> Self {
        self.recipe.epochs = epochs;
        self
    }

    /// Sets the learning rate.
    pub fn rate(mut self, rate: f64) -> Self {
        self.recipe.rate = rate;
        self
    }

    /// Validates after every so many epochs (by default 1), and after the last. With 0, only after the last.
    pub fn eval_every(self, eval_every: usize) -> Self {
        Self { eval_every, ..self }
    }

    /// Seeds the weights, dropout and the order of the batches.
    pub fn seed(self, seed: u64) -> Self {
        Self { seed, ..self }
    }

    /// Trains `model`, which gives [`Task::outputs`] numbers for each node or each graph, from fresh weights.
    pub fn fit<'m>(&self, model: &'m dyn Layer, split: &Split) -> Result<Fit<'m>> {
        self.fit_observed(model, split, |_| {})
    }

    /// As [`fit`](Self::fit), calling `observe` after every step.
    pub fn fit_observed<'m>(
        &self,
        model: &'m dyn Layer,
        split: &Split,
        mut observe: impl FnMut(&Progress),
    ) -> Result<Fit<'m>> {
        let Self { dataset, task, recipe, .. } = self;
        self.check()?;
        dataset.check_split(split)?;
        let validation = self.held_out("validation", split.validation())?;
        let test = self.held_out("test", split.test())?;
        let answers = Answers::of(task, dataset, split.train())?;
        let source = Source::new(dataset, split.train(), &answers, recipe.batch_size)?.shuffled(self.seed);
        let scaling = Scaling::fit(task, &answers)?;
        let learner = Learner { model, task, objective: task.objective(recipe), scaling };

        let (best, last, timing) = self.train(&learner, &source, &validation, &mut observe)?;

        let outputs = test.source.outputs(|batch| learner.outputs(&best.parameters, batch, best.epoch))?;
        let predictions = learner.scaling.restore(&outputs)?;
        let score = test.answers.score(task.metric(), &predictions)?;
        let defined = |metric| Some((metric, test.answers.score(metric, &predictions).ok()?.value()));
        let unseen = answers.counts()?.into_iter().enumerate().filter(|&(_, count)| count == 0);
        let warnings = [
            self.warning("the training set has no example of", unseen.map(|(output, _)| output)),
            self.left_out("validation", &best.score),
            self.left_out("test", &score),
        ];
        let run = Run {
            seed: self.seed,
            test: score.value(),
            validation: best.score.value(),
            metrics: task.metrics().filter_map(defined).collect(),
            training_loss: last.loss,
            epochs: last.epoch,
            best_epoch: best.epoch,
            warnings: warnings.into_iter().flatten().collect(),
        };
        Ok(Fit { model, scaling: learner.scaling, parameters: best.parameters, run, timing })
    }

    fn train(
        &self,
        learner: &Learner,
        source: &Source,
        validation: &HeldOut,
        observe: &mut dyn FnMut(&Progress),
    ) -> Result<(Checkpoint, Progress, Timing)> {
        let Recipe { epochs, patience, .. } = self.recipe;
        let parameters = Parameters::new(self.seed);
        let (mut optimizer, mut scheduler) = (self.recipe.optimizer(), self.recipe.scheduler()?);
        let batches = source.batch_count();
        let mut progress = Progress { epoch: 0, epochs, batch: 0, batches, loss: 0.0, validation: None };
        let (mut best, mut timing, mut step) = (None::<Checkpoint>, Timing::default(), 0);
        loop {
            let (start, products_before) = (Instant::now(), matrix_product_seconds());
            let (epoch, mut loss_sum, mut rows) = (progress.epoch + 1, 0.0, 0);
            (progress.epoch, progress.batch) = (epoch, 0);
            optimizer.set_rate(scheduler.rate());
            source.for_each(epoch, |batch| {
                let (loss, gradients) = learner.gradients(&parameters, batch, epoch, step)?;
                optimizer.step(&parameters, gradients)?;
                step += 1;
                loss_sum += loss * batch.targets.rows() as f64;
                rows += batch.targets.rows();
                (progress.batch, progress.loss) = (progress.batch + 1, loss_sum / rows.max(1) as f64);
                observe(&progress);
                Ok(())
            })?;
            timing.epoch_seconds.push(start.elapsed().as_secs_f64());
            timing.product_seconds += matrix_product_seconds() - products_before;

            if epoch < epochs && !epoch.is_multiple_of(self.eval_every) {
                scheduler.end_epoch(None);
                continue;
            }
            let latest = self.validate(learner, validation, &parameters, epoch)?;
            scheduler.end_epoch(Some(latest.loss));
            progress.validation = Some(latest.score.value());
            let kept = match best.take() {
                Some(earlier) if !self.improves(&latest, &earlier) => earlier,
                _ => latest,
            };
            if epoch == epochs || (patience > 0 && epoch - kept.epoch >= patience) {
                return Ok((kept, progress, timing));
            }
            best = Some(kept);
        }
    }

    fn validate(
        &self,
        learner: &Learner,
        set: &HeldOut,
        parameters: &Parameters,
        epoch: usize,
    ) -> Result<Checkpoint> {
        let outputs = set.source.outputs(|batch| learner.outputs(parameters, batch, epoch))?;
        let loss =
            learner.objective.of(&outputs, &learner.scaling.standardise(set.answers.values())?)?.item()?;
        let score = set.answers.score(self.task.metric(), &learner.scaling.restore(&outputs)?)?;
        Ok(Checkpoint { parameters: parameters.snapshot(), epoch, loss, score })
    }

    /// Scores on a small set often tie, and then the loss decides.
    fn improves(&self, latest: &Checkpoint, best: &Checkpoint) -> bool {
        let (score, best_score) = (latest.score.value(), best.score.value());
        if self.recipe.watch == Watch::Loss || score == best_score {
            return latest.loss < best.loss;
        }
        self.task.metric().prefers(score, best_score)
    }

    /// Refuses a set that the metric is undefined on before any time is spent on training.
    fn held_out(&self, name: &str, ids: &[u32]) -> Result<HeldOut> {
        let answers = Answers::of(&self.task, self.dataset, ids)?;
        answers.score_constant(self.task.metric(), &vec![0.0; self.task.outputs()]).map_err(|cause| {
            Error::new(
                "train",
                format!("the {name} set can't be scored ({cause}); choose another metric or split"),
            )
        })?;
        Ok(HeldOut { source: Source::new(self.dataset, ids, &answers, self.recipe.batch_size)?, answers })
    }

    fn left_out(&self, set: &str, score: &Score) -> Option<String> {
        let lead = format!(
            "on the {set} set, {} leaves out the targets that it is undefined for:",
            self.task.metric()
        );
        self.warning(&lead, score.left_out().iter().copied())
    }

    /// A sentence about some of the classes or target columns, unless there are none.
    fn warning(&self, lead: &str, outputs: impl Iterator<Item = usize>) -> Option<String> {
        const MOST_NAMED: usize = 10;
        let names: Vec<_> =
            outputs.map(|output| format!("{:?}", self.task.targets().names()[output])).collect();
        let (named, others) = names.split_at(names.len().min(MOST_NAMED));
        let more = if others.is_empty() { String::new() } else { format!(" and {} more", others.len()) };
        (!named.is_empty()).then(|| format!("{lead} {}{more}", named.join(", ")))
    }

    fn check(&self) -> Result<()> {
        let Recipe { epochs, rate, patience, schedule, .. } = self.recipe;
        let never_validates = self.eval_every == 0;
        let cause = if epochs == 0 {
            "`epochs` must be at least 1".into()
        } else if !(rate.is_finite() && rate > 0.0) {
            format!("the learning rate must be a finite number above 0, not {rate}")
        } else if never_validates && patience > 0 {
            "`patience` waits on validation, and `eval-every` 0 validates only at the end".into()
        } else if never_validates && matches!(schedule, Schedule::Plateau { .. }) {
            "the plateau schedule follows validation, and `eval-every` 0 validates only at the end".into()
        } else {
            return Ok(());
        };
        Err(Error::new("train", cause))
    }
}
