//! `train --out`, the model file, and `predict`.

use std::fmt::Write;
use std::fs;

use hyphal::data::ReadOptions;
use hyphal::{Predictor, Random};
use serde_json::Value;

use crate::common::Folder;

const TRAIN: &str =
    "train edges.csv --nodes people.csv --target team --model sage --epochs 40 --no-baselines";
const PREDICT: &str = "predict model edges.csv --nodes people.csv";

/// 60 people in two teams, who know only their own team. The first ten have no team given.
pub fn teams() -> Folder {
    let (folder, mut random) = (Folder::new(), Random::new(3));
    let (mut edges, mut people) =
        (String::from("source,target,amount\n"), String::from("name,age,town,team\n"));
    for person in 0..60 {
        let (town, team) = [("York", "red"), ("Hull", "=blue")][person % 2];
        let (age, team) = (20 + random.below(40), if person < 10 { "" } else { team });
        writeln!(people, "p{person},{age},{town},{team}").unwrap();
        for _ in 0..3 {
            writeln!(edges, "p{person},p{},{}.5", 2 * random.below(30) + person % 2, 100 * (person % 2))
                .unwrap();
        }
    }
    folder.write("edges.csv", edges);
    folder.write("people.csv", people);
    folder
}

fn trained(line: &str) -> Folder {
    let folder = teams();
    folder.run(&format!("{line} --out model"), 0);
    folder
}

fn column(rows: &Value, name: &str) -> Vec<Value> {
    rows.as_array().unwrap().iter().map(|row| row[name].clone()).collect()
}

fn numbers(rows: &Value, name: &str) -> Vec<f64> {
    column(rows, name).iter().map(|value| value.as_f64().unwrap()).collect()
}

#[test]
fn every_node_is_predicted_by_its_id_and_text_stays_text() {
    let folder = trained(TRAIN);
    let rows = folder.json(PREDICT);
    assert_eq!(column(&rows, "name"), Vec::from_iter((0..60).map(|person| format!("p{person}"))));
    assert_eq!(column(&rows, "prediction"), ["red", "=blue"].repeat(30));
    let sums = numbers(&rows, "probability_red").into_iter().zip(numbers(&rows, "probability_=blue"));
    assert!(sums.into_iter().all(|(red, blue)| (red + blue - 1.0).abs() < 1e-6));

    let csv = folder.run(PREDICT, 0).0;
    assert!(
        csv.starts_with("name,prediction,probability,probability_=blue,probability_red,reason\np0,red,"),
        "{csv}"
    );
    assert!(csv.contains("\np1,'=blue,"), "{csv}");
    assert_eq!(folder.run(&format!("{PREDICT} --out teams.csv"), 0).0, "");
    assert_eq!(fs::read_to_string(folder.path("teams.csv")).unwrap(), csv);
    folder.refuses(&format!("{PREDICT} --out ./people.csv"), 1, &["people.csv", "an input"]);

    let model = Predictor::load(folder.path("model")).unwrap();
    let data =
        model.open(folder.path("edges.csv"), &ReadOptions::new().nodes(folder.path("people.csv"))).unwrap();
    assert_eq!(model.predict(&data).unwrap().table().to_csv().unwrap(), csv);
}

#[test]
fn a_new_graph_is_encoded_as_the_training_data_was() {
    let folder = trained(TRAIN);
    folder.edit("people.csv", |people| people + "x,30,Hull,\ny,50,Hull,\n");
    folder.edit("edges.csv", |edges| edges + "x,y,1\n");
    let among_all = numbers(&folder.json(PREDICT), "probability_red");
    folder.write("edges.csv", "source,target,amount\ny,x,1\n");
    folder.write("people.csv", "Town,name,Age\nHull,y,50\nhull,x,30\n");
    let alone = numbers(&folder.json(PREDICT), "probability_red");
    assert!((alone[0] - among_all[61]).abs() < 1e-6 && (alone[1] - among_all[60]).abs() < 1e-6);

    folder.write("people.csv", "name,town\nx,Hull\ny,Bath\n");
    folder.refuses(PREDICT, 1, &["people.csv", "\"age\" is missing"]);
    assert!(folder.run(&format!("{PREDICT} --ignore age"), 0).1.contains("\"bath\""));
    folder.refuses("predict model edges.csv", 1, &["--nodes"]);
    folder.refuses("predict model TOY", 1, &["trained on a list of edges"]);
}

