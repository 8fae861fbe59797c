//! Colour refinement and its kernels, k-GNNs and HIMP.

use std::collections::HashSet;

use hyphal::data::{Dataset, Features, ReadOptions};
use hyphal::nn::Mlp;
use hyphal::nn::conv::{Gin, Himp, KGnn};
use hyphal::tier::Sets;
use hyphal::wl::{Classifier, Kernel, Refinement};
use hyphal::{DType, Graph, Input, Layer, Parameters, Reduce, Result, Scope, Tensor};

use crate::common::{Folder, assert_says, real_data};

fn plain(graphs: &[&[(u32, u32)]]) -> Result<Dataset> {
    let graph = |edges: &&[(u32, u32)]| {
        let (from, to): (Vec<_>, Vec<_>) = edges.iter().flat_map(|&(a, b)| [(a, b), (b, a)]).unzip();
        Graph::new(from.iter().max().map_or(0, |&last| last as usize + 1), &from, &to)
    };
    let graph = Graph::batch(&graphs.iter().map(graph).collect::<Result<Vec<_>>>()?)?;
    let ones = Tensor::full(1.0, &[graph.node_count(), 1], DType::F32)?;
    Ok(Dataset::builder(graph, Features::numbers(ones)?).build()?)
}

/// The output of a network with random weights for each graph.
fn outputs(network: &dyn Layer, dataset: &Dataset) -> Result<Vec<Vec<f64>>> {
    let input = Input::new(
        dataset.graph().clone(),
        dataset.node_features().tensor().to_dense()?.to_dtype(DType::F64)?,
    );
    let output = network.forward(&Parameters::with_dtype(0, DType::F64).evaluation(), &input)?;
    Ok(output.to_vec()?.chunks(output.width()).map(Vec::from).collect())
}

fn differ(a: &[f64], b: &[f64]) -> bool {
    a.iter().zip(b).any(|(a, b)| (a - b).abs() > 1e-10 * (1.0 + a.abs()))
}

fn gin(scope: &Scope, input: &Input) -> Result<Tensor> {
    let layer = |state: Input, at| {
        Gin::new(Mlp::new(&[8, 8])).forward(&scope.at(at), &state).map(|x| state.with_nodes(x))
    };
    input.graph().readout(Reduce::Sum, (0..3).try_fold(input.clone(), layer)?.nodes())
}

#[test]
fn a_hexagon_and_two_triangles_differ_only_to_the_higher_orders() -> Result<()> {
    let hexagon = [(0, 1), (1, 2), (2, 3), (3, 4), (4, 5), (5, 0)];
    let pair = plain(&[&hexagon, &[(0, 1), (1, 2), (2, 0), (3, 4), (4, 5), (5, 3)]])?;
    let separates = |network: &dyn Layer| outputs(network, &pair).map(|rows| differ(&rows[0], &rows[1]));
    assert!(!separates(&gin)? && !separates(&KGnn::new(&[1], 8))?);
    assert!(separates(&Himp::new(2).activation(hyphal::Activation::Tanh))?);
    for orders in [&[2][..], &[3], &[1, 2], &[1, 3], &[2, 3], &[1, 2, 3]] {
        assert!(separates(&KGnn::new(orders, 8))?, "{orders:?}");
        assert!(separates(&KGnn::new(orders, 8).sets(Sets::All).global(true))?, "{orders:?}");
    }
    Ok(())
}

#[test]
fn the_kernels_count_shared_colours() -> Result<()> {
    // Paths of 3 and of 4 nodes have 2 ends each, and 1 and 2 inner nodes.
    let paths = plain(&[&[(0, 1), (1, 2)], &[(0, 1), (1, 2), (2, 3)], &[]])?;
    let subtree = (12.0 + 4.0 + 2.0) / ((9.0 + 4.0 + 1.0) * (16.0 + 4.0 + 4.0_f64)).sqrt();
    let assignment = (3.0 + 2.0 + 1.0) / (6.0 * 8.0_f64).sqrt();
    for (kernel, between) in [(Kernel::Subtree, subtree), (Kernel::OptimalAssignment, assignment)] {
        let matrix = kernel.matrix(Refinement::new(1), 1, &paths)?.to_vec()?;
        assert!(!differ(&matrix, &[1.0, between, 0.0, between, 1.0, 0.0, 0.0, 0.0, 0.0]), "{matrix:?}");
    }
    Ok(())
}

