//! Link and edge tasks learn what there is, and nothing that they must not see.

use hyphal::data::{Dataset, Level, LinkGraph, LinkSplit, Split, Targets};
use hyphal::metric::Metric;
use hyphal::nn::conv::Gcn;
use hyphal::task::Kind;
use hyphal::train::{Options, Report, Splitting, Trainer};
use hyphal::{Random, Result, with_threads};

use crate::common::{Pair, assert_says, experiment, grouped, network, noise, weight_bits};

/// 150 users, who each like one of 10 kinds of item. Of the 200 items, the first sell best.
fn purchases() -> Dataset {
    let mut random = Random::new(0);
    let purchase = |at: usize| {
        let kind = if random.uniform() < 0.9 { at % 10 } else { random.below(10) };
        ((at % 150) as u32, (150 + random.below(20).min(random.below(20)) * 10 + kind) as u32)
    };
    network(350, &(0..1500).map(purchase).collect::<Vec<_>>()).bipartite(150).build().unwrap()
}

fn briefly(dataset: Dataset, change: impl FnOnce(&mut Options)) -> Result<Report> {
    experiment(dataset, |options| {
        options.epochs = Some(12);
        change(options);
    })
}

#[test]
fn links_within_groups_are_found() -> Result<()> {
    let report = briefly(network(300, &grouped(300, 900, 15, 0)).build()?, |_| {})?;
    assert_eq!((report.task, report.metric), ("link", Metric::RocAuc));
    assert!(report.test > 0.88 && report.test > report.baselines["adamic_adar"] + 0.05, "{report:?}");
    assert_eq!(Vec::from_iter(report.baselines.keys().copied()), ["adamic_adar", "common_neighbors", "mlp"]);
    assert!([Metric::Mrr, Metric::Hits(50)].iter().all(|metric| report.metrics.contains_key(metric)));
    Ok(())
}

/// Three standard errors are 0.05. Any leak of the held-out links gives far more.
#[test]
fn a_random_graph_scores_at_chance() -> Result<()> {
    let dataset = network(500, &grouped(500, 3000, 1, 0)).build()?;
    let report = briefly(dataset, |options| (options.runs, options.epochs) = (Some(2), Some(5)))?;
    for score in report.baselines.values().chain([&report.test]) {
        assert!((score - 0.5).abs() < 0.05, "{report:?}");
    }
    assert_says(report.warnings.join("\n"), &["not clearly better than"]);
    Ok(())
}

#[test]
fn held_out_links_change_no_bit_of_the_weights() -> Result<()> {
    let weights = |seed| -> Result<_> {
        let mut links = grouped(60, 200, 3, 0);
        links.extend(grouped(60, 100, 1, seed));
        let dataset = network(60, &links).build()?;
        let rows = Split::new(Level::Edge, (0..400).collect(), (400..500).collect(), (500..600).collect())?;
        let (split, model) = (LinkSplit::from_edges(&dataset, &rows, seed)?, Gcn::new(8));
        let fit = Trainer::for_links(&dataset)?.epochs(3).eval_every(0).fit_links(&model, &split, |_| {})?;
        Ok(weight_bits(fit.parameters()))
    };
    assert!(weights(1)? == weights(2)?);
    Ok(())
}

#[test]
fn links_give_the_same_result_on_any_number_of_threads() -> Result<()> {
    let train = || briefly(purchases(), |options| (options.epochs, options.no_baselines) = (Some(1), true));
    assert_eq!(with_threads(Some(1), train)??.runs, with_threads(Some(3), train)??.runs);
    Ok(())
}

#[test]
fn planted_tastes_beat_popularity() -> Result<()> {
    let report = briefly(purchases(), |_| {})?;
    let popularity = &report.baseline_metrics["popularity"];
    assert!(report.metrics[&Metric::Recall(10)] > popularity[&Metric::Recall(10)] + 0.2, "{report:?}");
    assert!(report.baselines["item_neighbors"] > report.baselines["popularity"], "{report:?}");
    Ok(())
}

