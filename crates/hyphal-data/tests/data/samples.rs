//! A small dataset in each layout, and the NumPy and pickle encodings that they need.

use crate::support::Files;

/// A `.npy` file of NumPy's `dtype` whose header gives `shape` as it is written here.
pub fn npy_raw(dtype: &str, shape: &str, column_major: bool, data: &[u8]) -> Vec<u8> {
    let order = if column_major { "True" } else { "False" };
    let header = format!("{{'descr': '{dtype}', 'fortran_order': {order}, 'shape': ({shape}), }}\n");
    [b"\x93NUMPY\x01\x00", &(header.len() as u16).to_le_bytes()[..], header.as_bytes(), data].concat()
}

pub fn integer_bytes(values: &[i32]) -> Vec<u8> {
    values.iter().flat_map(|value| value.to_le_bytes()).collect()
}

pub fn float_bytes(values: &[f32]) -> Vec<u8> {
    values.iter().flat_map(|value| value.to_le_bytes()).collect()
}

pub fn npy_integers(values: &[i32]) -> Vec<u8> {
    npy_raw("<i4", &format!("{},", values.len()), false, &integer_bytes(values))
}

pub fn npy_floats(values: &[f32]) -> Vec<u8> {
    npy_raw("<f4", &format!("{},", values.len()), false, &float_bytes(values))
}

/// The arrays of a graph stored as 0>1, 1>0, 1>1 and 1>2, with features (2, 0), (0, 0.5) and (0, 0).
pub fn npz() -> Files {
    Files::one("adj_shape.npy", npy_integers(&[3, 3]))
        .with("adj_indptr.npy", npy_integers(&[0, 1, 4, 4]))
        .with("adj_indices.npy", npy_integers(&[1, 2, 1, 0]))
        .with("adj_data.npy", npy_floats(&[1.0; 4]))
        .with("attr_shape.npy", npy_integers(&[3, 2]))
        .with("attr_indptr.npy", npy_integers(&[0, 1, 2, 2]))
        .with("attr_indices.npy", npy_integers(&[0, 1]))
        .with("attr_data.npy", npy_floats(&[2.0, 0.5]))
        .with("labels.npy", npy_integers(&[1, 0, 1]))
}

/// A path of three nodes, a pair, and a pair.
pub fn tu() -> Files {
    Files::one("T_A.txt", "1, 2\n2, 1\n2, 3\n3, 2\n4, 5\n5, 4\n6, 7\n7, 6\n")
        .with("T_graph_indicator.txt", "1\n1\n1\n2\n2\n3\n3\n")
        .with("T_graph_labels.txt", "1\n-1\n1\n")
}

pub fn tu_with_features() -> Files {
    tu().with("T_node_labels.txt", "3\n7\n3\n3\n3\n7\n7\n")
        .with("T_node_attributes.txt", "0.5\n1.5\n-2\n0\n4\n5\n6\n")
        .with("T_edge_labels.txt", "0\n0\n1\n1\n0\n0\n1\n1\n")
        .with("T_edge_attributes.txt", "1\n2\n3\n4\n5\n6\n7\n8\n")
}

pub const ASSAY: &str = "name,smiles,y,split
ethanol,CCO,1.5,train
benzene,c1ccccc1,-2.25,train
alanine,C[C@H](N)C(=O)O,1200.5,val
salt,[Na+].[Cl-],0.125,test
";

fn pickled_integer(value: i32) -> Vec<u8> {
    [&b"J"[..], &value.to_le_bytes()].concat()
}

fn pickled_bytes(bytes: &[u8]) -> Vec<u8> {
    [b"T", &(bytes.len() as u32).to_le_bytes()[..], bytes].concat()
}

fn pickled_tuple(values: &[i32]) -> Vec<u8> {
    [b"(".to_vec(), values.iter().copied().flat_map(pickled_integer).collect(), b"t".to_vec()].concat()
}

fn pickled_dtype(name: &str) -> Vec<u8> {
    [&b"cnumpy\ndtype\n"[..], &pickled_bytes(name.as_bytes()), b"K\0K\x01\x87R(K\x03U\x01<NNNtb"].concat()
}

