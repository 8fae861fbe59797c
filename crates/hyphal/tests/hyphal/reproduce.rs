//! `hyphal reproduce`.

use std::collections::BTreeSet;
use std::path::Path;

use crate::common::{Folder, assert_says};

const TABLE: &str = r#"title = "Shapes | sizes"
source = "A made-up paper, Table 1"
metric = "accuracy"
percent = true
settings = { epochs = 3, runs = 2, hidden = 4 }

[[columns]]
name = "Toy"
data = "TOY"

[[columns]]
name = "Sizes"
data = "molecules.csv"
metric = "mae"
percent = false
settings = { target = "size", hidden = 6 }

[[columns]]
name = "Lost"
data = "lost.zip"

[[rows]]
name = "GCN"
settings = { model = "gcn" }
published = { Toy = "81.5 ± 0.6", Sizes = "0.25", Lost = "70.0" }

[[rows]]
name = "GIN"
settings = { model = "gin", layers = 2 }
published = { Toy = "" }
on.Toy = { layers = 1 }

[[cuts]]
columns = ["Toy"]
settings = { epochs = 2, runs = 1 }

[[cuts]]
rows = ["GIN"]
data = "csl"
settings = { epochs = 1 }
"#;

const RUN: &str = "reproduce table.toml --data .";

fn with_table(text: &str) -> Folder {
    let folder = Folder::new();
    folder.write("table.toml", text);
    folder
}

#[test]
fn every_built_in_table_is_listed_and_its_settings_are_sound() {
    let folder = Folder::new();
    let tables = folder.json("reproduce");
    let names = BTreeSet::from_iter(
        tables.as_array().unwrap().iter().map(|table| table["name"].as_str().unwrap().to_owned()),
    );
    let files = Path::new(env!("CARGO_MANIFEST_DIR")).join("tables").read_dir().into_iter().flatten();
    assert_eq!(
        names,
        files.map(|file| file.unwrap().path().file_stem().unwrap().display().to_string()).collect()
    );
    for name in names {
        let command = match name.split('-').next() {
            Some("matching") => "hyphal match",
            Some("wl") => "hyphal info",
            _ => "hyphal train",
        };
        for cut in ["", "--cut"] {
            assert_says(folder.run(&format!("reproduce {name} --check --data . {cut}"), 0).0, &[command]);
        }
    }
}

#[test]
fn a_cell_is_what_train_gives_with_its_settings() {
    let folder = with_table(TABLE);
    let result = folder.json(&format!("{RUN} --seed 3"));
    let cells = result["cells"].as_array().unwrap();
    assert_eq!(Vec::from_iter(cells.iter().map(|cell| &cell["status"])), ["done", "done", "no_data", "done"]);
    for (cell, flags, factor) in [
        (1, "molecules.csv --target size --metric mae --model gcn --hidden 6", 1.0),
        (3, "TOY --model gin --layers 1 --hidden 4", 100.0),
    ] {
        let report = folder.json(&format!("train {flags} --epochs 3 --runs 2 --seed 3 --no-baselines"));
        for (ours, trains) in [("ours", "test"), ("ours_std", "test_std")] {
            assert!(
                (cells[cell][ours].as_f64().unwrap() - factor * report[trains].as_f64().unwrap()).abs()
                    < 1e-9
            );
        }
    }
    assert_eq!([&cells[0]["published"], &cells[0]["published_std"]], [81.5, 0.6]);

    let ours =
        format!("{:.1} ± {:.1}", cells[0]["ours"].as_f64().unwrap(), cells[0]["ours_std"].as_f64().unwrap());
    let some = format!("{RUN} --seed 3 --row gcn --column toy --dataset Lost");
    assert_says(folder.run(&some, 0).0, &[&ours, "81.5 ± 0.6", "no data", "Lost: there is no ./lost.zip."]);
    let row = format!("| GCN | {ours} (81.5 ± 0.6) | no data (70.0) |\n");
    assert_says(folder.run(&format!("{some} --markdown"), 0).0, &["## Shapes \\| sizes", &row]);
}

#[test]
fn a_cell_can_be_a_cost_or_a_count_of_pairs() {
    let rows = |command: &str, settings: &str, metrics: [&str; 2]| {
        let [first, second] = metrics;
        let folder = with_table(&format!(
            "title = 't'\nsource = 's'\ncommand = '{command}'\nmetric = '{first}'\nsettings = {{ {settings} }}\n\
             columns = [{{ name = 'CSL', data = 'csl' }}]\n\
             rows = [{{ name = 'a', published.CSL = '' }}, {{ name = 'b', metric = '{second}', published.CSL = '' }}]"
        ));
        let cells = &folder.json(RUN)["cells"];
        [0, 1].map(|row| cells[row]["ours"].as_f64().unwrap())
    };
    let [seconds, megabytes] = rows("train", "model = 'gcn', epochs = 2", ["seconds", "step_mb"]);
    let report = Folder::new().json("train csl --model gcn --epochs 2 --no-baselines");
    assert!(seconds > 0.0 && megabytes == report["working_memory"].as_f64().unwrap() / 1e6);
    // Ten classes of 15 isomorphic graphs, all regular.
    assert_eq!(rows("info", "wl = true", ["separated", "confused_pairs"]), [0.0, 45.0 * 15.0 * 15.0]);
}

