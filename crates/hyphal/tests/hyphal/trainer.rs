use hyphal::data::{Dataset, Features, Level, ReadOptions, Split, Targets};
use hyphal::metric::{Metric, Truth};
use hyphal::nn::Linear;
use hyphal::nn::loss::Objective;
use hyphal::nn::model::{ModelConfig, Recipe, Settings};
use hyphal::task::Task;
use hyphal::train::{Splitting, Trainer};
use hyphal::{Init, Input, Layer, Random, Reduce, Result, Scope, Tensor, store, with_threads};

use crate::common::{Folder, assert_says, bits, communities, experiment, noise, weight_bits};

const NODES: usize = 300;

fn names(count: usize) -> Vec<String> {
    (0..count).map(|name| format!("t{name}")).collect()
}

fn third(nodes: usize, which: usize) -> Vec<u32> {
    (which * nodes / 3..(which + 1) * nodes / 3).map(|node| node as u32).collect()
}

/// Three communities. A node's own features hint at its community, and its neighbours' together all but tell
/// it.
fn one_graph(targets: Targets) -> Dataset {
    let (nodes, random) = (targets.values().rows(), &mut Random::new(0));
    let hints = (0..nodes * 6).map(|at| f32::from(at % 6 == at / 6 % 3)).collect();
    let features = Tensor::new(hints, &[nodes, 6]).unwrap().add(&noise(nodes, 6, random)).unwrap();
    let split = Split::new(Level::Node, third(nodes, 0), third(nodes, 1), third(nodes, 2)).unwrap();
    let builder = Dataset::builder(communities(nodes, 12, 3, random), Features::numbers(features).unwrap());
    builder.targets(targets).split(split).build().unwrap()
}

fn classes(nodes: usize, class: impl Fn(u32) -> u32) -> Dataset {
    one_graph(Targets::classes(Level::Node, (0..nodes as u32).map(class).collect(), names(3)).unwrap())
}

fn numbers(value: impl Fn(usize) -> f32) -> Dataset {
    one_graph(Targets::numbers(Level::Node, (0..NODES).map(value).collect(), names(1)).unwrap())
}

fn own_model(outputs: usize) -> impl Layer {
    move |scope: &Scope, input: &Input| {
        let heard = input.graph().propagate(Reduce::Mean, |edge| edge.source(input.nodes()))?;
        Linear::new(outputs).apply(scope, &heard)
    }
}

fn refusal(model: &dyn Layer, rate: f64) -> String {
    let dataset = classes(NODES, |node| node % 3);
    Trainer::new(&dataset).unwrap().rate(rate).fit(model, &dataset.splits()[0]).err().unwrap().to_string()
}

#[test]
fn a_users_own_layer_learns_and_is_scored_on_the_test_set() -> Result<()> {
    let (dataset, model) = (classes(NODES, |node| node % 3), own_model(3));
    let fit = Trainer::new(&dataset)?.rate(0.05).fit(&model, &dataset.splits()[0])?;
    let test = Tensor::new(third(NODES, 2), &[NODES / 3])?;
    let truth = dataset.targets().unwrap().values().take(&test)?.to_vec()?;
    let score =
        Metric::Accuracy.score(&fit.predict(&dataset.input())?.take(&test)?, Truth::Classes(&truth))?;
    assert_eq!(fit.run().test, score.value());
    assert!(score.value() > 0.9, "{score:?}");
    Ok(())
}

#[test]
fn the_graph_beats_the_baselines_where_it_matters() -> Result<()> {
    let report = experiment(classes(NODES, |node| node % 3), |_| {})?;
    assert!(report.test > report.baselines["mlp"] + 0.2, "{report:?}");
    // Class 0 has 34 of the 100 training nodes, and 33 of the test nodes.
    assert_eq!(report.baselines["majority"], 0.33);
    Ok(())
}

#[test]
fn test_targets_reach_neither_the_weights_nor_the_choice_of_epoch() -> Result<()> {
    let is_test = |node: usize| node >= 2 * NODES / 3;
    let of_classes =
        [0, 1].map(|shift| classes(NODES, |node| (node + shift * u32::from(is_test(node as _))) % 3));
    let of_numbers =
        [0.0, 1e4].map(|shift| numbers(|node| (node % 3 * 50) as f32 + shift * f32::from(is_test(node))));
    for [honest, altered] in [of_classes, of_numbers] {
        let model = own_model(Task::of(&honest)?.outputs());
        let fit = |dataset: &Dataset| Trainer::new(dataset)?.epochs(40).fit(&model, &dataset.splits()[0]);
        let (first, second) = (fit(&honest)?, fit(&altered)?);
        assert_eq!(bits(&first.predict(&honest.input())?), bits(&second.predict(&honest.input())?));
        assert_ne!(first.run().test, second.run().test);
    }
    Ok(())
}

