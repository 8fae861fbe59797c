use hyphal_data::{Dataset, ReadOptions, Result, TargetKind};
use zip::CompressionMethod::{Deflated, Stored};

use crate::samples::{float_bytes, integer_bytes, npy_floats, npy_integers, npy_raw, npz};
use crate::support::{Files, edges, node_values, refused, target_values, warned};

fn open(arrays: Files) -> Result<Dataset> {
    Files::one("toy.npz", arrays.zip(Deflated)).open_at("toy.npz", &ReadOptions::new())
}

#[test]
fn the_graph_is_undirected_without_loops_and_features_keep_their_values() {
    for method in [Stored, Deflated] {
        let dataset = Files::one("toy.npz", npz().zip(method)).open().unwrap();
        assert_eq!(edges(dataset.graph()), [(1, 0), (0, 1), (2, 1), (1, 2)]);
        assert_eq!(node_values(&dataset), [2.0, 0.0, 0.0, 0.5, 0.0, 0.0]);
        assert_eq!(target_values(&dataset), [1.0, 0.0, 1.0]);
    }
}

#[test]
fn dense_attributes_of_every_usual_type_and_order_are_read() {
    let column = |dtype, data: &[u8]| npy_raw(dtype, "3, 1", false, data);
    let arrays: [(Vec<u8>, &[f32]); 9] = [
        (column("|b1", &[1, 0, 1]), &[1.0, 0.0, 1.0]),
        (column("|i1", &[255, 2, 3]), &[-1.0, 2.0, 3.0]),
        (column("|u1", &[255, 2, 3]), &[255.0, 2.0, 3.0]),
        (column(">i2", &[255, 254, 1, 0, 0, 3]), &[-2.0, 256.0, 3.0]),
        (column("<f2", &[0, 0x3c, 0, 0xc1, 1, 0]), &[1.0, -2.5, 1.0 / 16_777_216.0]),
        (column("<i8", [-7_i64, 8, 9].map(i64::to_le_bytes).as_flattened()), &[-7.0, 8.0, 9.0]),
        (column("<u8", [7_u64, 8, 9].map(u64::to_le_bytes).as_flattened()), &[7.0, 8.0, 9.0]),
        (column(">f8", [0.5_f64, 8.0, 9.0].map(f64::to_be_bytes).as_flattened()), &[0.5, 8.0, 9.0]),
        (npy_raw("|u1", "3L, 2L", true, &[1, 3, 5, 2, 4, 6]), &[1.0, 2.0, 3.0, 4.0, 5.0, 6.0]),
    ];
    for (array, expected) in arrays {
        assert_eq!(node_values(&open(npz().with("attr_matrix.npy", array)).unwrap()), expected);
    }
}

#[test]
fn unsorted_and_repeated_columns_add_up_as_in_scipy() {
    let arrays = npz()
        .with("attr_indptr.npy", npy_integers(&[0, 3, 3, 5]))
        .with("attr_indices.npy", npy_integers(&[1, 0, 1, 1, 0]))
        .with("attr_data.npy", npy_floats(&[1.0, 2.0, 4.0, 6.0, 7.0]));
    assert_eq!(node_values(&open(arrays).unwrap()), [2.0, 5.0, 0.0, 0.0, 7.0, 6.0]);
}

#[test]
fn long_dense_rows_keep_their_values_wherever_they_fill_up() {
    const WIDTH: usize = 30_001;
    for (full_from, sparse) in [(0, false), (40_000, false), (60_000, true), (3 * WIDTH, true)] {
        let value = |at: usize| if at >= full_from || at.is_multiple_of(97) { at as f32 } else { 0.0 };
        let mut values = Vec::from_iter((0..3 * WIDTH).map(value));
        let read = |values: &[f32]| {
            let array = npy_raw("<f4", &format!("3, {WIDTH}"), false, &float_bytes(values));
            open(npz().with("attr_matrix.npy", array))
        };
        let dataset = read(&values).unwrap();
        assert!(node_values(&dataset) == values, "full from {full_from}");
        assert_eq!(dataset.node_features().tensor().is_sparse(), sparse, "full from {full_from}");
        values[WIDTH + 5] = f32::NAN;
        refused(read(&values), &["row 1, column 5"]);
    }
}

