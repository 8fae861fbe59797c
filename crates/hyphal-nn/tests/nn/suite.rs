//! The Benchmarking GNNs suite: its models' sizes, its schedule, and its networks of pairs.

use hyphal_core::{Graph, Input, Layer, Parameters, Result, Tensor};
use hyphal_nn::conv::{RingGnn, ThreeWl};
use hyphal_nn::model::{Budget, Features, Model, Prediction, Problem, Settings};
use hyphal_nn::optim::{Schedule, Scheduler};

use crate::harness::Outcome;

/// On nodes of `categories` kinds.
fn counter(categories: u32) -> impl Fn(&Model) -> Result<usize> {
    move |model| {
        let sample =
            Input::new(Graph::new(2, &[0, 1], &[1, 0])?, Tensor::new(vec![0, categories - 1], &[2, 1])?);
        let parameters = Parameters::new(0);
        model.forward(&parameters.evaluation(), &sample).map(|_| parameters.count())
    }
}

#[test]
fn at_the_suites_widths_its_models_have_the_parameters_of_their_equations() -> Outcome {
    let problem = Problem::new(Prediction::NodesOfManyGraphs, 6).nodes(Features::Categories(vec![7]));
    let linear = |inputs: usize, outputs: usize| (inputs + 1) * outputs;
    let head = |width: usize| linear(width, width / 2) + linear(width / 2, width / 4) + linear(width / 4, 6);
    let models = [
        ("mlp", 150, linear(150, 150)),
        ("gcn", 146, linear(146, 146) + 2 * 146),
        ("sage", 89, linear(89, 89) + linear(2 * 89, 89) + 2 * 89),
        ("gat", 152, linear(152, 152) + 4 * 152),
    ];
    for (name, width, layer) in models {
        let mut settings = Settings::default();
        settings.hidden = Some(width);
        let model = Budget::new(100_000).network(name, &problem, &settings, counter(7))?.build()?;
        assert_eq!(counter(7)(&model)?, 7 * width + 4 * layer + head(width), "{name}");
    }
    Ok(())
}

#[test]
fn networks_of_pairs_read_few_categories_one_hot_and_embed_many() -> Outcome {
    let linear = |inputs: usize, outputs: usize| (inputs + 1) * outputs;
    let block = |inputs: usize| 2 * (linear(inputs, 82) + linear(82, 82)) + linear(inputs + 82, 82);
    for (categories, table, columns) in [(7, 0, 7), (300, 300 * 82, 82)] {
        let problem =
            Problem::new(Prediction::NodesOfManyGraphs, 6).nodes(Features::Categories(vec![categories]));
        let (count, mut settings) = (counter(categories as u32), Settings::default());
        settings.hidden = Some(82);
        let model = Budget::new(100_000).network("3wl-gnn", &problem, &settings, &count)?.build()?;
        let head = linear(1 + columns + 3 * 82, 6);
        assert_eq!(count(&model)?, table + block(1 + columns) + 2 * block(82) + head);
    }
    Ok(())
}

#[test]
fn a_budget_gives_the_widest_model_that_fits() -> Outcome {
    let problem = Problem::new(Prediction::Graphs, 1).nodes(Features::Categories(vec![28]));
    for (name, budget, layers, step) in [
        ("gatedgcn", 100_000, 4, 1),
        ("gat", 40_000, 3, 8),
        ("gin", 500_000, 16, 1),
        ("3wl-gnn", 100_000, 3, 1),
        ("tag", 100_000, 4, 1),
    ] {
        let network =
            |settings: &Settings| Budget::new(budget).network(name, &problem, settings, counter(28));
        let (config, mut wider) = (network(&Settings::default())?, Settings::default());
        wider.hidden = Some(config.sizes()[1] + step);
        assert_eq!(config.sizes()[0], layers, "{name}");
        assert!(
            counter(28)(&config.build()?)? <= budget && counter(28)(&network(&wider)?.build()?)? > budget,
            "{name}"
        );
    }
    let tiny = Budget::new(20).network("gcn", &problem, &Settings::default(), counter(28));
    assert!(tiny.unwrap_err().to_string().contains("at its narrowest"));
    assert_eq!(["100K".parse::<Budget>()?, "0.1m".parse()?, "100000".parse()?], [Budget::new(100_000); 3]);
    assert!(["0", "-5k", "nan", "many"].iter().all(|text| text.parse::<Budget>().is_err()));
    Ok(())
}