#[test]
fn validation_targets_are_not_learnt_from() -> Result<()> {
    let (model, validation) = (own_model(3), third(NODES, 1));
    let [first, second] = [0, 1].map(|shift| {
        let dataset = classes(NODES, |node| (node + shift * u32::from(validation.contains(&node))) % 3);
        let trainer = Trainer::new(&dataset).unwrap().epochs(10).eval_every(0);
        weight_bits(trainer.fit(&model, &dataset.splits()[0]).unwrap().parameters())
    });
    assert_eq!(first, second);
    Ok(())
}

#[test]
fn patience_stops_the_run_and_the_best_epochs_weights_are_kept() -> Result<()> {
    // The validation classes are wrong on purpose, so that learning soon makes things worse there.
    let validation = third(NODES, 1);
    let (dataset, model) =
        (classes(NODES, |node| (node + u32::from(validation.contains(&node))) % 3), own_model(3));
    let mut recipe = Recipe::new("mlp", Task::of(&dataset)?.problem())?;
    recipe.patience = 7;
    let stopped = Trainer::new(&dataset)?.recipe(recipe).fit(&model, &dataset.splits()[0])?;
    let best_epoch = stopped.run().best_epoch;
    assert_eq!(stopped.run().epochs, best_epoch + 7);

    let shorter =
        Trainer::new(&dataset)?.epochs(best_epoch).eval_every(0).fit(&model, &dataset.splits()[0])?;
    assert_eq!(weight_bits(stopped.parameters()), weight_bits(shorter.parameters()));
    assert_eq!(stopped.run().test, shorter.run().test);
    Ok(())
}

#[test]
fn numbers_of_any_scale_are_learnt_and_given_in_their_own_units() -> Result<()> {
    for (offset, unit) in [(0.0, 1.0), (5e4, 1e3), (0.0, 1e-6)] {
        let (dataset, model) = (numbers(|node| offset + unit * (node % 3) as f32), own_model(1));
        let fit = Trainer::new(&dataset)?.rate(0.05).fit(&model, &dataset.splits()[0])?;
        // Always guessing the mean would give 0.82.
        assert!((0.1..0.5).contains(&(fit.run().test / f64::from(unit))), "{:?}", fit.run());

        let (folder, input) = (Folder::new(), dataset.input());
        let predictions = fit.predict(&input)?;
        assert!((predictions.mean_all()?.item()? as f32 - offset - unit).abs() < 0.2 * unit);
        store::save(folder.path("model"), &fit.record(&input)?, fit.parameters())?;
        let (program, parameters) = store::load(folder.path("model"))?;
        assert_eq!(bits(&program.forward(&parameters.evaluation(), &input)?), bits(&predictions));
    }
    Ok(())
}

#[test]
fn the_metric_chooses_the_loss_of_numbers() -> Result<()> {
    // With a model that stays at 0, the loss is the mean size, or square, of the targets -2 and 2.
    let dataset = numbers(|node| if node % 2 == 0 { -2.0 } else { 2.0 });
    let zero = |scope: &Scope, input: &Input| own_model(1).forward(scope, input)?.scale(0.0);
    for (metric, objective, loss) in
        [(Metric::Mae, Objective::Absolute, 2.0), (Metric::Rmse, Objective::Squared, 4.0)]
    {
        let fit = Trainer::new(&dataset)?.metric(metric)?.epochs(1).fit(&zero, &dataset.splits()[0])?;
        assert_eq!(fit.run().training_loss, loss);
        let report = experiment(dataset.clone(), |options| options.metric = Some(metric))?;
        assert_eq!((report.loss, report.baselines["mean"]), (objective, 2.0));
    }
    Ok(())
}

#[test]
fn labels_with_gaps_train_and_a_label_with_one_answer_is_left_out_with_a_warning() -> Result<()> {
    let row = |node: usize| [if node.is_multiple_of(4) { f32::NAN } else { f32::from(node % 3 == 1) }, 1.0];
    let dataset = one_graph(Targets::labels(Level::Node, (0..NODES).flat_map(row).collect(), names(2))?);
    let report = experiment(dataset, |_| {})?;
    assert!(report.metric == Metric::RocAuc && report.test > 0.9, "{report:?}");
    assert_eq!(report.baselines["majority"], 0.5);
    assert_says(report.warnings.join("\n"), &["test set, roc_auc leaves out", "\"t1\""]);
    Ok(())
}

#[test]
fn a_metric_that_is_undefined_on_a_set_is_refused_before_training() -> Result<()> {
    let labels = (0..NODES).map(|node| f32::from(node % 2 == 0 && node < 2 * NODES / 3)).collect();
    let (dataset, model) = (one_graph(Targets::labels(Level::Node, labels, names(1))?), own_model(1));
    let fit =
        Trainer::new(&dataset)?.fit_observed(&model, &dataset.splits()[0], |_| panic!("training began"));
    assert_says(fit.err().unwrap(), &["test set", "roc_auc", "positive and a negative"]);
    Ok(())
}

