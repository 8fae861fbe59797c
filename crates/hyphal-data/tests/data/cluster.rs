use hyphal_core::with_threads;
use hyphal_data::{Dataset, Level, ReadOptions};

use crate::support::{contents, edges, node_values, refused, target_values};

fn cluster(graphs: usize, seed: u64) -> Dataset {
    Dataset::open(format!("cluster:{graphs}"), &ReadOptions::new().seed(seed)).unwrap()
}

#[test]
fn it_is_a_node_task_split_over_graphs() {
    let dataset = cluster(36, 0);
    let split = &dataset.splits()[0];
    assert_eq!([split.train().len(), split.validation().len(), split.test().len()], [30, 3, 3]);
    assert_eq!((split.unit(), dataset.targets().unwrap().level()), (Level::Graph, Level::Node));
    assert_eq!(dataset.metric(), Some("balanced_accuracy"));
    assert_eq!(dataset.node_features().cardinalities(), Some(&[7][..]));
}

#[test]
fn blocks_have_the_stated_sizes_clues_and_edge_chances() {
    let dataset = cluster(60, 1);
    let (blocks, shown) = (target_values(&dataset), node_values(&dataset));
    let (mut sizes, mut pairs, mut pairs_inside) = (Vec::new(), 0, 0);
    for ends in dataset.graph().member_offsets().windows(2) {
        let nodes = ends[0] as usize..ends[1] as usize;
        assert!(!blocks[nodes.clone()].is_sorted(), "a node's position must not tell its block");
        pairs += nodes.len() * (nodes.len() - 1);
        for block in [0.0, 1.0, 2.0, 3.0, 4.0, 5.0] {
            let clues: Vec<_> =
                nodes.clone().filter(|&node| blocks[node] == block).map(|node| shown[node]).collect();
            assert_eq!(Vec::from_iter(clues.iter().filter(|&&clue| clue != 0.0)), [&(block + 1.0)]);
            pairs_inside += clues.len() * (clues.len() - 1);
            sizes.push(clues.len());
        }
    }
    assert_eq!((sizes.iter().min(), sizes.iter().max()), (Some(&5), Some(&35)));

    let edges = edges(dataset.graph());
    let inside = edges.iter().filter(|&&(a, b)| blocks[a as usize] == blocks[b as usize]).count();
    assert!((inside as f64 / pairs_inside as f64 - 0.55).abs() < 0.01);
    assert!(((edges.len() - inside) as f64 / (pairs - pairs_inside) as f64 - 0.25).abs() < 0.01);
    assert!(
        edges.iter().all(|&(a, b)| a != b && edges.binary_search_by_key(&(a, b), |&(c, d)| (d, c)).is_ok())
    );
}

#[test]
fn the_seed_decides_the_graphs_and_the_thread_count_does_not() {
    let made = |threads, seed| with_threads(Some(threads), || contents(&cluster(12, seed))).unwrap();
    assert!(made(1, 5) == made(3, 5));
    assert!(made(1, 5) != made(1, 6));
}

#[test]
fn a_count_out_of_range_is_refused() {
    for (name, message) in
        [("cluster:11", "from 12"), ("cluster:999999999", "to 120000"), ("cluster:x", "\"x\"")]
    {
        refused(Dataset::open(name, &ReadOptions::new()), &[name, message]);
    }
}