#[test]
fn a_plateau_at_the_least_rate_ends_the_schedule() -> Outcome {
    let mut scheduler = Scheduler::new(Schedule::Plateau { patience: 1, least: 0.2 }, 1.0, 100)?;
    let mut rates = Vec::new();
    while !scheduler.has_ended() {
        rates.push(scheduler.rate());
        scheduler.end_epoch(Some(1.0));
    }
    assert_eq!(rates, [1.0, 1.0, 1.0, 0.5, 0.5, 0.25, 0.25]);
    Ok(())
}

#[test]
fn on_few_graphs_every_model_has_the_schedule_of_csl() -> Outcome {
    let problem = Problem::new(Prediction::Graphs, 10);
    for (name, usual_batch) in [("gcn", 128), ("3wl-gnn", 4), ("ring-gnn", 4)] {
        let [few, many] = [90, 10_000].map(|graphs| Budget::new(100_000).recipe(name, &problem, graphs));
        let (few, many) = (few?, many?);
        assert_eq!((few.rate, few.batch_size), (5e-4, 5), "{name}");
        assert_eq!((many.rate, many.batch_size), (1e-3, usual_batch), "{name}");
    }
    Ok(())
}

#[test]
fn untrained_networks_of_pairs_make_nothing_of_pairs_that_hold_nothing() -> Outcome {
    let input = Input::new(Graph::new(40, &[], &[])?, Tensor::new(vec![0_f32; 40], &[40, 1])?);
    for layer in [&ThreeWl::new(8) as &dyn Layer, &ThreeWl::new(8).residual(true), &RingGnn::new(8)] {
        let output = layer.forward(&Parameters::new(0).evaluation(), &input)?;
        assert_eq!(output.abs()?.sum_all()?.item()?, 0.0);
    }
    Ok(())
}

#[test]
fn a_3wl_block_with_weights_of_one_counts_walks_of_two_steps() -> Outcome {
    // 0 > 1 > 2, and the matrix has a row for each destination. The nodes' features add nothing.
    let input = Input::new(Graph::new(3, &[0, 1], &[1, 2])?, Tensor::new(vec![0_f32; 3], &[3, 1])?);
    let (layer, parameters) = (ThreeWl::new(1).layers(1), Parameters::new(0));
    layer.forward(&parameters.evaluation(), &input)?;
    for (name, value) in parameters.entries() {
        parameters
            .set(&name, Tensor::full(f64::from(name.ends_with("weight")), value.shape(), value.dtype())?)?;
    }
    let sums = layer.forward(&parameters.evaluation(), &input)?.to_vec::<f32>()?;
    assert_eq!(sums, [0., 0., 0., 1., 0., 1., 1., 0., 2.]);
    Ok(())
}

#[test]
fn networks_of_pairs_tell_a_hexagon_from_two_triangles_and_refuse_a_huge_graph() -> Outcome {
    let input = |next: &[u32]| -> Result<Input> {
        let own = Vec::from_iter(0..next.len() as u32);
        let graph = Graph::new(next.len(), &[&own, next].concat(), &[next, &own].concat())?;
        Ok(Input::new(graph, Tensor::new(vec![1_f32; next.len()], &[next.len(), 1])?))
    };
    for layer in [&ThreeWl::new(8) as &dyn Layer, &RingGnn::new(8)] {
        let scope = Parameters::new(0).evaluation();
        let output = |next: &[u32]| layer.forward(&scope, &input(next)?)?.to_dtype(hyphal_core::DType::F64);
        let apart = |a: &[u32], b: &[u32]| output(a)?.sub(&output(b)?)?.abs()?.sum_all()?.item();
        let noise = apart(&[1, 2, 3, 4, 5, 0], &[2, 3, 1, 5, 0, 4])?;
        assert!(apart(&[1, 2, 3, 4, 5, 0], &[1, 2, 0, 4, 5, 3])? > 1e-4 + 10.0 * noise);
        assert!(output(&[0; 6000]).unwrap_err().to_string().contains("36000000 pairs"));
    }
    Ok(())
}
