//! `hyphal match`.

use std::collections::BTreeSet;

use hyphal::Random;
use serde_json::Value;

use crate::common::{Folder, assert_says, grouped};

const QUICK: &str = "--examples 4 --threads 1";

/// The left node `aN` is the right node `bN`, which comes in another place. The right graph lacks the nodes from `shared`
/// on, and every twentieth edge. `known.csv` has the first third of the pairs.
fn graphs(nodes: usize, shared: u32) -> Folder {
    let (folder, mut links) = (Folder::new(), grouped(nodes, 4 * nodes, 1, 5));
    let rows = |side: char, links: &[(u32, u32)]| {
        String::from_iter(links.iter().map(|(a, b)| format!("{side}{a},{side}{b}\n")))
    };
    folder.write("left.csv", format!("source,target\n{}", rows('a', &links)));
    Random::new(1).shuffle(&mut links);
    links.truncate(links.len() * 19 / 20);
    links.retain(|link| link.0 < shared && link.1 < shared);
    folder.write("right.csv", format!("source,target\n{}", rows('b', &links)));
    folder.write("known.csv", String::from_iter((0..shared / 3).map(|node| format!("a{node},b{node}\n"))));
    folder
}

/// Each row's two numbers and its score.
fn rows(table: Value) -> Vec<(u32, u32, f64)> {
    let number = |id: &Value| id.as_str().unwrap()[1..].parse().unwrap();
    let row =
        |row: &Value| (number(&row["source"]), number(&row["destination"]), row["score"].as_f64().unwrap());
    table.as_array().unwrap().iter().map(row).collect()
}

fn right_answers(rows: &[(u32, u32, f64)]) -> usize {
    rows.iter().filter(|row| row.0 == row.1).count()
}

#[test]
fn unequal_graphs_are_matched_and_nodes_without_a_partner_score_low() {
    let folder = graphs(60, 54);
    let found = rows(folder.json("match left.csv right.csv --threads 1"));
    assert!(found.len() == 60 && right_answers(&found) >= 52, "{found:?}");
    let mean = |rows: Vec<&(_, _, f64)>| rows.iter().map(|row| row.2).sum::<f64>() / rows.len() as f64;
    let (paired, alone) = found.iter().partition(|row| row.0 < 54);
    assert!(mean(paired) > 0.8 && mean(alone) < 0.2, "{found:?}");
    assert!(right_answers(&rows(folder.json(&format!("match right.csv left.csv {QUICK}")))) >= 52);
}

#[test]
fn few_candidates_and_known_pairs_match_a_larger_graph() {
    let folder = graphs(330, 330);
    folder.write("test.csv", String::from_iter((200..330).map(|node| format!("a{node},b{node}\n"))));
    let line = format!("match left.csv right.csv --pairs known.csv --candidates 5 --directed {QUICK}");
    let (table, remarks) = folder.run(&format!("{line} --test-pairs test.csv --json"), 0);
    let found = rows(serde_json::from_str(&table).unwrap());
    assert!(
        right_answers(&found) > 315 && found.iter().all(|row| row.0 >= 110 || (row.1, row.2) == (row.0, 1.0))
    );
    assert_says(remarks, &["trained on the known pairs", "on the test pairs, hits@1"]);
    assert_eq!(rows(folder.json(&line.replace("--threads 1", "--threads 2"))), found);
    folder.refuses(&format!("{line} --noise 0.1"), 1, &["--noise", "no use"]);
}

