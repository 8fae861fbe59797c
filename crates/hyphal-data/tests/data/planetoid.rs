use hyphal_data::{Level, Split};

use crate::samples::{csr_pickle, graph_pickle, label_pickle, newer_row_pickles, planetoid};
use crate::support::{contents, edges, node_values, refused, target_values};

#[test]
fn test_rows_go_to_their_nodes_and_a_gap_has_no_features_label_or_split() {
    let dataset = planetoid().open().unwrap();
    assert_eq!(node_values(&dataset), [1.0, 0.0, 0.0, 2.0, 0.0, 3.0, 0.0, 0.0, 4.0, 0.0]);
    assert_eq!(target_values(&dataset), [0.0, 1.0, 0.0, -1.0, 1.0]);
    assert_eq!(dataset.splits(), [Split::new(Level::Node, vec![0], vec![1], vec![2, 4]).unwrap()]);
    assert_eq!(edges(dataset.graph()), [(1, 0), (0, 1), (4, 2), (2, 4)]);
}

#[test]
fn dense_arrays_pickled_by_python_3_are_read() {
    let single = planetoid().with("ind.toy.ty", label_pickle(&[1])).with("ind.toy.test.index", "4");
    let expected = contents(&single.clone().with("ind.toy.tx", csr_pickle(&[(1, -1.5)])).open().unwrap());
    for pickle in newer_row_pickles(&[0.0, -1.5]) {
        assert_eq!(contents(&single.clone().with("ind.toy.tx", pickle).open().unwrap()), expected);
    }
}

#[test]
fn a_call_in_a_pickle_is_only_data() {
    let call = b"\x80\x02cbuiltins\nprint\nU\x05hello\x85R.";
    refused(planetoid().with("ind.toy.x", call).open(), &["ind.toy.x:", "expected a NumPy array"]);
}

#[test]
fn deep_nesting_does_not_overflow_the_stack() {
    let nested = [&b"\x80\x02)"[..], &[0x85; 200_000], b"."].concat();
    refused(planetoid().with("ind.toy.graph", nested).open(), &["ind.toy.graph:", "expected a dictionary"]);
}

#[test]
fn each_fault_is_named_with_its_file() {
    let faults: [(&str, Vec<u8>, &[&str]); 10] = [
        ("allx", csr_pickle(&[(0, 1.0), (1, 2.0)])[..90].into(), &["allx:", "cut off"]),
        ("allx", b"\x80\x02T\xff\xff\xff\x7fabc.".into(), &["allx:", "ends too soon"]),
        ("allx", csr_pickle(&[(0, 1.0), (2, 2.0)]), &["allx:", "row 1 has index 2"]),
        ("tx", csr_pickle(&[(0, 1.0), (1, f32::NAN)]), &["tx:", "row 1, column 1 is NaN"]),
        ("ally", label_pickle(&[0]), &["allx has 2 rows", "ally has 1"]),
        ("graph", graph_pickle(&[&[9], &[], &[], &[], &[]]), &["graph:", "nodes 0 and 9"]),
        ("test.index", "4\n4000000000\n".into(), &["test.index, line 2:", "not from 2 to 4"]),
        ("test.index", "4\n4\n".into(), &["test.index, line 2:", "twice"]),
        ("test.index", "4\n".into(), &["test.index:", "lists 1 nodes"]),
        ("y", "<html>".into(), &["toy.y:", "not a pickle"]),
    ];
    for (part, bytes, message) in faults {
        refused(planetoid().with(&format!("ind.toy.{part}"), bytes).open(), message);
    }
    refused(planetoid().without("ind.toy.ty").open(), &["ind.toy.ty is missing"]);
}
