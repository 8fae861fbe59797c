use hyphal_core::{Graph, Tensor};
use hyphal_data::{Dataset, Features, Level, Targets, Transform};

use crate::samples::ASSAY;
use crate::support::{edge_values, edges, node_values, numbers, refused, table, target_values};

#[test]
fn rows_are_normalised_however_small_and_sparse_ones_stay_sparse() {
    let dense = numbers(vec![1.0, 3.0, 0.0, 0.2, 0.0, 0.0, -1.0, 1.0], 2);
    let sparse = Tensor::sparse(vec![0, 2, 3, 3, 5], vec![0, 1, 1, 0, 1], vec![1.0, 3.0, 0.2, -1.0, 1.0], 2);
    for (features, is_sparse) in [(dense, false), (Features::numbers(sparse.unwrap()).unwrap(), true)] {
        let dataset = Dataset::builder(Graph::new(4, &[], &[]).unwrap(), features).build().unwrap();
        let dataset = dataset.transformed(Transform::RowNormalize).unwrap();
        assert_eq!(node_values(&dataset), [0.25, 0.75, 0.0, 1.0, 0.0, 0.0, -0.5, 0.5]);
        assert_eq!(dataset.node_features().tensor().is_sparse(), is_sparse);
    }
    refused(
        table(ASSAY).open().unwrap().transformed(Transform::RowNormalize),
        &["row-normalize:", "categories"],
    );
}

#[test]
fn undirected_keeps_weights_and_leaves_a_graph_label_alone() {
    let graph = Graph::new(3, &[0, 1, 1], &[1, 0, 2]).unwrap().with_weights(vec![2.0, 2.0, 5.0]).unwrap();
    let label = Targets::numbers(Level::Graph, vec![7.0, 8.0, 9.0], ["a", "b", "c"].map(String::from).into());
    let builder =
        Dataset::builder(graph, numbers(vec![1.0; 3], 1)).edge_features(numbers(vec![10.0, 20.0, 30.0], 1));
    let dataset =
        builder.targets(label.unwrap()).build().unwrap().transformed(Transform::Undirected).unwrap();
    assert_eq!(edges(dataset.graph()), [(1, 0), (0, 1), (2, 1), (1, 2)]);
    assert_eq!(dataset.graph().weights().unwrap(), [2.0, 2.0, 5.0, 5.0]);
    assert_eq!(edge_values(&dataset), [20.0, 10.0, 30.0, 30.0]);
    assert_eq!(target_values(&dataset), [7.0, 8.0, 9.0]);
}

#[test]
fn every_listed_name_parses_and_prints_as_itself() {
    for entry in hyphal_data::transforms() {
        assert_eq!(entry.name().parse::<Transform>().unwrap().to_string(), entry.name());
    }
    refused("normalise".parse::<Transform>(), &["\"row-normalize\""]);
}
