use hyphal_data::{Level, ReadOptions, Split, TargetKind};

use crate::samples::{tu, tu_with_features};
use crate::support::{Files, contents, edge_values, edges, node_values, refused, target_values, warned};

#[test]
fn nodes_without_features_get_one_hot_degrees() {
    let dataset = tu().open().unwrap();
    assert_eq!(dataset.graph().member_offsets(), [0, 3, 5, 7]);
    assert_eq!(node_values(&dataset)[..6], [0.0, 1.0, 0.0, 0.0, 0.0, 1.0]);
    assert_eq!(target_values(&dataset), [1.0, 0.0, 1.0]);
    assert_eq!(dataset.targets().unwrap().names(), ["-1", "1"]);
    assert!(dataset.warnings().is_empty());
}

#[test]
fn features_are_attributes_then_one_hot_labels_and_follow_their_edges() {
    let dataset = tu_with_features().open().unwrap();
    assert_eq!(node_values(&dataset)[..6], [0.5, 1.0, 0.0, 1.5, 0.0, 1.0]);
    assert_eq!(edges(dataset.graph())[..3], [(1, 0), (0, 1), (2, 1)]);
    assert_eq!(edge_values(&dataset)[..9], [2.0, 1.0, 0.0, 1.0, 1.0, 0.0, 4.0, 0.0, 1.0]);

    let discrete = tu_with_features().open_with(ReadOptions::new().ignore("node_attributes")).unwrap();
    assert_eq!(node_values(&discrete)[..4], [1.0, 0.0, 0.0, 1.0]);
    refused(tu().open_with(ReadOptions::new().ignore("node_labels")), &["--ignore", "graph_labels"]);
}

#[test]
fn loops_go_and_a_repeated_edge_keeps_its_first_features() {
    let files = tu().with("T_A.txt", "6,7\n7,6\n6,7\n6,6\n").with("T_edge_attributes.txt", "1\n2\n3\n4\n");
    let dataset = files.open().unwrap();
    assert_eq!(edges(dataset.graph()), [(6, 5), (5, 6)]);
    assert_eq!(edge_values(&dataset), [2.0, 1.0]);
}

#[test]
fn graph_attributes_are_numbers_and_several_labels_are_yes_or_no() {
    let both = tu().with("T_graph_attributes.txt", "0.5, 1\n2, nan\n4, 5\n");
    let dataset = both.open().unwrap();
    assert_eq!(dataset.targets().unwrap().kind(), TargetKind::Numbers);
    assert_eq!(target_values(&dataset), [0.5, 1.0, 2.0, -1.0, 4.0, 5.0]);
    let chosen = both.open_with(ReadOptions::new().target("graph_labels")).unwrap();
    assert_eq!(chosen.targets().unwrap().kind(), TargetKind::Classes);
    let several = tu().with("T_graph_labels.txt", "0,1\n1,1\n0,0\n").open().unwrap();
    assert_eq!(several.targets().unwrap().kind(), TargetKind::Labels);
}

#[test]
fn index_files_are_stored_splits() {
    let folds =
        tu().with("T_train.index", "0\n1\n").with("T_val.index", "1\n2\n").with("T_test.index", "2\n0\n");
    let split = |train, validation, test| {
        Split::new(Level::Graph, vec![train], vec![validation], vec![test]).unwrap()
    };
    assert_eq!(folds.open().unwrap().splits(), [split(0, 1, 2), split(1, 2, 0)]);
    refused(folds.clone().with("T_test.index", "2\n3\n").open(), &["T_test.index, line 2:", "graph 3"]);
    refused(folds.clone().with("T_test.index", "2\n1\n").open(), &["fold 2", "graph 1 is in both"]);
    refused(folds.clone().with("T_test.index", "2\n").open(), &["different numbers of folds"]);
    refused(folds.without("T_val.index").open(), &["T_val.index is missing"]);
}

#[test]
fn other_separators_and_line_ends_give_the_same_dataset() {
    let clean = tu_with_features().with("T_node_attributes.txt", "0.5, -1.25\n".repeat(7));
    let changes: [fn(&str) -> String; 7] = [
        |text| text.replace(", ", "\t"),
        |text| text.replace(", ", "   "),
        |text| text.replace('\n', "\r\n\r\n"),
        |text| text.replace('\n', "\r"),
        |text| text.replace('\n', ",\n"),
        |text| format!("\u{feff}{}", text.trim_end()),
        |text| text.replace(", ", ";").replace('.', ","),
    ];
    for change in changes {
        let changed =
            clean.0.iter().map(|(name, text)| (name.clone(), change(str::from_utf8(text).unwrap()).into()));
        assert_eq!(contents(&Files(changed.collect()).open().unwrap()), contents(&clean.open().unwrap()));
    }
}

#[test]
fn an_edge_list_cut_at_a_line_end_is_noticed() {
    let dataset = tu().with("T_A.txt", "1, 2\n2, 1\n2, 3\n").open().unwrap();
    warned(&dataset, &["1 edges", "one way"]);
    warned(&dataset, &["last 2 of 3 graphs", "cut off"]);
}

#[test]
fn each_fault_is_named_with_its_file_and_line() {
    let faults: [(&str, &str, &[&str]); 14] = [
        ("A", "1, 2\r\n\r\n2, 8\r\n", &["T_A.txt, line 3:", "node 8 is out of range"]),
        ("A", "0, 1\n", &["T_A.txt, line 1:", "node 0"]),
        ("A", "1, 2\n3, 4\n", &["line 2:", "node 3 of graph 1 to node 4 of graph 2"]),
        ("A", "1, 2\n2, 1\n2,", &["line 3:", "two node ids"]),
        ("A", "1, 2.5\n", &["line 1:", "\"2.5\" is not a whole number"]),
        ("A", "from, to\n1, 2\n", &["line 1:", "no title or header"]),
        ("A", "", &["T_A.txt is empty"]),
        ("graph_indicator", "1\n2\n1\n", &["indicator.txt, line 3:", "in order"]),
        ("graph_indicator", "1\n4000000000\n", &["line 2:", "leaps"]),
        ("graph_labels", "1\n2\n", &["T_graph_labels.txt:", "2 lines", "number 3"]),
        ("graph_labels", "1,2\n1,0\n0,0\n", &["T_graph_labels.txt:", "is 2, not 0 or 1"]),
        ("node_attributes", "1\nnan\n", &["attributes.txt, line 2:", "not a finite number"]),
        ("node_attributes", "1\n1e39\n", &["attributes.txt, line 2:", "not a finite number"]),
        ("node_labels", "1,2\n1,2\n1\n", &["labels.txt, line 3:", "expected 2 numbers"]),
    ];
    for (part, text, message) in faults {
        refused(tu().with(&format!("T_{part}.txt"), text).open(), message);
    }
    refused(tu().without("T_A.txt").open(), &["T_A.txt is missing"]);
}
