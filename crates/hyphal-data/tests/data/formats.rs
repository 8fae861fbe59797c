//! Files that hold one whole graph, and Parquet.

use std::sync::Arc;

use hyphal_data::{Level, ReadOptions, Split};
use parquet::basic::Compression;
use parquet::data_type::{ByteArrayType, Int64Type};
use parquet::file::properties::WriterProperties;
use parquet::file::writer::SerializedFileWriter;
use parquet::schema::parser::parse_message_type;
use zip::CompressionMethod::Stored;

use crate::support::{Files, contents, edges, feature, gzip, ids, node_values, refused, target_values};

const GRAPHML: &str = r#"<?xml version="1.0"?>
<graphml xmlns="http://graphml.graphdrawing.org/xmlns">
<key id="d0" for="node" attr.name="team"><default>red</default></key>
<key id="d1" for="edge" attr.name="weight"/>
<graph edgedefault="directed">
<node id="A &amp; B"><data key="d0">R&amp;D</data></node>
<node id="c"/><node id="lone"/>
<edge source="c" target="A &amp; B"><data key="d1">2.5</data></edge>
</graph></graphml>"#;

const GML: &str = r#"# by hand
graph [ directed 1
  node [ id 5 label "A &amp; B" team "R&D" graphics [ x 1 ] ]
  node [ id 6 label "c" team "red" ]
  node [ id 7 label "lone" team "red" ]
  edge [ source 6 target 5 weight 2.5 ]
]"#;

const MARKET: &str =
    "%%MatrixMarket matrix coordinate real symmetric\n% note\n4 4 3\n2 1 1.5\n3 2 2\n3 1 0\n";

fn parquet(compression: Compression) -> Vec<u8> {
    let schema = "message m { required binary src (STRING); required int64 dst; optional int64 at (TIMESTAMP(NANOS,true)); }";
    let properties = WriterProperties::builder().set_compression(compression).build();
    let (schema, mut bytes) = (Arc::new(parse_message_type(schema).unwrap()), Vec::new());
    let mut file = SerializedFileWriter::new(&mut bytes, schema, Arc::new(properties)).unwrap();
    let mut group = file.next_row_group().unwrap();
    let mut column = group.next_column().unwrap().unwrap();
    column.typed::<ByteArrayType>().write_batch(&["a".into(), "b".into(), "7".into()], None, None).unwrap();
    column.close().unwrap();
    for (values, levels) in [(&[7, 7, 8][..], None), (&[0, 86_400_000_000_000], Some(&[1, 0, 1][..]))] {
        let mut column = group.next_column().unwrap().unwrap();
        column.typed::<Int64Type>().write_batch(values, levels, None).unwrap();
        column.close().unwrap();
    }
    group.close().unwrap();
    file.close().unwrap();
    bytes
}

#[test]
fn graphml_and_gml_give_ids_attributes_and_direction() {
    for (name, text) in [("g.graphml", GRAPHML), ("g.gml", GML)] {
        let dataset = Files::one(name, text).open_with(ReadOptions::new().feature("team")).unwrap();
        assert_eq!(ids(&dataset), ["A & B", "c", "lone"], "{name}");
        assert_eq!((edges(dataset.graph()), dataset.graph().weights()), (vec![(1, 0)], Some(vec![2.5])));
        assert_eq!(feature(&dataset, "team=r&d"), [1.0, 0.0, 0.0]);
        assert_eq!(feature(&dataset, "team=red"), [0.0, 1.0, 1.0]);
        let undirected = Files::one(name, text).open_with(ReadOptions::new().directed(false)).unwrap();
        assert_eq!(undirected.graph().edge_count(), 2);
    }
    refused(Files::one("g.gml", GML.replace("target 5", "target 9")).open(), &["line 6:", "no node's id"]);
    refused(
        Files::one("g.graphml", GRAPHML.replace("key=\"d1\"", "key=\"d9\"")).open(),
        &["line 8:", "\"d9\""],
    );
    refused(
        Files::one("g.graphml", GRAPHML.replace("<edge ", "<edge directed=\"false\" ")).open(),
        &["mixed"],
    );
}

