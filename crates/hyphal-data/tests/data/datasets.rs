use hyphal_core::{Graph, Tensor};
use hyphal_data::{Dataset, Features, Level, Targets};

use crate::support::{numbers, refused};

#[test]
fn parts_that_do_not_fit_are_refused() {
    let builder = |rows| Dataset::builder(Graph::new(2, &[0], &[1]).unwrap(), numbers(vec![1.0; rows], 1));
    refused(builder(3).build(), &["2 nodes but 3 rows"]);
    refused(builder(2).edge_features(numbers(vec![1.0; 2], 1)).build(), &["1 edges but 2 rows"]);
    let targets = Targets::numbers(Level::Graph, vec![1.0, 2.0], vec!["y".into()]).unwrap();
    refused(builder(2).targets(targets).build(), &["1 graphs but 2 rows"]);
}

#[test]
fn impossible_values_are_refused() {
    refused(Features::numbers(Tensor::new(vec![0.0, f32::INFINITY], &[1, 2]).unwrap()), &["row 0, column 1"]);
    refused(
        Features::categories(Tensor::new(vec![0_u32, 3], &[2, 1]).unwrap(), vec![3]),
        &["row 1", "category 3"],
    );
    refused(Targets::classes(Level::Node, vec![1], vec!["a".into()]), &["node 0 has class 1"]);
    refused(Targets::labels(Level::Graph, vec![0.5], vec!["a".into()]), &["0.5, not 0 or 1"]);
    refused(Targets::numbers(Level::Graph, vec![0.5], vec![]), &["rows of 0"]);
}
