//! Misuse is an error that names the operation and the cause.

use hyphal_core::{
    DType, Graph, Init, Loss, Parameters, Reduce, Rows, Tensor, locate_non_finite, with_threads,
};

use crate::support::{assert_refused, column, index, normal};

fn matrix(rows: usize, columns: usize) -> Tensor {
    normal(1, &[rows, columns], DType::F32)
}

#[test]
fn shapes_that_do_not_fit() {
    let x = matrix(3, 2);
    assert_refused(Tensor::new(vec![1.0f32], &[2, 2]), "needs 4 values, but 1 were given");
    assert_refused(Tensor::full(0.0, &[usize::MAX, 2], DType::F32), "too many entries");
    assert_refused(x.add(&matrix(2, 3)), "add: the shapes [3, 2] and [2, 3] don't fit");
    assert_refused(
        x.linear(&matrix(3, 4), None),
        "linear: an input of the shape [3, 2] doesn't fit a weight of [3, 4]",
    );
    assert_refused(x.matmul(&x), "matmul: the shapes");
    assert_refused(x.reshape(&[4, 2]), "reshape: the shape [3, 2] can't become [4, 2]");
    assert_refused(x.narrow(1, 1, 2), "narrow");
    assert_refused(x.sum(2), "no axis 2");
    assert_refused(matrix(0, 2).max(0), "no entries");
    assert_refused(Tensor::concat(&[&x, &matrix(2, 3)], 0), "concat");
    assert_refused(x.loss(Loss::Squared, &column(&[1.0; 3])), "the targets [3, 1]");
}

#[test]
fn types_and_kinds_of_row_that_do_not_mix() {
    let x = matrix(3, 2);
    assert_refused(x.add(&x.to_dtype(DType::F64).unwrap()), "can't mix F32 and F64");
    assert_refused(index(&[1]).exp(), "not u32");
    assert_refused(
        x.with_rows(Rows::Nodes).add(&x.with_rows(Rows::Edges)),
        "rows are nodes and another's are edges",
    );
    assert_refused(matrix(3, 3).mul(&x.with_rows(Rows::Nodes).sum(1).unwrap()), "spread over the columns");
}

#[test]
fn indices_out_of_range() {
    assert_refused(
        matrix(3, 2).take(&index(&[0, 3])),
        "entry 1 of the index is 3, but there are only 3 rows",
    );
    assert_refused(matrix(2, 2).cross_entropy(&index(&[0, 2]), None), "row 1 has the class 2");
    assert_refused(Tensor::sparse(vec![0, 1], vec![5], vec![1.0], 5), "row 0 has column 5");
    assert_refused(Tensor::sparse(vec![0, 2], vec![1], vec![1.0], 5), "offsets");
    assert_refused(Graph::new(2, &[0, 2], &[1, 0]), "edge 1 has source 2, but there are only 2 nodes");
    assert_refused(Graph::bipartite(3, 1, &[2], &[1]), "edge 0 has destination 1");
    assert_refused(Graph::from_incoming(vec![0, 2, 1], vec![0]), "offsets");
    assert_refused(Graph::new(usize::MAX, &[], &[]), "past the limit");
    let pair = Graph::new(2, &[0], &[1]).unwrap();
    assert_refused(pair.with_weights(vec![f32::NAN]), "edge 0 has the weight NaN");
    assert_refused(pair.with_members(vec![0, 1, 2]), "outside it");
    assert_refused(pair.select_members(&[1]), "no member 1");
    assert_refused(pair.part(&[2]), "no node 2");
}

#[test]
fn messages_that_do_not_fit_their_graph() {
    let (graph, x, y) = (Graph::new(3, &[0, 1, 2], &[1, 2, 0]).unwrap(), matrix(3, 2), matrix(3, 4));
    assert_refused(graph.gather_sources(&matrix(2, 2)), "a row for each of 3 nodes");
    assert_refused(graph.gather_sources(&x.with_rows(Rows::Edges)), "rows are edges");
    assert_refused(
        graph.propagate(Reduce::Sum, |edge| edge.source(&x) + edge.source(&y)),
        "shapes [2] and [4]",
    );
    assert_refused(graph.propagate(Reduce::Sum, |edge| edge.source(&x).matmul(&y)), "matmul");
    assert_refused(graph.readout(Reduce::Sum, &matrix(4, 2)), "readout");
}

#[test]
fn settings_out_of_range() {
    let scope = Parameters::new(0).training(0);
    assert_refused(matrix(2, 2).dropout(1.0, &scope), "below 1, not 1");
    assert_refused(with_threads(Some(0), || ()), "from 1 to");
    scope.parameter("weight", &[2], Init::Glorot).unwrap();
    assert_refused(scope.parameter("weight", &[3], Init::Glorot), "`weight` has the shape [2]");
}

#[test]
fn gradients_that_cannot_be_had() {
    let x = column(&[1.0, 2.0]).tracked();
    assert_refused(x.backward(), "one number");
    assert_refused(column(&[1.0]).backward(), "no tracked tensor");
    let loss = x.powf(3.0).unwrap().sum_all().unwrap();
    let gradient = loss.backward().unwrap().of(&x).unwrap();
    assert_refused(loss.backward(), "freed");
    assert_refused(gradient.sum_all().unwrap().backward(), "second derivatives");
}

#[test]
fn the_first_operation_to_give_nan_is_named() {
    let x = column(&[1.0, 0.0, -1.0]).tracked();
    assert_refused(locate_non_finite(|| x.sqrt()?.exp()), "sqrt: gave NaN or infinity in row 2, column 0");
    assert_refused(locate_non_finite(|| x.abs()?.sqrt()?.sum_all()?.backward()), "the gradient of sqrt");
}
