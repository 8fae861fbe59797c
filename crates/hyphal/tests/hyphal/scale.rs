//! GNNAutoScale, inference hop by hop, and memory budgets.

use hyphal::data::{Dataset, Features, Level, ReadOptions, Split, Targets};
use hyphal::scale::Method;
use hyphal::train::Report;
use hyphal::{Graph, Random, Result};

use crate::common::{Folder, assert_says, communities, experiment, noise};

const SMALL: &str = "communities:600:2400:8:3 --no-baselines --epochs 4";

fn under_gas(dataset: Dataset, parts: usize, epochs: usize) -> Result<Report> {
    experiment(dataset, |options| {
        (options.model, options.epochs, options.no_baselines) = (Some("sage".into()), Some(epochs), true);
        (options.scale.method, options.scale.parts) = (Method::Gas, Some(parts));
    })
}

#[test]
fn one_part_trains_as_the_whole_graph_does() {
    let (folder, line) = (Folder::new(), format!("train {SMALL} --model gat --dropout 0 --input-dropout 0"));
    let [whole, part] =
        ["full", "gas --parts 1"].map(|scale| folder.json(&format!("{line} --scale {scale}")));
    let [whole, part] = [whole, part].map(|report| report["training_loss"].as_f64().unwrap());
    assert!((whole - part).abs() < 1e-5, "{whole} and {part}");
}

#[test]
fn gas_learns_what_the_whole_graph_teaches_and_reports_its_staleness() -> Result<()> {
    let dataset = Dataset::open("communities:1500:9000:8:5", &ReadOptions::new())?;
    let whole = experiment(dataset.clone(), |options| {
        (options.model, options.no_baselines) = (Some("sage".into()), true)
    })?;
    let parts = under_gas(dataset, 12, 60)?;
    assert!(whole.test > 0.5 && parts.test > whole.test - 0.03, "{} against {}", parts.test, whole.test);
    assert_eq!((parts.scale, parts.parts, parts.staleness.len()), ("gas", 12, 1));
    assert!(
        parts.staleness[0] > 0.0 && 3 * parts.working_memory.unwrap() < 2 * whole.working_memory.unwrap()
    );
    Ok(())
}

#[test]
fn with_gradient_histories_random_parts_descend_as_the_whole_graph_does() {
    let (folder, line) =
        (Folder::new(), "train communities:600:2400:8:3 --no-baselines --model gcn --layers 3");
    let line =
        format!("{line} --dropout 0 --input-dropout 0 --optimizer sgd:0 --lr 0.02 --epochs 150 --patience 0");
    let parts = "gas --parts 4 --partition random";
    let [whole, dropped, kept, on_disk] = [
        "full",
        parts,
        &format!("{parts} --gradient-histories"),
        &format!("{parts} --gradient-histories --scratch TOY"),
    ]
    .map(|scale| folder.json(&format!("{line} --scale {scale}"))["training_loss"].as_f64().unwrap());
    assert!(10.0 * (kept - whole).abs() < (dropped - whole).abs(), "{whole}, {dropped} and {kept}");
    assert_eq!(kept, on_disk);
}

#[test]
fn histories_on_disk_and_any_number_of_threads_give_the_same_bits() {
    let (folder, line) =
        (Folder::new(), format!("train {SMALL} --model res-sage --scale gas --batch-size 50"));
    let [memory, disk] =
        ["--threads 1", "--threads 2 --scratch TOY"].map(|more| folder.json(&format!("{line} {more}")));
    assert_eq!(memory["runs"], disk["runs"]);
    assert_says(&disk["notes"], &["histories on disk in TOY"]);
    folder.refuses(&format!("{line} --scratch absent"), 1, &["absent", "does not exist"]);
}

#[test]
fn odd_graphs_train_in_parts() -> Result<()> {
    let mut random = Random::new(0);
    let star = Graph::new(3000, &Vec::from_iter(1..3000), &[0; 2999])?;
    for (graph, parts) in
        [(communities(30, 2, 3, &mut random), 100), (Graph::new(40, &[], &[])?, 4), (star, 5)]
    {
        let nodes = graph.node_count();
        let classes = Targets::classes(
            Level::Node,
            (0..nodes as u32).map(|node| node % 2).collect(),
            vec!["a".into(), "b".into()],
        )?;
        // Most parts have no training node.
        let split = Split::new(Level::Node, vec![0, 1], vec![2, 3], vec![4, 5])?;
        let dataset = Dataset::builder(graph, Features::numbers(noise(nodes, 4, &mut random))?)
            .targets(classes)
            .split(split);
        let report = under_gas(dataset.build()?, parts, 2)?;
        assert!(report.parts == parts.min(nodes) && report.training_loss.is_finite());
    }
    Ok(())
}

#[test]
fn what_gas_cannot_serve_is_refused_by_name() {
    let folder = Folder::new();
    let cases: [(&str, &[&str]); 10] = [
        ("--scale gas --model gcn --layers 1 --gradient-histories", &["no effect", "no history"]),
        ("--scale gas --model gcn --parts 500 --gradient-histories", &["a training node in every part"]),
        ("--scale gas --model gps", &["gas can't train gps"]),
        ("--scale gas --model gcn --virtual-node", &["gas can't train gcn", "all of a graph's nodes"]),
        ("--scale gas --model gcn --task link", &["gas", "links"]),
        ("--scale gas --model gcn --lipschitz 1", &["lipschitz", "no effect"]),
        ("--scale gas --parts 0", &["parts", "at least 1"]),
        ("--parts 4", &["parts", "no effect", "--scale gas"]),
        ("--scale full --refresh 2", &["refresh", "no effect"]),
        ("--batch-size 8", &["batch-size", "no effect"]),
    ];
    for (flags, words) in cases {
        folder.refuses(&format!("train {SMALL} {flags}"), 1, words);
    }
    folder.refuses(&format!("train {SMALL} --memory 4"), 2, &["4GiB"]);
}

#[test]
fn the_least_budget_that_is_named_does_and_predictions_by_hops_are_the_wholes() {
    let folder = Folder::new();
    folder.run("convert communities:30000:90000:16:3 --out large", 0);
    let least = |line: &str| {
        let (_, said) = folder.run(&format!("{line} --memory 1MiB"), 1);
        said.split_once("the least that would do is --memory ")
            .unwrap()
            .1
            .split([',', ';', '\n'])
            .next()
            .unwrap()
            .to_owned()
    };
    let line = "train large --model gcn --hidden 256 --layers 3 --epochs 1 --no-baselines";
    let budget = least(line);
    let report = folder.json(&format!("{line} --memory {budget} --out model"));
    assert_eq!(report["scale"], "gas");
    assert!(
        report["peak_memory"].as_u64().unwrap_or(0) <= budget.parse::<hyphal::scale::Size>().unwrap().bytes()
    );

    let line = "predict model large";
    let [whole, by_hops] = [String::new(), format!("--memory {}", least(line))]
        .map(|more| folder.run(&format!("{line} {more}"), 0).0);
    let numbers =
        |table: &str| Vec::from_iter(table.split([',', '\n']).filter_map(|cell| cell.parse::<f64>().ok()));
    let (whole, by_hops) = (numbers(&whole), numbers(&by_hops));
    assert!(whole.len() == by_hops.len() && whole.iter().zip(by_hops).all(|(a, b)| (a - b).abs() < 1e-3));
}
