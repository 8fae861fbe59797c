//! The command on published datasets.

use std::fs;

use serde_json::Value;

use crate::common::{Folder, real_data};

const WORKLOAD: &str =
    "--patience 0 --eval-every 0 --no-baselines --scale full --activation relu --input-dropout 0 --epochs 1";

#[test]
#[ignore = "needs HYPHAL_DATA"]
fn gcn_reaches_its_published_accuracy_on_cora() {
    let report = Folder::new().json("train $DATA/planetoid/Cora --model gcn --runs 10 --no-baselines");
    assert!(report["test"].as_f64().unwrap() >= 0.81, "{report}");
}

/// Its bags of words are long, and scaled as Cora's are they give under 0.6.
#[test]
#[ignore = "needs HYPHAL_DATA"]
fn the_defaults_fit_a_graph_with_many_labels() {
    let report = Folder::new().json("train $DATA/npz/AmazonPhoto --epochs 100 --no-baselines");
    assert!(report["validation"].as_f64().unwrap() >= 0.85, "{report}");
}

/// The parameter counts are those of the same models in PyTorch Geometric.
#[test]
#[ignore = "needs HYPHAL_DATA"]
fn the_speed_workloads_run_as_written() {
    let folder = Folder::new();
    let train = |line: &str| folder.json(&format!("train $DATA/{line} {WORKLOAD}"));
    let of_nodes = [
        ("planetoid/Cora --model gcn --layers 2 --hidden 16 --dropout 0.5 --norm none", 23_063),
        (
            "planetoid/PubMed --model gat --layers 2 --hidden 64 --heads 8 --output-heads 8 --dropout 0.6 --norm none",
            33_779,
        ),
        (
            "npz/AmazonPhoto --model gatv2 --layers 2 --hidden 128 --heads 4 --output-heads 4 --dropout 0.5 --norm none",
            199_528,
        ),
        ("planetoid/Cora --model sage --layers 3 --hidden 256 --dropout 0.5 --norm batch", 869_895),
    ];
    for (line, parameters) in of_nodes {
        assert_eq!(train(line)["parameters"], parameters, "{line}");
    }
    let zinc = train(
        "zinc/ZINC-12k --target y --split-column split --model gine --atom-features type --pool mean \
         --layers 4 --hidden 128 --dropout 0 --norm batch --batch-size 128",
    );
    assert_eq!(zinc["loss"], "absolute");
}

#[test]
#[ignore = "needs HYPHAL_DATA"]
fn a_cut_off_archive_is_refused() {
    let folder = Folder::new();
    let whole = fs::read(real_data("npz/Cora/cora.npz")).unwrap();
    folder.write("cut.npz", &whole[..whole.len() / 2]);
    folder.refuses("train cut.npz", 1, &["cut.npz", "cut off"]);
}

fn score(report: &Value, pointer: &str) -> f64 {
    report.pointer(pointer).and_then(Value::as_f64).unwrap()
}

#[test]
#[ignore = "needs HYPHAL_DATA"]
fn facebooks_pages_are_told_apart() {
    let report = Folder::new().json(
        "train $DATA/csv/Facebook/facebook_edges.csv.gz --nodes $DATA/csv/Facebook/facebook_target.csv.gz \
         --node-features $DATA/csv/Facebook/facebook.json.gz --target page_type",
    );
    assert!(score(&report, "/test") >= 0.93, "{report}");
}

#[test]
#[ignore = "needs HYPHAL_DATA"]
fn where_neighbours_differ_auto_is_no_worse_than_an_mlp() {
    let report = Folder::new().json("train $DATA/geom-gcn/Texas --runs 10");
    assert!(score(&report, "/test") >= score(&report, "/baselines/mlp") - 0.02, "{report}");
}

#[test]
#[ignore = "needs HYPHAL_DATA"]
fn coras_links_are_found_better_than_by_adamic_adar() {
    let report = Folder::new().json("train $DATA/planetoid/Cora --task link");
    assert!(score(&report, "/test") > score(&report, "/baselines/adamic_adar") + 0.1, "{report}");
}

#[test]
#[ignore = "needs HYPHAL_DATA"]
fn solubility_is_predicted() {
    let line =
        "train $DATA/moleculenet/ESOL --target measured_log_solubility_in_mols_per_litre --no-baselines";
    let report = Folder::new().json(line);
    assert!(score(&report, "/test") <= 0.8, "{report}");
}
