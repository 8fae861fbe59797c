//! What each column is taken for, and how it is encoded.

use hyphal_data::{ColumnKind, Dataset, Level, Preprocessing, ReadOptions, Result, Split};

use crate::networks::with_nodes;
use crate::support::{Files, feature, node_values, noted, refused, table, warned};

const EDGES: &str = "src,dst\na,b\nc,d\n";
const TOWNS: &str = "id,age,town,y\na,10,York,0.5\nb,30,leeds,1.5\nc,1000,Hull,2.5\nd,,york,3.5\n";

fn column(name: &str, cells: [&str; 4], options: ReadOptions) -> Result<Dataset> {
    let rows: String =
        ["a", "b", "c", "d"].iter().zip(cells).map(|(id, cell)| format!("{id};{cell}\n")).collect();
    with_nodes(EDGES, &format!("id;{name}\n{rows}"), options)
}

fn fitted() -> Dataset {
    let split = Split::new(Level::Node, vec![0, 1], vec![2], vec![3]).unwrap();
    with_nodes(EDGES, TOWNS, ReadOptions::new()).unwrap().fitted(&split).unwrap()
}

/// New tables, read by what a model file would hold.
fn reread(nodes: &str, options: ReadOptions) -> Result<Dataset> {
    let saved: Preprocessing =
        serde_json::from_str(&serde_json::to_string(&fitted().preprocessing()).unwrap()).unwrap();
    let files = Files::one("e.csv", EDGES).with("n.csv", nodes);
    saved.apply(&files.in_folder(|at| saved.open(at.join("e.csv"), &options.nodes(at.join("n.csv"))))?)
}

#[test]
fn each_kind_of_column_is_recognised() {
    let notes = ["red fox ran far", "red hen ran off", "a hen sat down", "the fox sat up"];
    let kinds = [
        (["1,5", "3,5", "3,5", "1,5"], "x", [-1.0, 1.0, 1.0, -1.0]),
        (["$1,000.00", "$3,000.00", "$3,000.00", "$1,000.00"], "x", [-1.0, 1.0, 1.0, -1.0]),
        (["Yes", "no", "TRUE", "0"], "x", [1.0, 0.0, 1.0, 0.0]),
        (["1", "N/A", "3", ""], "x is missing", [0.0, 1.0, 0.0, 1.0]),
        (["Red", "blue", "red", "blue"], "x=red", [1.0, 0.0, 1.0, 0.0]),
        (["0101", "0202", "0101", "0202"], "x=0101", [1.0, 0.0, 1.0, 0.0]),
        (["2024-01-01", "3 Jan 2024", "2024-01-03T00:00:00Z", "2024/01/01"], "x", [-1.0, 1.0, 1.0, -1.0]),
    ];
    for (cells, name, expected) in kinds {
        assert_eq!(feature(&column("x", cells, ReadOptions::new()).unwrap(), name), expected, "{cells:?}");
    }
    let foxes = feature(&column("x", notes, ReadOptions::new()).unwrap(), "x has fox");
    assert_eq!(foxes.iter().map(|&weight| weight > 0.0).collect::<Vec<_>>(), [true, false, false, true]);
}

#[test]
fn useless_columns_are_left_out_unless_asked_for() {
    let codes = ["k1", "k2", "k3", "k4"];
    let dataset = column("serial", codes, ReadOptions::new()).unwrap();
    noted(&dataset, &["\"serial\" is left out: it looks like an id"]);
    assert!(!dataset.has_node_features());
    assert_eq!(
        column("serial", codes, ReadOptions::new().feature("serial")).unwrap().node_features().width(),
        4
    );
    noted(&column("x", ["1"; 4], ReadOptions::new()).unwrap(), &["the same in every row"]);
}

#[test]
fn a_slip_among_numbers_is_an_error_that_a_flag_settles() {
    let cells = ["1", "2", "two", "4"];
    refused(column("x", cells, ReadOptions::new()), &["line 4:", "\"two\"", "--column 'x=category'"]);
    let dataset = column("x", cells, ReadOptions::new().column("x", ColumnKind::Category)).unwrap();
    assert_eq!(feature(&dataset, "x=two"), [0.0, 0.0, 1.0, 0.0]);
    refused(column("x", cells, ReadOptions::new().column("z", ColumnKind::Text)), &["--column \"z\""]);
}

#[test]
fn only_training_rows_are_fitted_to() {
    let dataset = fitted();
    assert_eq!(dataset.feature_names(), ["age", "town=leeds", "town=york"]);
    assert_eq!(feature(&dataset, "age"), [-1.0, 1.0, 10.0, 0.0]);
    assert_eq!(feature(&dataset, "town=york"), [1.0, 0.0, 0.0, 1.0]);
}

#[test]
fn new_tables_are_read_by_name_as_in_training() {
    let reordered = "Town,extra,AGE,id\nYork,1,10,a\nleeds,2,30,b\nHull,3,1000,c\nyork,4,,d\n";
    let dataset = reread(reordered, ReadOptions::new()).unwrap();
    assert_eq!(node_values(&dataset), node_values(&fitted()));
    warned(&dataset, &["\"town\"", "unseen", "\"hull\""]);
    warned(&dataset, &["\"age\"", "far outside"]);

    let ageless = "id,town\na,York\nb,York\nc,York\nd,York\n";
    refused(reread(ageless, ReadOptions::new()), &["n.csv", "\"age\" is missing"]);
    assert_eq!(feature(&reread(ageless, ReadOptions::new().ignore("age")).unwrap(), "age"), [0.0; 4]);
    refused(reread(&TOWNS.replace("10,", "ten,"), ReadOptions::new()), &["line 2:", "\"ten\""]);
    refused(reread(TOWNS, ReadOptions::new().directed(true)), &["trained on undirected"]);
}

#[test]
fn a_scaffold_stays_in_one_set() {
    let rows = "smiles,y\nCc1ccccc1,1\nOc1ccccc1,2\nNc1ccccc1,3\nCC1CC1,4\nOC1CC1,5\nCc1ccncc1,6\n";
    let split = Split::by_scaffold(&table(rows).open().unwrap(), 0.35, 0.15).unwrap();
    assert_eq!(split, Split::new(Level::Graph, vec![0, 1, 2], vec![3, 4], vec![5]).unwrap());
}
