use hyphal_core::{Rows, with_threads};
use hyphal_data::{Batch, Batches, Dataset, ReadOptions};

use crate::samples::tu_with_features;
use crate::support::{edges, refused, target_values, values};

fn cluster() -> Dataset {
    Dataset::open("cluster:24", &ReadOptions::new()).unwrap()
}

fn first_batch(dataset: &Dataset, members: &[u32]) -> Batch {
    Batches::new(dataset, members, members.len()).unwrap().epoch(0).next().unwrap().unwrap()
}

#[test]
fn a_batch_is_block_diagonal_with_its_features_and_targets() {
    let batch = first_batch(&tu_with_features().open().unwrap(), &[2, 1]);
    let input = batch.input();
    assert_eq!(input.graph().member_offsets(), [0, 2, 4]);
    assert_eq!(edges(input.graph()), [(1, 0), (0, 1), (3, 2), (2, 3)]);
    assert_eq!(Vec::from_iter(values(input.nodes()).into_iter().step_by(3)), [5.0, 6.0, 0.0, 4.0]);
    assert_eq!(Vec::from_iter(values(input.edges().unwrap()).into_iter().step_by(3)), [8.0, 7.0, 6.0, 5.0]);
    assert_eq!(values(batch.targets().unwrap()), [1.0, 0.0]);
    let kinds =
        [input.nodes(), input.edges().unwrap(), batch.targets().unwrap()].map(|tensor| tensor.row_kind());
    assert_eq!(kinds, [Rows::Nodes, Rows::Edges, Rows::Graphs]);
}

#[test]
fn node_targets_follow_their_nodes() {
    let dataset = cluster();
    let offsets = dataset.graph().member_offsets();
    let of =
        |graph: usize| target_values(&dataset)[offsets[graph] as usize..offsets[graph + 1] as usize].to_vec();
    assert_eq!(values(first_batch(&dataset, &[7, 3]).targets().unwrap()), [of(7), of(3)].concat());
}

#[test]
fn the_order_depends_on_seed_and_epoch_but_not_on_threads() {
    let (dataset, members) = (cluster(), Vec::from_iter(2..24));
    let order = |threads, seed, epoch| {
        let batches = Batches::new(&dataset, &members, 5).unwrap().shuffled(seed);
        let served = || Vec::from_iter(batches.epoch(epoch).map(|batch| batch.unwrap().members().to_vec()));
        with_threads(Some(threads), served).unwrap()
    };
    assert_eq!(Vec::from_iter(order(2, 0, 0).iter().map(Vec::len)), [5, 5, 5, 5, 2]);
    assert_eq!(order(1, 0, 0), order(2, 0, 0));
    assert_ne!(order(2, 0, 0), order(2, 0, 1));
    assert_ne!(order(2, 0, 0), order(2, 1, 0));
    let mut served = order(2, 0, 0).concat();
    served.sort_unstable();
    assert_eq!(served, members);
}

#[test]
fn an_epoch_can_be_left_early() {
    let batches = Batches::new(&cluster(), &Vec::from_iter(0..24), 1).unwrap();
    let first = with_threads(Some(2), || batches.epoch(0).next()).unwrap();
    assert_eq!((first.unwrap().unwrap().members(), batches.count()), (&[0][..], 24));
}

#[test]
fn impossible_batches_are_refused() {
    refused(Batches::new(&cluster(), &[0], 0), &["at least 1"]);
    refused(Batches::new(&cluster(), &[24], 1), &["graph 24"]);
}