#[test]
fn a_saved_kernel_predicts_what_it_was_scored_on() -> Result<()> {
    let folder = Folder::new();
    let train = "train molecules.csv --smiles smiles --split-column part --out model";
    let column = |table: &serde_json::Value, name: &str| {
        Vec::from_iter(table.as_array().unwrap().iter().map(|row| row[name].clone()))
    };
    let report = folder.json(&format!("{train} --target end --model wl-oa"));
    assert_eq!([&report["test"], &report["runs"][0]["metrics"]["accuracy"]], [1.0, 1.0]);
    assert!(report["baselines"]["majority"].as_f64().unwrap() < 0.5);
    folder.write("new.csv", "smiles\nOCCC\nC1CC\nNCCCCC\n");
    let table = folder.json("predict model new.csv");
    assert_eq!(column(&table, "prediction"), ["O".into(), serde_json::Value::Null, "N".into()]);
    assert_says(&table[1]["reason"], &["SMILES"]);
    folder.refuses("explain model new.csv --graph 0", 1, &["kernel"]);

    folder.json(&format!(
        "{train} --target polar --target long --model wl-subtree --option k=2 --option rounds=1 --runs 2"
    ));
    let classifier = Classifier::load(folder.path("model"))?.unwrap();
    folder.write("new.csv", format!("smiles\n{}O\nCCCC\n", "C".repeat(18)));
    let margins = classifier.scores(&classifier.open(folder.path("new.csv"), &ReadOptions::new())?)?;
    assert_eq!(
        Vec::from_iter(margins.to_vec::<f32>()?.into_iter().map(|margin| margin > 0.0)),
        [true, true, false, false]
    );
    Ok(())
}

#[test]
fn a_kernel_refuses_what_it_would_ignore() {
    let folder = Folder::new();
    for (flags, words) in [
        ("TOY --hidden 8", "no effect"),
        ("TOY --epochs 3", "no effect"),
        ("TOY --report page.html", "for networks"),
        ("TOY --option global=true", "`k` is 1"),
        ("TOY --option k=4", "1, 2 or 3"),
        ("TOY --option cost=nan", "`cost` must be"),
        ("TOY --option depth=2", "no option `depth`"),
        ("molecules.csv --smiles smiles --target size", "classes or labels"),
        ("cluster:12", "whole graphs"),
    ] {
        folder.refuses(&format!("train {flags} --model wl-subtree"), 1, &[words]);
    }
}

#[test]
fn saved_models_make_their_own_sets_and_trees_for_any_molecule() {
    let folder = Folder::new();
    let odd = "C\n[Na+].[Cl-]\nC12C3C4C1C5C2C3C45\nC1CCCCCCCCCCCCCCCO1\nc1cc2ccc3cccc4ccc(c1)c2c34\nCO\n";
    folder.write("odd.csv", format!("smiles\n{odd}"));
    folder.write("last.csv", "smiles\nCO\n");
    for model in ["himp", "k-gnn --option global=true", "k-gnn --option orders=1-3 --transform random-order"]
    {
        let flags = "--smiles smiles --target size --epochs 1 --hidden 8 --no-baselines --out model";
        folder.json(&format!("train molecules.csv {flags} --model {model}"));
        let (all, alone) = (folder.json("predict model odd.csv"), folder.json("predict model last.csv"));
        let predictions =
            Vec::from_iter(all.as_array().unwrap().iter().map(|row| row["prediction"].as_f64().unwrap()));
        assert!((predictions[5] - alone[0]["prediction"].as_f64().unwrap()).abs() < 1e-4, "{model}");
        assert_eq!(
            folder.json("explain model odd.csv --graph 2")["edges"].as_array().map(Vec::is_empty),
            Some(false)
        );
    }
}

