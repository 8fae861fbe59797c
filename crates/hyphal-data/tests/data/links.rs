//! Splits of links, negatives, heuristics and overlap.

use std::collections::BTreeSet;

use hyphal_core::{Graph, Random, Tensor};
use hyphal_data::{Dataset, DatasetBuilder, Features, Heuristic, Level, LinkGraph, LinkSplit, Result, Split};

type Pair = (u32, u32);

fn directed(nodes: usize, edges: &[Pair]) -> DatasetBuilder {
    let (sources, destinations): (Vec<_>, Vec<_>) = edges.iter().copied().unzip();
    let features = Features::numbers(Tensor::new(vec![1.0_f32; nodes], &[nodes, 1]).unwrap()).unwrap();
    Dataset::builder(Graph::new(nodes, &sources, &destinations).unwrap(), features)
}

fn undirected(nodes: usize, links: &[Pair]) -> DatasetBuilder {
    directed(nodes, &links.iter().flat_map(|&(a, b)| [(a, b), (b, a)]).collect::<Vec<_>>())
}

/// With repeats, reverses and loops.
fn drawn(sources: std::ops::Range<u32>, destinations: std::ops::Range<u32>, count: usize) -> Vec<Pair> {
    let mut random = Random::new(3);
    let mut draw = |range: &std::ops::Range<u32>| range.start + random.below(range.len()) as u32;
    (0..count).map(|_| (draw(&sources), draw(&destinations))).collect()
}

fn unordered(pairs: &[Pair]) -> BTreeSet<Pair> {
    pairs.iter().map(|&(a, b)| (a.min(b), a.max(b))).collect()
}

fn edges(graph: &Graph) -> Vec<Pair> {
    let (sources, destinations) = graph.edges();
    sources.into_iter().zip(destinations).collect()
}

#[test]
fn a_held_out_link_is_absent_both_ways_however_often_it_is_listed() -> Result<()> {
    let listed = drawn(0..20, 0..20, 150);
    let forms = [
        directed(20, &listed),
        undirected(20, &listed),
        undirected(20, &drawn(0..8, 8..20, 60)).bipartite(8),
    ];
    for dataset in forms {
        let dataset = dataset.build()?;
        let all = unordered(&edges(dataset.graph()));
        for seed in 0..10 {
            for split in
                [LinkSplit::random(&dataset, 0.1, 0.2, seed)?, LinkSplit::fold(&dataset, 5, 2, seed)?]
            {
                let (validation, test) = (split.validation(), split.test());
                let sets = [&edges(split.train().input().graph()), validation.positives(), test.positives()];
                let sets = sets.map(unordered);
                assert_eq!(sets.iter().map(BTreeSet::len).sum::<usize>(), all.len());
                assert_eq!(BTreeSet::from_iter(sets.into_iter().flatten()), all);

                let negatives = [validation.negatives(), test.negatives()].concat();
                assert_eq!(unordered(&negatives).len(), negatives.len());
                assert!(unordered(&negatives).is_disjoint(&all) && negatives.iter().all(|(a, b)| a != b));
            }
        }
    }
    Ok(())
}

#[test]
fn folds_test_every_link_once() -> Result<()> {
    let dataset = undirected(20, &drawn(0..20, 0..20, 60)).build()?;
    let mut tested = Vec::new();
    for fold in 0..4 {
        tested.extend_from_slice(LinkSplit::fold(&dataset, 4, fold, 1)?.test().positives());
    }
    tested.sort_unstable();
    assert_eq!(tested, LinkGraph::of(&dataset).links());
    Ok(())
}

#[test]
fn a_path_has_just_enough_negatives_and_a_triangle_is_refused() -> Result<()> {
    let path = undirected(4, &[(0, 1), (1, 2), (2, 3)]).build()?;
    for seed in 0..50 {
        let split = LinkSplit::random(&path, 0.1, 0.1, seed)?;
        assert_eq!(unordered(&[split.validation().negatives(), split.test().negatives()].concat()).len(), 2);
    }
    let triangle = undirected(3, &[(0, 1), (1, 2), (2, 0)]).build()?;
    let refusal = LinkSplit::random(&triangle, 0.1, 0.1, 0).unwrap_err().to_string();
    assert!(refusal.contains("nearly every pair of nodes is linked"), "{refusal}");
    Ok(())
}

#[test]
fn training_negatives_are_all_the_pairs_but_the_training_links() -> Result<()> {
    let split = LinkSplit::random(&undirected(8, &drawn(0..8, 0..8, 16)).build()?, 0.2, 0.2, 0)?;
    let known = split.train().links();
    let negatives = split.train().negatives(&known.repeat(200), &mut Random::new(0))?;
    let others = (0..8).flat_map(|a| (a + 1..8).map(move |b| (a, b))).filter(|pair| !known.contains(pair));
    assert_eq!(unordered(&negatives), others.collect());
    Ok(())
}

