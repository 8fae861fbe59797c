//! `train --init`.

use crate::common::{Folder, assert_says};
use crate::predict::teams;

const MOLECULES: &str = "train molecules.csv --smiles smiles --split-column part --no-baselines";
/// So small a step leaves the weights as they are.
const STILL: &str = "--epochs 1 --lr 1e-20";

fn trained_on(target: &str) -> (Folder, f64) {
    let folder = Folder::new();
    let flags =
        "--model gcn --hidden 16 --layers 2 --norm layer --batch-size 12 --lr 0.02 --epochs 30 --out model";
    let score = folder.json(&format!("{MOLECULES} --target {target} {flags}"))["test"].as_f64().unwrap();
    (folder, score)
}

#[test]
fn it_starts_where_the_saved_model_stopped() {
    for target in ["size", "end"] {
        let (folder, score) = trained_on(target);
        let report = folder.json(&format!("{MOLECULES} --target {target} --init model {STILL}"));
        assert_eq!(report["test"], score);
    }
}

#[test]
fn another_target_gets_new_outputs_on_the_old_layers() {
    let (folder, _) = trained_on("end");
    let line = format!("{MOLECULES} --target polar --init model --epochs 20 --lr 0.02 --out tuned");
    let report = folder.json(&line);
    assert!(report["test"] == 1.0 && report["network"]["architecture"]["hidden"] == 16, "{report}");
    assert_says(&report["notes"], &["but for those of the outputs"]);
    assert!(folder.json("predict tuned molecules.csv")[0]["prediction"].as_f64().unwrap() > 0.5);
}

#[test]
fn a_model_of_links_can_go_on_to_nodes_but_not_to_a_column_that_it_reads() {
    let (folder, data) = (teams(), "train edges.csv --nodes people.csv --epochs 5 --no-baselines");
    folder.run(&format!("{data} --task link --ignore team --model sage --out model"), 0);
    assert_eq!(folder.json(&format!("{data} --task link --init model"))["task"], "link");
    assert_eq!(folder.json(&format!("{data} --target team --init model"))["test"], 1.0);
    folder.refuses(&format!("{data} --target town --init model"), 1, &["town"]);
}

#[test]
fn what_the_saved_model_has_settled_is_refused() {
    let (folder, _) = trained_on("end");
    for flag in ["--hidden 8", "--model gin", "--transform undirected"] {
        folder.refuses(&format!("{MOLECULES} --target end --init model {flag}"), 1, &["no effect", "init"]);
    }
    folder.refuses("train TOY --init model", 1, &["SMILES"]);
}