#[test]
fn recommendations_are_the_best_open_links_with_few_destinations_or_many() -> Result<()> {
    let many = network(1500, &grouped(1500, 4500, 75, 0)).build()?;
    for dataset in [purchases(), many] {
        let (split, model) = (LinkSplit::random(&dataset, 0.1, 0.1, 0)?, Gcn::new(8));
        let fit = Trainer::for_links(&dataset)?.epochs(4).fit_links(&model, &split, |_| {})?;
        let (graph, sources) = (LinkGraph::of(&dataset), [0, 7, 149]);
        let all = fit.recommend(&graph, &sources, 10_000)?;
        for ((source, best), all) in sources.into_iter().zip(fit.recommend(&graph, &sources, 5)?).zip(all) {
            let mut offered: Vec<_> = all.iter().map(|link| link.destination).collect();
            offered.sort_unstable();
            assert_eq!(offered, Vec::from_iter(graph.destinations().filter(|&to| graph.is_open(source, to))));
            assert!(all.is_sorted_by(|a, b| a.score >= b.score));
            assert!(
                best.iter().map(|link| link.destination).eq(all[..5].iter().map(|link| link.destination))
            );
        }
    }
    Ok(())
}

/// An edge's class is whether its ends' first features have the same sign, or else is drawn for its pair.
fn labelled_edges(learnable: bool) -> Result<Dataset> {
    let links = grouped(200, 1500, 1, 0);
    let features = noise(200, 8, &mut Random::new(1)).to_vec::<f32>()?;
    let mut random = Random::new(2);
    let class = |&(a, b): &Pair| {
        let agree = features[8 * a as usize] * features[8 * b as usize] > 0.0;
        [if learnable { agree.into() } else { random.below(2) as u32 }; 2]
    };
    let targets =
        Targets::classes(Level::Edge, links.iter().flat_map(class).collect(), vec!["a".into(), "b".into()])?;
    Ok(network(200, &links).targets(targets).build()?)
}

#[test]
fn the_classes_of_edges_are_learnt() -> Result<()> {
    let report = experiment(labelled_edges(true)?, |options| options.model = Some("sage".into()))?;
    assert!(report.task == "edge" && report.test > 0.85 && report.baselines["majority"] < 0.6, "{report:?}");
    Ok(())
}

#[test]
fn an_edge_that_is_listed_twice_does_not_give_its_class_away() -> Result<()> {
    let memorise = |options: &mut Options| {
        (options.model, options.no_baselines) = (Some("gcn".into()), true);
        (options.transforms, options.epochs) = (vec!["node-ids".parse().unwrap()], Some(150));
        (options.architecture.dropout, options.architecture.input_dropout) = (Some(0.0), Some(0.0));
    };
    let honest = experiment(labelled_edges(false)?, memorise)?;
    assert!((honest.test - 0.5).abs() < 0.12, "{honest:?}");

    let dataset = labelled_edges(false)?;
    let careless = Dataset::builder(dataset.graph().clone(), dataset.node_features().clone())
        .targets(dataset.targets().cloned())
        .split(Split::random(&dataset, 0.1, 0.1, 0)?);
    let careless = experiment(careless.build()?, memorise)?;
    assert!(careless.test > 0.7, "{careless:?}");
    assert_says(careless.warnings.join("\n"), &["test edges are also listed in the training set"]);
    Ok(())
}

#[test]
fn by_time_the_latest_links_are_the_test() -> Result<()> {
    // The early links keep within groups and the late ones don't, so only a random split can do well.
    let links = [grouped(300, 1200, 15, 0), grouped(300, 300, 1, 1)].concat();
    let dataset =
        network(300, &links).times(Level::Edge, (0..3000).map(|row| f64::from(row / 2)).collect()).build()?;
    let score = |splitting| {
        let change = |options: &mut Options| {
            (options.splitting, options.model, options.no_baselines) =
                (Some(splitting), Some("gcn".into()), true);
        };
        briefly(dataset.clone(), change).map(|report| report.test)
    };
    let scores = (score(Splitting::Time)?, score(Splitting::Random)?);
    assert!(scores.0 < 0.6 && scores.1 > 0.75, "{scores:?}");
    Ok(())
}

#[test]
fn what_cannot_apply_to_links_is_refused() {
    type Change = fn(&mut Options);
    let cases: [(Change, &[&str]); 6] = [
        (|o| o.metric = Some(Metric::Accuracy), &["can't score links", "hits@K"]),
        (|o| o.metric = Some(Metric::Hits(500)), &["500 negative"]),
        (|o| o.splitting = Some(Splitting::Public), &["no public split of its links"]),
        (|o| o.splitting = Some(Splitting::Time), &["--time"]),
        (|o| o.batch_size = Some(1000), &["batch-size", "at most"]),
        (|o| o.task = Some(Kind::Edge), &["no targets"]),
    ];
    for (change, words) in cases {
        assert_says(briefly(purchases(), change).unwrap_err(), words);
    }
}
