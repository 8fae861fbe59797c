//! Baselines, the choice of a model, and weights for rare classes.

use hyphal::data::{Dataset, Features, Level, Targets};
use hyphal::metric::Metric;
use hyphal::nn::model::Weighting;
use hyphal::{Random, Result, Tensor};

use crate::common::{Folder, assert_says, communities, experiment, noise};

const NODES: usize = 900;

/// A graph of so many `groups`, whose node `i` has a feature that is raised by `hint` times its class.
fn nodes(groups: usize, hint: f32, classes: Vec<u32>) -> Result<Dataset> {
    let random = &mut Random::new(0);
    let hints = classes.iter().flat_map(|&class| [hint * class as f32, 0.0, 0.0, 0.0]).collect();
    let features = Features::numbers(Tensor::new(hints, &[NODES, 4])?.add(&noise(NODES, 4, random))?)?;
    let names = (0..=*classes.iter().max().unwrap()).map(|class| class.to_string()).collect();
    let targets = Targets::classes(Level::Node, classes, names)?;
    Ok(Dataset::builder(communities(NODES, 6, groups, random), features).targets(targets).build()?)
}

fn thirds() -> Vec<u32> {
    (0..NODES as u32).map(|node| node % 3).collect()
}

/// Three standard errors of 270 answers are 0.09.
#[test]
fn shuffled_labels_score_at_chance() -> Result<()> {
    let mut classes = thirds();
    Random::new(5).shuffle(&mut classes);
    let report =
        experiment(nodes(3, 0.0, classes)?, |options| (options.runs, options.epochs) = (Some(3), Some(30)))?;
    for score in report.baselines.values().chain([&report.test]) {
        assert!((score - 1.0 / 3.0).abs() < 0.09, "{report:?}");
    }
    assert_says(report.warnings.join("\n"), &["the graph does not help"]);
    Ok(())
}

#[test]
fn labels_propagate_where_features_say_nothing() -> Result<()> {
    let report = experiment(nodes(3, 0.0, thirds())?, |options| options.epochs = Some(2))?;
    assert!(report.baselines["label_propagation"] == 1.0 && report.baselines["mlp"] < 0.5, "{report:?}");
    assert_says(report.warnings.join("\n"), &["not clearly better than the label_propagation baseline"]);
    Ok(())
}

#[test]
fn auto_keeps_the_graph_only_where_it_helps() -> Result<()> {
    let helped = experiment(nodes(3, 1.0, thirds())?, |_| {})?;
    let choice = &helped.choices[0];
    assert!(choice.tried.len() >= 4 && choice.tried.values().all(|&score| score <= helped.validation));
    assert!(!helped.model.contains("mlp") && !helped.warnings.join("\n").contains("help"), "{helped:?}");

    let unhelped = experiment(nodes(1, 3.0, thirds())?, |_| {})?;
    assert!(unhelped.model.contains("mlp") && unhelped.test == unhelped.baselines["mlp"], "{unhelped:?}");
    assert_says(unhelped.warnings.join("\n"), &["the graph does not help here"]);

    let named = experiment(nodes(1, 3.0, thirds())?, |options| options.model = Some("gcn".into()))?;
    assert_says(named.warnings.join("\n"), &["the graph does not help here", "an MLP that reads no edges"]);
    Ok(())
}

#[test]
fn a_rare_class_gets_weight_and_is_found_more_often() -> Result<()> {
    let dataset = nodes(1, 1.5, (0..NODES).map(|node| u32::from(node % 15 == 0)).collect())?;
    let auto = experiment(dataset.clone(), |options| options.epochs = Some(1))?;
    assert_eq!(auto.recipe.class_weights, Weighting::Root);
    assert_says(auto.notes.join("\n"), &["14 times", "--class-weights"]);

    let found = |weighting| {
        let report = experiment(dataset.clone(), |options| {
            (options.model, options.class_weights) = (Some("mlp".into()), Some(weighting));
            (options.eval_every, options.runs, options.no_baselines) = (Some(0), Some(5), true);
        });
        report.map(|report| report.metrics[&Metric::BalancedAccuracy])
    };
    let scores = (found(Weighting::None)?, found(Weighting::Balanced)?);
    assert!(scores.1 > scores.0 + 0.1, "{scores:?}");
    Ok(())
}

#[test]
fn fingerprints_tell_a_molecules_end() {
    let line =
        "train molecules.csv --smiles smiles --target end --model gcn --hidden 8 --layers 1 --epochs 50";
    assert_eq!(Folder::new().json(&format!("{line} --split-column part"))["baselines"]["fingerprint"], 1.0);
}