#[test]
fn features_decide_where_the_edges_cannot_and_twins_get_one_partner_each() {
    let folder = Folder::new();
    for side in ['a', 'b'] {
        let leaves = || (1..7).map(move |leaf| if side == 'a' { leaf } else { 7 - leaf });
        let edges = String::from_iter(leaves().map(|leaf| format!("{side}0,{side}{leaf}\n")));
        let nodes = String::from_iter(leaves().map(|leaf| format!("{side}{leaf},{}.5\n", leaf * 7 % 11)));
        folder.write(&format!("{side}.csv"), format!("source,target\n{edges}"));
        folder.write(&format!("{side}-nodes.csv"), format!("id,size\n{side}0,4.5\n{nodes}"));
    }
    let bare = rows(folder.json(&format!("match a.csv b.csv {QUICK}")));
    assert_eq!(BTreeSet::from_iter(bare.iter().map(|row| row.1)).len(), 7);
    assert!(bare.iter().all(|row| (row.0 == 0) == (row.2 > 0.5)), "{bare:?}");
    let described =
        rows(folder.json("match a.csv b.csv --left-nodes a-nodes.csv --right-nodes b-nodes.csv --threads 1"));
    assert_eq!(right_answers(&described), 7);
}

#[test]
fn unrelated_graphs_get_a_warning() {
    let folder = graphs(60, 60);
    folder.write(
        "other.csv",
        String::from_iter(grouped(60, 240, 1, 6).iter().map(|(a, b)| format!("{a} {b}\n"))),
    );
    assert_says(
        folder.run(&format!("match left.csv other.csv --restarts 2 {QUICK}"), 0).1,
        &["no better than chance"],
    );
}

#[test]
fn points_are_matched_however_they_are_moved_scaled_and_turned() {
    let (folder, mut random) = (Folder::new(), Random::new(2));
    let points = Vec::from_iter((0..12).map(|point| (point, random.uniform(), random.uniform())));
    let left = String::from_iter(points.iter().map(|(point, x, y)| format!("a{point},{x},{y}\n")));
    let right =
        points.iter().rev().map(|(point, x, y)| format!("b{point},{},{}\n", 300.0 - 80.0 * y, 80.0 * x));
    folder.write("left.csv", format!("id,x,y\n{left}"));
    folder.write("right.csv", format!("id,x,y\n{}", String::from_iter(right)));
    let (table, remarks) =
        folder.run("match left.csv right.csv --examples 160 --steps 3 --top 2 --threads 1 --json", 0);
    let found = rows(serde_json::from_str(&table).unwrap());
    assert!(found.len() == 24 && found.chunks(2).all(|two| two[0].0 == two[1].0 && two[0].2 >= two[1].2));
    assert!(found.iter().step_by(2).filter(|row| row.0 == row.1).count() >= 11, "{found:?}");
    assert_says(remarks, &["turned by about"]);
    folder.refuses("match left.csv right.csv --restarts 1", 1, &["no use for points"]);
}

#[test]
fn the_smallest_sides_work() {
    let folder = Folder::new();
    folder.write("edge.csv", "source,target\na,b\n");
    folder.write("path.csv", "source,target\na,b\nb,c\n");
    folder.write("loop.csv", "source,target\na,a\n");
    folder.write("both.csv", "a,a\nb,b\n");
    folder.write("point.csv", "x,y\n1,2\n");
    folder.write("heap.csv", "x,y\n1,2\n1,2\n1,2\n");
    for (sides, lines) in [
        ("loop.csv edge.csv", 2),
        ("path.csv loop.csv", 4),
        ("point.csv heap.csv", 2),
        ("heap.csv point.csv", 4),
    ] {
        for candidates in [0, 2] {
            let table = folder.run(&format!("match {sides} --candidates {candidates} {QUICK}"), 0).0;
            assert!(table.lines().count() == lines && !table.contains("NaN"), "{sides}: {table}");
        }
    }
    let table = folder.run(&format!("match path.csv edge.csv --pairs both.csv {QUICK}"), 0).0;
    assert_eq!(table, "source,destination,score\na,a,1\nb,b,1\nc,,0\n");
}