#[test]
fn labels_may_be_classes_with_gaps_text_several_labels_or_numbers() {
    let kinds: [(Vec<u8>, TargetKind, &[f32]); 4] = [
        (npy_integers(&[2_000_000_000, -1, 5]), TargetKind::Classes, &[1.0, -1.0, 0.0]),
        (npy_raw("<U1", "3,", false, &integer_bytes(&[98, 97, 0])), TargetKind::Classes, &[1.0, 0.0, -1.0]),
        (
            npy_raw("|b1", "3, 2", false, &[1, 1, 0, 1, 0, 0]),
            TargetKind::Labels,
            &[1.0, 1.0, 0.0, 1.0, 0.0, 0.0],
        ),
        (npy_floats(&[0.5, f32::NAN, 2.0]), TargetKind::Numbers, &[0.5, -1.0, 2.0]),
    ];
    for (labels, kind, expected) in kinds {
        let dataset = open(npz().with("labels.npy", labels)).unwrap();
        assert_eq!((dataset.targets().unwrap().kind(), &target_values(&dataset)[..]), (kind, expected));
    }
    let named = open(npz().with("class_names.npy", npy_raw("|S3", "2,", false, b"no\0yes"))).unwrap();
    assert_eq!(named.targets().unwrap().names(), ["no", "yes"]);
}

#[test]
fn what_is_absent_or_unused_is_said() {
    let mut arrays = npz().without("labels.npy").with("adj_data.npy", npy_floats(&[3.0, 0.0, 1.0, 1.0]));
    arrays.0.retain(|(name, _)| !name.starts_with("attr_"));
    let dataset = open(arrays).unwrap();
    warned(&dataset, &["no labels"]);
    warned(&dataset, &["weights"]);
    assert_eq!(
        node_values(&dataset),
        [0.0, 1.0, 0.0, 1.0, 1.0, 0.0],
        "one-hot degrees, with no edge for a stored 0"
    );
}

#[test]
fn each_fault_is_named_with_its_array() {
    let dense = |shape, values: &[f32]| npy_raw("<f4", shape, false, &float_bytes(values));
    let faults: [(&str, Vec<u8>, &[&str]); 15] = [
        ("adj_indices", npy_integers(&[1, 3, 1, 0]), &["toy.npz/adj_*:", "row 1 has index 3"]),
        ("adj_indices", npy_integers(&[1, -2, 1, 0]), &["adj_indices.npy:", "-2 is not an index"]),
        ("adj_indptr", npy_integers(&[0, 3, 1, 4]), &["adj_*:", "does not rise"]),
        ("adj_shape", npy_integers(&[i32::MAX, i32::MAX]), &["adj_*:", "claims 2147483647 rows"]),
        ("adj_shape", npy_integers(&[3, 4]), &["not square"]),
        ("attr_shape", npy_integers(&[3, i32::MAX]), &["attr_*:", "the limit is"]),
        ("attr_data", npy_floats(&[1.0, f32::INFINITY]), &["attr_*:", "row 1, column 1 is NaN or infinite"]),
        ("attr_matrix", dense("3, 1", &[0.0, 1.0, f32::NAN]), &["attr_matrix.npy:", "row 2, column 0"]),
        ("attr_matrix", dense("2, 1", &[0.0, 1.0]), &["3 nodes but 2 rows"]),
        ("attr_matrix", dense("3, 1", &[0.0, 1.0]), &["attr_matrix.npy:", "cut off"]),
        ("attr_matrix", dense("3, 1", &[0.0; 4]), &["attr_matrix.npy:", "more data"]),
        ("attr_matrix", dense("9000000000000, 9000000000000", &[0.0]), &["more than the file holds"]),
        ("attr_matrix", b"\x93NUMPY\x02\x00\xff\xff\xff\xff".into(), &["claims 4294967295 bytes"]),
        ("labels", npy_raw("|O", "3,", false, b"\x80\x02N."), &["labels.npy:", "pickled"]),
        ("labels", npy_integers(&[0, 1]), &["3 nodes but 2 rows of targets"]),
    ];
    for (name, bytes, message) in faults {
        refused(open(npz().with(&format!("{name}.npy"), bytes)), message);
    }
    refused(open(npz().without("attr_indptr.npy")), &["toy.npz:", "attr_indptr.npy is missing"]);
}
