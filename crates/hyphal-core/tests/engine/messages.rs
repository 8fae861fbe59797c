//! What messages and reductions give, against plain loops and known values.

use hyphal_core::{DType, Graph, Parameters, Reduce, Tensor};

use crate::support::{assert_close, assert_refused, column, normal, numbers, tangled};

/// Reduces each list into a node of its own. Returns the results, and their sum's gradient.
fn reduced(reduce: Reduce, lists: &[&[f32]]) -> (Vec<f64>, Vec<f64>) {
    let values = column(&lists.concat()).tracked();
    let destinations: Vec<u32> = (0..).zip(lists).flat_map(|(node, list)| vec![node; list.len()]).collect();
    let graph = Graph::bipartite(1, lists.len(), &vec![0; destinations.len()], &destinations).unwrap();
    let result = graph.reduce(reduce, &values).unwrap();
    (numbers(&result), numbers(&result.sum_all().unwrap().backward().unwrap().of(&values).unwrap()))
}

#[test]
fn every_reduction_matches_a_plain_loop() {
    let (nodes, width) = (40, 19);
    let graph = tangled(1, nodes, 700);
    let (x, e) = (normal(2, &[nodes, width], DType::F64), normal(3, &[700, width], DType::F64));
    let (xs, es, (sources, destinations), weights) =
        (numbers(&x), numbers(&e), graph.edges(), graph.weights().unwrap());
    let mean = |list: &[f64]| list.iter().sum::<f64>() / list.len().max(1) as f64;
    let plain = |reduce, list: &[f64]| match reduce {
        Reduce::Product => list.iter().product(),
        _ if list.is_empty() => 0.0,
        Reduce::Sum => list.iter().sum(),
        Reduce::Median => {
            let mut sorted = list.to_vec();
            sorted.sort_by(f64::total_cmp);
            sorted[(list.len() - 1) / 2]
        }
        Reduce::Mean => mean(list),
        Reduce::Min => list.iter().copied().fold(f64::MAX, f64::min),
        Reduce::Max => list.iter().copied().fold(f64::MIN, f64::max),
        Reduce::Std => mean(&list.iter().map(|x| (x - mean(list)).powi(2)).collect::<Vec<_>>()).sqrt(),
        _ => list.iter().map(|x| x * x.exp()).sum::<f64>() / list.iter().map(|x| x.exp()).sum::<f64>(),
    };
    use Reduce::*;
    for reduce in [Sum, Mean, Min, Max, Product, Std, Softmax, Median] {
        let expected = |entry: usize| {
            let (node, at) = (entry / width, entry % width);
            let message = |edge: usize| {
                let gap = xs[sources[edge] as usize * width + at] - xs[entry];
                (gap * es[edge * width + at]).tanh() * f64::from(weights[edge])
            };
            plain(
                reduce,
                &(0..700)
                    .filter(|&edge| destinations[edge] as usize == node)
                    .map(message)
                    .collect::<Vec<_>>(),
            )
        };
        let actual = graph.propagate(reduce, |edge| {
            ((edge.source(&x) - edge.destination(&x)) * edge.value(&e)).tanh() * edge.weight()
        });
        let expected: Vec<f64> = (0..nodes * width).map(expected).collect();
        assert_close(&format!("{reduce:?}"), &numbers(&actual.unwrap()), &expected, 1e-12);
    }
}

#[test]
fn max_keeps_negative_values_and_gives_zero_for_nothing() {
    assert_eq!(reduced(Reduce::Max, &[&[-3.0, -1.0], &[]]).0, [-1.0, 0.0]);
    assert_eq!(reduced(Reduce::Min, &[&[3.0, 1.0], &[]]).0, [1.0, 0.0]);
}

#[test]
fn the_gradient_of_max_goes_to_the_maxima_and_sums_to_one() {
    assert_eq!(reduced(Reduce::Max, &[&[2.0, 2.0, 1.0], &[0.0, -1.0]]).1, [0.5, 0.5, 0.0, 1.0, 0.0]);
}

#[test]
fn the_gradient_of_a_product_survives_zeros() {
    let (products, gradient) = reduced(Reduce::Product, &[&[2.0, 0.0, 3.0], &[0.0, 0.0, 5.0], &[]]);
    assert_eq!((products, gradient), (vec![0.0, 0.0, 1.0], vec![0.0, 6.0, 0.0, 0.0, 0.0, 0.0]));
}

#[test]
fn std_neither_cancels_nor_rounds_small_spreads_away() {
    let (deviations, gradient) =
        reduced(Reduce::Std, &[&[1.0, 3.0], &[5.0], &[], &[10000.0, 10001.0], &[0.0, 0.004]]);
    assert_close("std", &deviations, &[1.0, 0.0, 0.0, 0.5, 0.002], 1e-8);
    assert_close("gradient", &gradient, &[-0.5, 0.5, 0.0, -0.5, 0.5, -0.5, 0.5], 1e-6);
}