#[test]
fn a_flag_changes_the_run_or_is_refused() {
    let folder = graphs(20, 16);
    let run = |flags: &str| folder.run(&format!("match left.csv right.csv --threads 1 --top 3 {flags}"), 0).0;
    let base = "--examples 2 --steps 2 --restarts 0";
    let mut outputs = BTreeSet::from([run(base)]);
    for flags in [
        "--colours 8",
        "--normalization softmax",
        "--normalization sinkhorn:5",
        "--noise 0.6",
        "--seed 1",
        "--directed",
    ] {
        assert!(outputs.insert(run(&format!("{base} {flags}"))), "{flags}");
    }
    for flags in [
        "--examples 3 --steps 2 --restarts 0",
        "--examples 2 --steps 0",
        "--examples 2 --steps 2 --candidates 4",
    ] {
        assert!(outputs.insert(run(flags)), "{flags}");
    }
    for (line, status, words) in [
        ("left.csv right.csv --rounds 2", 1, "no use where every pair"),
        ("left.csv right.csv --candidates 4 --restarts 2", 1, "no use unless"),
        ("left.csv right.csv --steps 0 --colours 4", 1, "no use with --steps 0"),
        ("left.csv right.csv --top 0", 1, "from 1 to"),
        ("left.csv right.csv --top 5 --candidates 3", 1, "too few"),
        ("left.csv right.csv --noise 2", 1, "from 0 to 1"),
        ("left.csv right.csv --out left.csv", 1, "would be lost"),
        ("left.csv right.csv --pairs known.csv --test-pairs known.csv", 1, "in two pairs"),
        ("left.csv right.csv --runs 2", 2, "cannot be used"),
        ("left.csv lost.csv", 1, "no such file"),
        ("left.csv TOY", 1, "holds 40 graphs"),
        ("left.csv", 1, "name the other too"),
        ("random-graphs --pairs known.csv", 2, "RIGHT"),
        ("random-graphs --metric accuracy", 2, "hits@K"),
        ("random-graphs:1", 1, "NODES"),
        ("random-graphs:4000 --candidates 0", 1, "the limit is 3000"),
    ] {
        folder.refuses(&format!("match {line}"), status, &[words]);
    }
}

#[test]
fn a_cell_of_a_table_is_what_the_benchmark_gives() {
    let folder = Folder::new();
    let table = r#"title = "Pairs"
source = "None"
command = "match"
metric = "hits@2"
columns = [{ name = "Random", data = "random-graphs:40:0.2:5" }]
rows = [{ name = "Refined", settings = { examples = 4, noise = 0.1, runs = 2 }, published = { Random = "" } }]
"#;
    folder.write("table.toml", table);
    let report =
        folder.json(&format!("match random-graphs:40:0.2:5 --noise 0.1 --runs 2 --metric hits@2 {QUICK}"));
    assert_eq!(folder.json("reproduce table.toml --data . --threads 1")["cells"][0]["ours"], report["test"]);
    assert!(
        report["metrics"]["hits@1"].as_f64() > Some(0.95)
            && report["first_stage"]["hits@1"].as_f64() < Some(0.8)
    );
}

#[test]
#[ignore = "needs HYPHAL_DATA"]
fn a_little_training_on_synthetic_points_matches_willows_ducks() {
    let report = Folder::new()
        .json("match $DATA/matching/WILLOW-ObjectClass/Duck --examples 160 --steps 3 --threads 1");
    assert!(report["test"].as_f64() > Some(0.6), "{report}");
}

#[test]
#[ignore = "needs HYPHAL_DATA"]
fn a_column_of_a_table_can_be_one_class_of_keypoints() {
    let folder = Folder::new();
    let column =
        |class| format!("{{ name = '{class}', data = 'WILLOW-ObjectClass/Duck', class = '{class}' }}");
    let table = format!(
        "title = 't'\nsource = 's'\ncommand = 'match'\nmetric = 'hits@1'\nsettings = {{ examples = 16, steps = 1 }}\n\
         columns = [{}, {}]\nrows = [{{ name = 'r', published = {{ Duck = '', Goose = '' }} }}]",
        column("Duck"),
        column("Goose")
    );
    folder.write("table.toml", &table);
    let (result, remarks) = folder.run("reproduce table.toml --data $DATA/matching --json", 1);
    let report = folder.json("match $DATA/matching/WILLOW-ObjectClass/Duck --examples 16 --steps 1");
    assert_eq!(serde_json::from_str::<Value>(&result).unwrap()["cells"][0]["ours"], report["test"]);
    assert!(remarks.contains("for the class Goose"), "{remarks}");
}