#[test]
fn an_ensemble_gives_the_mean_and_the_spread_of_its_runs() {
    let folder = teams();
    let reds = ["--seed 0", "--seed 1", "--runs 2"].map(|flag| {
        folder.run(&format!("{} --out model {flag}", TRAIN.replace("40", "2")), 0);
        numbers(&folder.json(PREDICT), "probability_red")
    });
    for (row, spread) in numbers(&folder.json(PREDICT), "spread").into_iter().enumerate() {
        let [first, second, both] = reds.each_ref().map(|red| red[row]);
        assert!((both - (first + second) / 2.0).abs() < 1e-6);
        assert!(spread > 0.0 && (spread - (first - second).abs() / 2_f64.sqrt()).abs() < 1e-6);
    }
}

#[test]
fn an_invalid_smiles_keeps_its_row() {
    for atoms in ["ogb", "type"] {
        let folder = trained(&format!(
            "train molecules.csv --target size --model gine --epochs 2 --no-baselines --atom-features {atoms}"
        ));
        folder.write("new.csv", "note,SMILES\na,CCN\nb,C(C\nc,\nd,CCO\ne,CS\n");
        let rows = folder.json("predict model new.csv");
        assert_eq!(column(&rows, "SMILES"), ["CCN", "C(C", "", "CCO", "CS"]);
        let predicted: Vec<_> = column(&rows, "prediction").iter().map(Value::is_number).collect();
        assert_eq!(predicted, [true, false, false, true, atoms == "ogb"]);
        assert!(rows[1]["reason"].as_str().unwrap().contains("not a valid SMILES"));
        let known = numbers(&folder.json("predict model molecules.csv"), "prediction");
        assert!((rows[3]["prediction"].as_f64().unwrap() - known[3]).abs() < 1e-4);
        folder.write("new.csv", "smiles\nC(C\n");
        assert!(folder.json("predict model new.csv")[0]["prediction"].is_null());
    }
}

#[test]
fn edges_are_predicted_in_the_units_of_their_target() {
    let folder =
        trained("train edges.csv --nodes people.csv --target amount --model sage --epochs 60 --no-baselines");
    let rows = folder.json(PREDICT);
    assert_eq!((&rows[3]["source"], column(&rows, "destination").len()), (&"p1".into(), 180));
    for (row, amount) in numbers(&rows, "prediction").into_iter().enumerate() {
        assert!((amount - (100 * (row / 3 % 2)) as f64).abs() < 30.0, "row {row}: {amount}");
    }
}

#[test]
fn pairs_are_scored_by_their_ids() {
    let folder = trained(
        "train edges.csv --nodes people.csv --ignore amount --task link --model gcn --epochs 30 --no-baselines",
    );
    let pairs: String = (1..60).map(|person| format!("p0,p{person}\n")).collect();
    folder.write("pairs.csv", format!("from,to\np0,nobody\n{pairs}"));
    let rows = folder.json(&format!("{PREDICT} --pairs pairs.csv"));
    assert!(rows[0]["prediction"].is_null() && rows[0]["reason"].as_str().unwrap().contains("\"nobody\""));
    let mean = |first: usize| {
        (first..59).step_by(2).map(|row| rows[row]["prediction"].as_f64().unwrap()).sum::<f64>() / 29.0
    };
    assert!(mean(2) > mean(1) + 0.1, "{} within the team, {} outside", mean(2), mean(1));
    folder.refuses(PREDICT, 1, &["--pairs"]);
}

#[test]
fn a_damaged_cut_off_or_newer_model_is_refused() {
    let folder = trained(TRAIN);
    let bytes = fs::read(folder.path("model")).unwrap();
    folder.run(&format!("{TRAIN} --out again"), 0);
    assert!(fs::read(folder.path("again")).unwrap() == bytes);
    folder.refuses(&format!("{TRAIN} --out missing/model"), 1, &["missing", "no folder"]);

    let replaced = |old: &str, new: &str| {
        let at = bytes.windows(old.len()).position(|window| window == old.as_bytes()).unwrap();
        [&bytes[..at], new.as_bytes(), &bytes[at + old.len()..]].concat()
    };
    let faults = [
        (bytes[..bytes.len() - 1].to_vec(), "cut off"),
        (replaced("york", "cork"), "checksum"),
        (replaced(r#"version\":1"#, r#"version\":9"#), "newer"),
    ];
    for (bytes, cause) in faults {
        folder.write("model", bytes);
        folder.refuses(PREDICT, 1, &[cause]);
    }
}