#[test]
fn with_two_kinds_a_negative_has_its_positives_source_and_a_destination() -> Result<()> {
    let split =
        LinkSplit::random(&undirected(50, &drawn(0..10, 10..50, 100)).bipartite(10).build()?, 0.1, 0.1, 0)?;
    let links = split.train().links();
    let training = split.train().negatives(&links, &mut Random::new(0))?;
    for (positives, negatives) in
        [(&links[..], &training[..]), (split.test().positives(), split.test().negatives())]
    {
        let sources = |pairs: &[Pair]| {
            let mut sources: Vec<_> = pairs.iter().map(|pair| pair.0).collect();
            sources.sort_unstable();
            sources
        };
        assert_eq!(sources(positives), sources(negatives));
        assert!(negatives.iter().all(|&(user, item)| user < 10 && item >= 10));
    }
    Ok(())
}

#[test]
fn by_time_a_link_belongs_to_the_set_that_first_lists_it() -> Result<()> {
    let dataset = directed(6, &[(0, 1), (1, 2), (2, 3), (1, 0), (3, 2), (4, 3)]).build()?;
    let split =
        LinkSplit::from_edges(&dataset, &Split::new(Level::Edge, vec![0, 1], vec![2, 3], vec![4, 5])?, 0)?;
    assert_eq!(split.train().links(), [(0, 1), (1, 2)]);
    assert_eq!(edges(split.train().input().graph()), [(0, 1), (1, 2)]);
    assert_eq!(split.validation().positives(), [(2, 3)]);
    assert_eq!(split.test().positives(), [(4, 3)]);
    Ok(())
}

#[test]
fn heuristics_have_their_textbook_values() -> Result<()> {
    // 0 and 1 share 2, of degree 2, and 3, of degree 3.
    let graph =
        LinkGraph::of(&undirected(5, &[(0, 2), (1, 2), (0, 3), (1, 3), (3, 4), (3, 4), (4, 4)]).build()?);
    let scores = |heuristic| graph.scores(heuristic, &[(0, 1), (4, 0), (2, 4)]);
    assert_eq!(scores(Heuristic::CommonNeighbors)?, [2.0, 1.0, 0.0]);
    let weight = |degree: f64| degree.ln().recip();
    assert_eq!(scores(Heuristic::AdamicAdar)?, [(weight(2.0) + weight(3.0)) as f32, weight(3.0) as f32, 0.0]);
    assert_eq!(scores(Heuristic::Popularity)?, [2.0, 2.0, 1.0]);

    // User 0 has item 3, whose users are {0, 1}. Item 4 has {1, 2}, and item 5 has {2}.
    let shop = LinkGraph::of(&undirected(6, &[(0, 3), (1, 3), (1, 4), (2, 4), (2, 5)]).bipartite(3).build()?);
    assert_eq!(shop.scores(Heuristic::ItemNeighbors, &[(0, 4), (0, 5)])?, [0.5, 0.0]);
    assert!(shop.scores(Heuristic::Popularity, &[(0, 6)]).unwrap_err().to_string().contains("no node 6"));
    Ok(())
}

#[test]
fn a_heuristics_best_are_the_open_pairs_that_it_scores_highest() -> Result<()> {
    let graph = LinkGraph::of(&undirected(60, &drawn(0..60, 0..60, 200)).build()?);
    for heuristic in
        [Heuristic::CommonNeighbors, Heuristic::AdamicAdar, Heuristic::Popularity, Heuristic::ItemNeighbors]
    {
        for (source, best) in (0..).zip(graph.best(heuristic, &Vec::from_iter(0..60), 5)?) {
            let scores = |nodes: Vec<u32>| {
                graph.scores(heuristic, &Vec::from_iter(nodes.iter().map(|&to| (source, to))))
            };
            let mut all = scores((0..60).filter(|&to| graph.is_open(source, to)).collect())?;
            all.sort_by(|a, b| b.total_cmp(a));
            assert!(best.iter().all(|&to| graph.is_open(source, to)));
            assert_eq!(scores(best)?, all[..5], "{heuristic:?} from {source}");
        }
    }
    Ok(())
}

#[test]
fn overlap_counts_degrees_common_neighbours_and_paths() -> Result<()> {
    let graph = LinkGraph::of(&undirected(25, &drawn(0..25, 0..25, 70)).build()?);
    let links = unordered(&graph.links());
    let linked = |a: u32, b: u32| links.contains(&(a.min(b), a.max(b)));
    let pairs: Vec<Pair> =
        (0..25 * 25).map(|at| (at / 25, at % 25)).filter(|&(a, b)| graph.is_open(a, b)).collect();
    let rows = graph.overlap(&pairs)?.to_vec::<f32>()?;
    let reversed: Vec<_> = pairs.iter().map(|&(a, b)| (b, a)).collect();
    assert_eq!(rows, graph.overlap(&reversed)?.to_vec::<f32>()?);
    for (&(a, b), row) in pairs.iter().zip(rows.chunks(12)) {
        let count = |column: usize| (2.0 * row[column]).exp_m1().round() as usize;
        let degrees = [a, b].map(|end| (0..25).filter(|&other| linked(end, other)).count());
        let common = (0..25).filter(|&other| linked(a, other) && linked(other, b)).count();
        let paths =
            (0..25 * 25).filter(|at| linked(a, at / 25) && linked(at / 25, at % 25) && linked(at % 25, b));
        let wanted = [degrees[0].max(degrees[1]), degrees[0].min(degrees[1]), 2 * common, paths.count()];
        assert_eq!([0, 1, 4, 8].map(count), wanted, "{a}-{b}");
    }
    Ok(())
}
