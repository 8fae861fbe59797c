//! With the flags of the five speed workloads, the models are the networks that PyTorch Geometric is timed
//! on.

use hyphal_core::{Activation, DType, Graph, Input, Layer, Parameters, Tensor};
use hyphal_nn::Norm;
use hyphal_nn::loss::Objective;
use hyphal_nn::model::{Features, ModelConfig, Prediction, Problem, Recipe, Settings};
use serde::Deserialize;

use crate::harness::{Array, CATEGORIES, Fixture, OUT, Outcome, read_fixture};

#[derive(Deserialize)]
struct Reference {
    #[serde(flatten)]
    pass: Fixture,
    targets: Array,
    parameters_at_full_size: usize,
}

fn flags(layers: usize, hidden: usize, heads: Option<usize>, norm: Norm) -> Settings {
    let mut settings = Settings::default();
    (settings.layers, settings.hidden, settings.norm) = (Some(layers), Some(hidden), Some(norm));
    (settings.heads, settings.output_heads) = (heads, heads);
    (settings.activation, settings.dropout, settings.input_dropout) =
        (Some(Activation::Relu), Some(0.0), Some(0.0));
    settings
}

/// Checks the `small` network's pass against the fixture, and the `full` one's size on `input`.
fn check(workload: &str, small: ModelConfig, loss: Objective, full: ModelConfig, input: Input) -> Outcome {
    let Reference { pass, targets, parameters_at_full_size } = read_fixture(workload)?;
    pass.check(&small.build()?, |output| Ok(loss.of(output, &targets.tensor(output.dtype())?)?))?;
    let parameters = Parameters::new(0);
    full.build()?.forward(&parameters.evaluation(), &input)?;
    assert_eq!(parameters.count(), parameters_at_full_size);
    Ok(())
}

fn check_nodes(
    workload: &str,
    flags: Settings,
    small_hidden: usize,
    features: usize,
    classes: usize,
) -> Outcome {
    let (_, model) = workload.split_once('-').ok_or("a workload is called DATA-MODEL")?;
    let mut small_flags = flags.clone();
    small_flags.hidden = Some(small_hidden);
    let small = ModelConfig::new(model, &Problem::new(Prediction::Nodes, OUT), &small_flags)?;
    let full = ModelConfig::new(model, &Problem::new(Prediction::Nodes, classes), &flags)?;
    let input = Input::new(Graph::new(1, &[], &[])?, Tensor::full(1.0, &[1, features], DType::F32)?);
    check(workload, small, Objective::CrossEntropy, full, input)
}

#[test]
fn cora_gcn() -> Outcome {
    check_nodes("cora-gcn", flags(2, 16, None, Norm::None), 4, 1433, 7)
}

#[test]
fn pubmed_gat() -> Outcome {
    check_nodes("pubmed-gat", flags(2, 64, Some(8), Norm::None), 8, 500, 3)
}

#[test]
fn photo_gatv2() -> Outcome {
    check_nodes("photo-gatv2", flags(2, 128, Some(4), Norm::None), 8, 745, 8)
}

#[test]
fn arxiv_sage() -> Outcome {
    check_nodes("arxiv-sage", flags(3, 256, None, Norm::Batch), 4, 128, 40)
}

#[test]
fn zinc_gine() -> Outcome {
    let [atoms, bonds] = CATEGORIES.map(|count| Features::Categories(vec![count]));
    let problem = Problem::new(Prediction::Graphs, 1).nodes(atoms).edges(bonds);
    let config = |hidden| {
        let mut settings = flags(4, hidden, None, Norm::Batch);
        settings.pool = Some("mean".into());
        ModelConfig::new("gine", &problem, &settings)
    };
    let first = Tensor::new(vec![0u32], &[1, 1])?;
    let input = Input::new(Graph::new(1, &[0], &[0])?, first.clone()).with_edges(first);
    check("zinc-gine", config(4)?, Recipe::new("gine", &problem)?.regression_loss, config(128)?, input)
}