#[test]
fn a_matrix_is_a_graph_of_its_rows() {
    let dataset = Files::one("m.mtx", MARKET).open().unwrap();
    assert_eq!(ids(&dataset), ["1", "2", "3", "4"]);
    assert_eq!(edges(dataset.graph()), [(1, 0), (0, 1), (2, 1), (1, 2)]);
    assert_eq!(dataset.graph().weights().unwrap(), [1.5, 1.5, 2.0, 2.0]);
    let general = MARKET.replace("symmetric", "general");
    assert!(Files::one("m.mtx", &general).open().unwrap().is_directed());
    let wide = Files::one("m.mtx", general.replace("4 4", "3 2")).open().unwrap();
    assert_eq!(wide.kinds().unwrap().destinations(), 3..5);
    refused(Files::one("m.mtx", MARKET.replace("3 2 2", "5 2 2")).open(), &["line 5:", "1 to 4"]);
    refused(Files::one("m.mtx", MARKET.replace("4 4 3", "4 4 9")).open(), &["claims 9 entries"]);
    refused(Files::one("m.mtx", MARKET.replace("4 4", "4000000000 4000000000")).open(), &["limits"]);
}

#[test]
fn parquet_gives_what_its_csv_gives() {
    let clean = Files::one("e.csv", "src,dst,at\na,7,1970-01-01\nb,7,\n7,8,1970-01-02\n").open().unwrap();
    let compressions =
        [Compression::SNAPPY, Compression::ZSTD(Default::default()), Compression::GZIP(Default::default())];
    for bytes in compressions.map(parquet) {
        for files in [Files::one("e.parquet", &bytes), Files::one("e.parquet.gz", gzip(&bytes))] {
            let dataset = files.open().unwrap();
            assert_eq!((ids(&dataset), contents(&dataset)), (ids(&clean), contents(&clean)));
        }
    }
}

#[test]
fn a_cut_off_file_is_refused() {
    let parquet = parquet(Compression::SNAPPY);
    for (name, bytes) in
        [("g.graphml", GRAPHML.as_bytes()), ("g.gml", GML.as_bytes()), ("e.parquet", &parquet)]
    {
        for length in (0..bytes.len()).step_by(7) {
            refused(Files::one(name, &bytes[..length]).open(), &[name]);
        }
    }
}

#[test]
fn geom_gcn_nodes_and_masks_follow_the_ids() {
    let mask = |values: [u8; 3]| {
        let header = "{'descr': '|b1', 'fortran_order': False, 'shape': (3,), }\n";
        [&b"\x93NUMPY\x01\x00"[..], &[header.len() as u8, 0], header.as_bytes(), &values].concat()
    };
    let masks = Files::one("train_mask.npy", mask([0, 0, 1])).with("val_mask.npy", mask([1, 0, 0]));
    let files = Files::one("out1_graph_edges.txt", "node_id\tnode_id\n2\t0\n")
        .with("t_split_0.6_0.2_0.npz", masks.with("test_mask.npy", mask([0, 1, 0])).zip(Stored));
    let forms = [
        "node_id\tfeature\tlabel\n2\t1,1\t1\n0\t1,0\t0\n1\t0,1\t0\n",
        "node_id\tfeature(feature_amount:1)\tlabel\n2\t1,0\t1\n0\t0\t0\n1\t1\t0\n",
    ];
    for form in forms {
        let dataset = files.clone().with("out1_node_feature_label.txt", form).open().unwrap();
        assert_eq!(
            (node_values(&dataset), target_values(&dataset)),
            (vec![1., 0., 0., 1., 1., 1.], vec![0., 0., 1.])
        );
        assert_eq!(edges(dataset.graph()), [(2, 0), (0, 2)]);
        assert_eq!(dataset.splits(), [Split::new(Level::Node, vec![2], vec![0], vec![1]).unwrap()]);
    }
}