#[test]
fn runs_take_the_stored_splits_in_turn_on_successive_seeds() -> Result<()> {
    let plain = classes(NODES, |node| node % 3);
    let turned = Split::new(Level::Node, third(NODES, 2), third(NODES, 0), third(NODES, 1))?;
    let with = |splits: &[&Split]| {
        let builder = Dataset::builder(plain.graph().clone(), plain.node_features().clone());
        splits
            .iter()
            .fold(builder.targets(plain.targets().cloned()), |all, &one| all.split(one.clone()))
            .build()
    };
    let splits = [&plain.splits()[0], &turned];
    let all = experiment(with(&splits)?, |options| (options.runs, options.seed) = (Some(3), 5))?;
    for (index, run) in all.runs.iter().enumerate() {
        let alone = experiment(with(&[splits[index % 2]])?, |options| options.seed = 5 + index as u64)?;
        assert_eq!(&alone.runs[0], run);
    }
    assert!((all.test - all.runs.iter().map(|run| run.test).sum::<f64>() / 3.0).abs() < 1e-12);

    let folded = experiment(plain.clone(), |options| {
        (options.runs, options.splitting) = (Some(2), Some(Splitting::Folds(3)))
    })?;
    assert_eq!(folded.runs.len(), 6);
    Ok(())
}

#[test]
fn settings_that_one_graph_has_no_use_for_are_refused() {
    let dataset = || classes(NODES, |node| node % 3);
    assert_says(experiment(dataset(), |o| o.batch_size = Some(8)).unwrap_err(), &["batch-size", "no effect"]);
    assert_says(
        experiment(dataset(), |o| o.raw_features = true).unwrap_err(),
        &["raw-features", "no effect"],
    );
}

#[test]
fn only_short_bags_of_words_with_few_labels_are_scaled() -> Result<()> {
    const VOCABULARY: usize = 400;
    let plain = classes(NODES, |node| node % 3);
    let is_scaled = |words: usize, labels: u32| -> Result<bool> {
        let bags = (0..NODES * VOCABULARY).map(|at| f32::from(at % VOCABULARY < words)).collect();
        let features = Features::numbers(Tensor::new(bags, &[NODES, VOCABULARY])?.compact()?)?;
        let split =
            Split::new(Level::Node, (0..labels).collect(), (200..250).collect(), (250..300).collect())?;
        let builder = Dataset::builder(plain.graph().clone(), features).targets(plain.targets().cloned());
        Ok(experiment(builder.split(split).build()?, |options| options.epochs = Some(1))?
            .recipe
            .normalize_rows)
    };
    assert_eq!([is_scaled(100, 120)?, is_scaled(101, 120)?, is_scaled(100, 121)?], [true, false, false]);
    Ok(())
}

#[test]
fn the_weights_have_the_same_bits_on_any_number_of_threads() -> Result<()> {
    // Large enough that every kernel is cut into several tasks.
    let (one, many) = (classes(3000, |node| node % 3), Dataset::open("cluster:24", &ReadOptions::new())?);
    for (dataset, name) in [(&one, "gcn"), (&one, "gat"), (&one, "gatv2"), (&many, "sage"), (&many, "gin")] {
        let model = ModelConfig::new(name, Task::of(dataset)?.problem(), &Settings::default())?.build()?;
        let train = || Trainer::new(dataset)?.epochs(2).fit(&model, &dataset.splits()[0]);
        let [alone, paired, three] =
            [1, 2, 3].map(|threads| with_threads(Some(threads), train).unwrap().unwrap());
        for other in [paired, three] {
            assert!(weight_bits(alone.parameters()) == weight_bits(other.parameters()), "{name}");
            assert_eq!(alone.run(), other.run());
        }
    }
    Ok(())
}

#[test]
fn a_number_that_is_not_finite_is_traced_to_its_operation() {
    let linear = |scope: &Scope, input: &Input| own_model(3).forward(scope, input);
    let in_the_loss = |scope: &Scope, input: &Input| linear(scope, input)?.ln()?.tanh();
    assert_says(refusal(&in_the_loss, 0.01), &["the loss", "epoch 1", "began in ln", "--lr"]);

    let in_the_gradient = |scope: &Scope, input: &Input| {
        linear(scope, input)?.add(&scope.parameter("zero", &[3], Init::Constant(0.0))?.sqrt()?)
    };
    assert_says(refusal(&in_the_gradient, 0.01), &["the gradient", "epoch 1", "sqrt"]);

    let in_evaluation = |scope: &Scope, input: &Input| {
        if scope.is_training() { linear(scope, input) } else { in_the_loss(scope, input) }
    };
    assert_says(refusal(&in_evaluation, 0.01), &["a prediction", "epoch 1", "began in ln"]);
    assert_says(refusal(&linear, 1e300), &["epoch 1", "optimiser's update"]);
}

#[test]
fn an_output_of_the_wrong_shape_is_refused() {
    assert_says(refusal(&own_model(4), 0.01), &["[300, 4]", "[300, 3]", "a row for each node"]);
}