#[test]
#[ignore = "needs HYPHAL_DATA"]
fn k_gnns_separate_published_graphs_that_gin_cannot() -> Result<()> {
    let open = |name: &str| Dataset::open(real_data(&format!("expressivity/{name}")), &ReadOptions::new());
    let classes = |refinement: Refinement, dataset: &Dataset| {
        refinement.signatures(dataset).map(|signatures| HashSet::<u64>::from_iter(signatures).len())
    };
    let (csl, regular, small) = (open("CSL")?, open("SR/sr16622.g6")?, open("graph8c")?);
    assert_eq!(classes(Refinement::new(1), &csl)?, 1);
    assert_eq!(classes(Refinement::new(2).sets(Sets::All), &csl)?, 10);
    assert_eq!((classes(Refinement::new(1), &regular)?, classes(Refinement::new(3), &regular)?), (1, 2));
    let (by_gin, by_sets) = (outputs(&gin, &regular)?, outputs(&KGnn::new(&[1, 2, 3], 8), &regular)?);
    assert!(!differ(&by_gin[0], &by_gin[1]) && differ(&by_sets[0], &by_sets[1]));

    let mut graphs = Vec::from_iter(Refinement::new(1).signatures(&small)?.into_iter().zip(0..));
    graphs.sort_unstable();
    let pairs_in = |same: &[(u64, u32)]| {
        Vec::from_iter((0..same.len()).flat_map(|a| (0..a).flat_map(move |b| [same[a].1, same[b].1])))
    };
    let alike = Vec::from_iter(graphs.chunk_by(|a, b| a.0 == b.0).flat_map(pairs_in));
    let selection = Graph::batch(&small.graph().select_members(&alike)?.graph().unbatch()?)?;
    let ones = Features::numbers(Tensor::full(1.0, &[selection.node_count(), 1], DType::F32)?)?;
    let pairs = Dataset::builder(selection, ones).build()?;
    let separated = |network: &dyn Layer| {
        outputs(network, &pairs).map(|rows| rows.chunks(2).filter(|pair| differ(&pair[0], &pair[1])).count())
    };
    assert_eq!([alike.len() / 2, separated(&gin)?, separated(&KGnn::new(&[1, 2, 3], 8))?], [312, 0, 312]);
    Ok(())
}

#[test]
#[ignore = "needs HYPHAL_DATA"]
fn all_sets_of_three_in_proteins_are_refused() {
    let line = "train $DATA/tu/PROTEINS --model k-gnn --option sets=all --no-baselines";
    Folder::new().refuses(line, 1, &["147", "3-sets", "connected"]);
}

#[test]
fn info_counts_the_pairs_that_differ_and_have_the_same_colours() {
    let folder = Folder::new();
    // Decalin in two spellings, bicyclopentyl, which has its colours, and ethanol.
    folder.write("rings.csv", "smiles\nC1CCC2CCCCC2C1\nC12CCCCC1CCCC2\nC1CCCC1C1CCCC1\nCCO\n");
    let counts = serde_json::json!({ "distinct_graphs": 3, "confused_pairs": 2, "separated": 0.6 });
    assert_eq!(folder.json("info rings.csv --wl")["wl"], counts);
    assert_says(folder.run("info rings.csv --wl", 0).0, &["3 distinct graphs", "confuses 2 pairs"]);
    assert!(folder.json("info rings.csv").get("wl").is_none());
    folder.refuses("info communities:60:200:4:3 --wl", 1, &["--wl", "one graph"]);
}

#[test]
fn himps_strong_decay_is_only_for_the_optimiser_that_decouples_it() {
    let (folder, line) =
        (Folder::new(), "train molecules.csv --target size --model himp --epochs 1 --no-baselines");
    let decay = |more: &str| folder.json(&format!("{line} {more}"))["recipe"]["weight_decay"].as_f64();
    assert_eq!(["", "--optimizer adamw", "--optimizer adam"].map(decay), [Some(0.1), Some(0.1), Some(0.0)]);
}