#[test]
fn softmax_is_shifted_node_by_node() {
    let graph = Graph::new(2, &[0; 4], &[0, 1, 0, 1]).unwrap();
    for width in [1, 40] {
        let scores = column(&[1000.0, -1000.0, 1001.0, -1000.0])
            .mul(&Tensor::full(1.0, &[width], DType::F32).unwrap());
        let scores = scores.unwrap();
        let shares = graph.map_edges(|edge| edge.softmax(edge.value(&scores))).unwrap();
        assert_close(
            "softmax",
            &numbers(&shares.narrow(1, 0, 1).unwrap()),
            &[0.26894, 0.5, 0.73106, 0.5],
            1e-5,
        );
    }
}

#[test]
fn nan_is_never_dropped_by_a_reduction() {
    use Reduce::*;
    for reduce in [Sum, Mean, Min, Max, Product, Std, Softmax, Median] {
        let results =
            reduced(reduce, &[&[f32::NAN, 1.0, 2.0], &[1.0, f32::NAN, 2.0], &[1.0, 2.0, f32::NAN]]).0;
        assert!(results.iter().all(|result| result.is_nan()), "{reduce:?}: {results:?}");
    }
}

#[test]
fn a_node_has_one_loop_however_the_graph_was_stored() {
    let x = column(&[1.0, 0.0]);
    for loops in 0..3 {
        let with_loops = |ends: [u32; 2]| [&ends[..], &[0; 2][..loops]].concat();
        let graph = Graph::new(2, &with_loops([0, 1]), &with_loops([1, 0])).unwrap().with_self_loops();
        let result = graph.propagate(Reduce::Sum, |edge| edge.normalized_weight() * edge.source(&x));
        assert_close("gcn", &numbers(&result.unwrap()), &[0.5, 0.5], 1e-7);
    }
}

#[test]
fn normalising_a_negative_weight_is_an_error_that_names_it() {
    let graph = Graph::new(2, &[0, 1], &[1, 0]).unwrap().with_weights(vec![-2.0, -2.0]).unwrap();
    assert_refused(graph.with_self_loops().map_edges(|edge| edge.normalized_weight()), "the weight -2");
}

#[test]
fn dropout_on_edges_goes_by_the_edge_and_the_step() {
    let (graph, parameters) = (tangled(1, 30, 4000), Parameters::new(3));
    let ones = Tensor::full(1.0, &[4000, 2], DType::F32).unwrap();
    let kept =
        |scope| numbers(&graph.map_edges(|edge| edge.dropout(edge.value(&ones), 0.75, &scope)).unwrap());
    let first = kept(parameters.training(0));
    assert_eq!(first, numbers(&ones.dropout(0.75, &parameters.training(0)).unwrap()));
    assert_close("mean", &[first.iter().sum::<f64>() / 8000.0], &[1.0], 0.06);
    assert_ne!(first, kept(parameters.training(1)));
    assert_eq!(kept(parameters.evaluation()), numbers(&ones));
}

#[test]
fn graphs_without_nodes_or_edges_give_zeros_and_zero_gradients() {
    for nodes in [0, 3] {
        let (graph, x) = (Graph::new(nodes, &[], &[]).unwrap(), normal(1, &[nodes, 5], DType::F32).tracked());
        use Reduce::*;
        for reduce in [Sum, Mean, Min, Max, Std, Softmax, Median] {
            let result = graph.propagate(reduce, |edge| edge.source(&x) * edge.destination(&x)).unwrap();
            let gradient = result.sum_all().unwrap().backward().unwrap().of(&x).unwrap();
            assert_eq!([numbers(&result), numbers(&gradient)], [vec![0.0; nodes * 5], vec![0.0; nodes * 5]]);
        }
    }
}

#[test]
fn wide_edges_that_several_messages_read_get_the_sum_of_their_gradients() {
    let graph = tangled(1, 40, 700);
    for width in [19, 70] {
        let (x, e) = (normal(2, &[40, width], DType::F32), normal(3, &[700, width], DType::F32));
        let (x, weight) = (x.tracked(), normal(4, &[width, width], DType::F32));
        let gradients = |[a, b, c, d, f]: &[Tensor; 5]| {
            let parts = [
                graph.propagate(Reduce::Sum, |edge| edge.value(a).sigmoid() * edge.source(&x)),
                graph.propagate(Reduce::Max, |edge| edge.value(b) * edge.value(c).tanh()),
                graph.map_edges(|edge| edge.value(d).matmul(&weight)),
                f.mul(f),
            ];
            let sums = parts.into_iter().map(|part| part.unwrap().sum_all().unwrap());
            let found = sums.reduce(|a, b| a.add(&b).unwrap()).unwrap().backward().unwrap();
            [a, b, c, d, f].map(|edges| numbers(&found.of(edges).unwrap()))
        };
        let (apart, shared) = (gradients(&[(); 5].map(|()| e.tracked())), e.tracked());
        let expected =
            Vec::from_iter((0..700 * width).map(|at| apart.iter().map(|each| each[at]).sum::<f64>()));
        assert_close("sum", &gradients(&[(); 5].map(|()| shared.clone()))[0], &expected, 1e-5);
    }
}