/// An array as Python 2's NumPy pickles it, around `data` that is pickled already.
fn pickled_array(dtype: &str, shape: &[i32], data: &[u8]) -> Vec<u8> {
    let start = b"cnumpy.core.multiarray\n_reconstruct\ncnumpy\nndarray\nK\0\x85U\x01b\x87Rq\x01(K\x01";
    [&start[..], &pickled_tuple(shape), &pickled_dtype(dtype), b"\x89", data, b"tb"].concat()
}

fn pickle(parts: &[&[u8]]) -> Vec<u8> {
    [b"\x80\x02", &parts.concat()[..], b"."].concat()
}

/// One-hot labels of two classes.
pub fn label_pickle(classes: &[usize]) -> Vec<u8> {
    let rows: Vec<i32> = classes.iter().flat_map(|&class| [[1, 0], [0, 1]][class]).collect();
    pickle(&[&pickled_array("i4", &[classes.len() as i32, 2], &pickled_bytes(&integer_bytes(&rows)))])
}

/// A dense row of floats as Python 3 pickles it under protocols 2 and 5.
pub fn newer_row_pickles(row: &[f32]) -> [Vec<u8>; 2] {
    let (bytes, shape) = (float_bytes(row), [1, row.len() as i32]);
    let latin: String = bytes.iter().map(|&byte| char::from(byte)).collect();
    let encoded =
        [&b"c_codecs\nencode\n"[..], &pickled_bytes(latin.as_bytes()), b"U\x06latin1\x86R"].concat();
    let call = b"\x80\x05\x8c\x13numpy._core.numeric\x94\x8c\x0b_frombuffer\x94\x93\x94(\x96";
    let length = (bytes.len() as u64).to_le_bytes();
    let buffered =
        [&call[..], &length, &bytes, &pickled_dtype("f4"), &pickled_tuple(&shape), b"\x8c\x01CtR."];
    [pickle(&[&pickled_array("f4", &shape, &encoded)]), buffered.concat()]
}

/// A SciPy matrix of two columns, with one `(column, value)` in each row.
pub fn csr_pickle(rows: &[(i32, f32)]) -> Vec<u8> {
    let (columns, values): (Vec<_>, Vec<_>) = rows.iter().copied().unzip();
    let offsets: Vec<_> = (0..=rows.len() as i32).collect();
    let field = |name: &str, dtype, data: Vec<u8>| {
        let array = pickled_array(dtype, &[data.len() as i32 / 4], &pickled_bytes(&data));
        [pickled_bytes(name.as_bytes()), array].concat()
    };
    pickle(&[
        b"cscipy.sparse.csr\ncsr_matrix\n)\x81}(U\x06_shape",
        &pickled_tuple(&[rows.len() as i32, 2]),
        &field("indptr", "i4", integer_bytes(&offsets)),
        &field("indices", "i4", integer_bytes(&columns)),
        &field("data", "f4", float_bytes(&values)),
        b"ub",
    ])
}

pub fn graph_pickle(lists: &[&[i32]]) -> Vec<u8> {
    let entry = |(list, node): (&&[i32], i32)| {
        let neighbors = list.iter().copied().flat_map(pickled_integer).collect();
        [pickled_integer(node), b"](".to_vec(), neighbors, b"e".to_vec()].concat()
    };
    let entries: Vec<u8> = lists.iter().zip(0..).flat_map(entry).collect();
    pickle(&[b"ccollections\ndefaultdict\nc__builtin__\nlist\n\x85R(", &entries, b"u"])
}

/// Five nodes, of which 4 and 2, in that order, are for testing and 3 is a gap.
pub fn planetoid() -> Files {
    Files::one("x", csr_pickle(&[(0, 1.0)]))
        .with("y", label_pickle(&[0]))
        .with("allx", csr_pickle(&[(0, 1.0), (1, 2.0)]))
        .with("ally", label_pickle(&[0, 1]))
        .with("tx", csr_pickle(&[(0, 4.0), (1, 3.0)]))
        .with("ty", label_pickle(&[1, 0]))
        .with("test.index", "4\n2\n")
        .with("graph", graph_pickle(&[&[1, 1, 0], &[0], &[4], &[], &[2]]))
        .under("ind.toy.")
}