#[test]
fn settings_can_be_changed_and_the_result_says_so() {
    let folder = with_table(TABLE);
    let changed =
        format!("{RUN} --row GIN --runs 1 --set epochs=1 --set transform=degree --set transform=ldp");
    let result = folder.json(&changed);
    assert_eq!(result["cells"][0]["runs"].as_array().unwrap().len(), 1);
    assert_eq!(
        result["changes"].as_array().unwrap(),
        &["--epochs=1", "--runs=1", "--transform=degree", "--transform=ldp"]
    );
    folder.refuses(&format!("{RUN} --set epoch=1"), 1, &["did you mean `epochs`"]);
    folder.refuses(&format!("{RUN} --row GAT"), 1, &["no \"GAT\"", "\"GIN\""]);
    folder.refuses(&format!("{RUN} --row GIN --column Lost"), 1, &["no cell"]);
    folder.refuses("reproduce tabel --data .", 1, &["none of the tables"]);
    folder.refuses("reproduce suite-zink --data .", 1, &["did you mean `suite-zinc`?"]);
    folder.refuses("reproduce --runs 2", 2, &["NAME"]);
    assert_says(folder.run(&format!("{RUN} --column Lost"), 1).1, &["none of the data", "HYPHAL_DATA"]);
    let from_environment =
        folder.command("reproduce table.toml --check").env("HYPHAL_DATA", "TOY").output().unwrap();
    assert_says(String::from_utf8_lossy(&from_environment.stdout), &["there is no TOY/molecules.csv"]);
}

#[test]
fn cuts_shorten_their_own_cells_and_the_result_says_so() {
    let folder = with_table(TABLE);
    let result = folder.json(&format!("{RUN} --cut"));
    let cells = result["cells"].as_array().unwrap();
    assert_eq!(
        serde_json::Value::from_iter(cells.iter().map(|cell| cell["cut"].clone())),
        serde_json::json!([["--epochs=2", "--runs=1"], [], [], ["csl", "--epochs=1", "--runs=1"]])
    );
    assert_eq!([0, 1].map(|cell| cells[cell]["runs"].as_array().unwrap().len()), [1, 2]);
    let gin = format!("{RUN} --row GIN --cut");
    assert_says(folder.run(&gin, 0).0, &["GIN on Toy: cut to csl --epochs=1 --runs=1."]);
    assert_says(folder.run(&format!("{gin} --runs 3 --check"), 0).0, &["train csl --epochs=1", "--runs=3"]);
}

#[test]
fn a_cell_that_fails_does_not_end_the_others() {
    let folder = with_table(&TABLE.replace("\"size\"", "\"weight\""));
    let (result, remarks) = folder.run(&format!("{RUN} --json"), 1);
    let result: serde_json::Value = serde_json::from_str(&result).unwrap();
    assert_eq!([1, 3].map(|cell| &result["cells"][cell]["status"]), ["failed", "done"]);
    assert_says(&remarks, &["\"weight\"", "1 of 4 cells failed"]);
    assert!(remarks.find("GCN on Sizes: it failed").unwrap() < remarks.find("GCN on Toy").unwrap());
}

#[test]
fn a_fault_in_any_row_is_found_before_a_run() {
    for (old, new, words) in [
        ("layers = 1", "layer = 1", &["table.toml, line 31", "did you mean `layers`"][..]),
        ("\"gin\"", "\"jin\"", &["line 29", "jin"]),
        ("layers = 1", "heads = 2", &["GIN on Toy", "heads"]),
        ("layers = 1", "folds = 3, split = \"random\"", &["GIN on Toy", "cannot be used with"]),
        ("layers = 1", "out = \"model\"", &["`out` can't be set here"]),
        ("\"0.25\"", "\"low\"", &["line 25", "no figure"]),
        ("{ Toy = \"\" }", "{ Tox = \"\" }", &["no column `Tox`", "did you mean `Toy`"]),
        ("on.Toy", "on.Sizes", &["not among the row's `published`"]),
        ("\"GIN\"", "\"gcn\"", &["used twice"]),
        ("[\"GIN\"]", "[\"GINE\"]", &["line 38", "no row `GINE`", "did you mean `GIN`"]),
        ("[\"Toy\"]", "[\"Tox\"]", &["line 34", "no column `Tox`"]),
        ("runs = 1", "run = 1", &["line 35", "did you mean `runs`"]),
        ("\"mae\"", "\"mea\"", &["line 14", "did you mean `mae`"]),
        ("percent = true", "per_cent = true", &["line 4", "did you mean `percent`"]),
        ("percent = true", "command = \"tour\"", &["must be one of train"]),
        ("percent = true", "command = \"info\"", &["line 5", "epochs"]),
        ("\"mae\"", "\"step_mib\"", &["line 14", "did you mean `step_mb`"]),
    ] {
        with_table(&TABLE.replace(old, new)).refuses(RUN, 1, words);
    }
    for list in ["columns", "rows", "cuts"] {
        with_table(&format!("{list} = [\"GCN\"]")).refuses(RUN, 1, &[&format!("under [[{list}]]")]);
    }
}
