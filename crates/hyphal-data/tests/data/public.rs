//! The public datasets, against what PyG 2.8 and OGB's own files make of them.

use std::fs::File;
use std::io::read_to_string;

use flate2::read::GzDecoder;
use hyphal_data::{AtomFeatures, Dataset, ReadOptions};

use crate::support::{edge_values, edges, node_values, public, target_values};

fn open(path: &str) -> Dataset {
    Dataset::open(public(path), &ReadOptions::new().targets_optional()).unwrap()
}

/// A sum that changes when a value moves.
fn fingerprint(values: impl IntoIterator<Item = impl Into<f64>>) -> f64 {
    values.into_iter().zip((1..=97).cycle()).map(|(value, weight)| value.into() * f64::from(weight)).sum()
}

#[test]
#[ignore = "needs HYPHAL_DATA"]
fn features_edges_and_classes_equal_those_of_pyg() {
    // Fingerprints of PyG's `x`, of its sources in order of (destination, source), and of its `y`.
    let from_pyg = [
        ("planetoid/Cora", [2413272.0, 671574190.0, 378256.0]),
        ("planetoid/CiteSeer", [5160477.0, 724710304.0, 437922.0]),
        ("planetoid/PubMed", [1896881.937, 42209767590.0, 1149846.0]),
        ("npz/Cora", [2421780.0, 750541827.0, 353372.0]),
        ("npz/AmazonPhoto", [97030894.0, 44602011697.0, 1336361.0]),
        ("tu/MUTAG", [164988.0, 611501034.0, 6089.0]),
        ("tu/PTC_MR", [240479.0, 1215995417.0, 6891.0]),
        ("tu/PROTEINS", [19015764.0, 171174763431.0, 21525.0]),
        ("tu/ENZYMES", [133208814.985, 35849161215.0, 71655.0]),
    ];
    for (path, expected) in from_pyg {
        let dataset = open(path);
        // PyG gives class 0 to CiteSeer's unlabelled nodes.
        let classes = target_values(&dataset).into_iter().map(|class| class.max(0.0));
        let ours = [
            fingerprint(node_values(&dataset)),
            fingerprint(dataset.graph().edges().0),
            fingerprint(classes),
        ];
        assert!(ours.iter().zip(expected).all(|(ours, pyg)| (ours - pyg).abs() < 0.01), "{path}: {ours:?}");
    }
}

#[test]
#[ignore = "needs HYPHAL_DATA"]
fn stored_splits_have_their_published_sizes() {
    let published = [
        ("planetoid/Cora", 1, [140, 500, 1000]),
        ("planetoid/CiteSeer", 1, [120, 500, 1000]),
        ("planetoid/PubMed", 1, [60, 500, 1000]),
        ("tu/ENZYMES/ENZYMES.zip", 10, [480, 60, 60]),
    ];
    for (path, count, sizes) in published {
        let dataset = open(path);
        let of_each = dataset
            .splits()
            .iter()
            .map(|split| [split.train(), split.validation(), split.test()].map(<[_]>::len));
        assert_eq!(Vec::from_iter(of_each), vec![sizes; count], "{path}");
    }
}

#[test]
#[ignore = "needs HYPHAL_DATA"]
fn citeseer_is_sparse_and_has_fifteen_unlabelled_nodes() {
    let dataset = open("planetoid/CiteSeer");
    assert!(dataset.node_features().tensor().is_sparse());
    assert_eq!(target_values(&dataset).iter().filter(|&&class| class < 0.0).count(), 15);
}

#[test]
#[ignore = "needs HYPHAL_DATA"]
fn imdb_binary_loses_its_repeated_edges() {
    let dataset = open("tu/IMDB-BINARY");
    assert_eq!((dataset.graph().edge_count(), dataset.node_features().width()), (2 * 96_531, 136));
}

#[test]
#[ignore = "needs HYPHAL_DATA"]
fn as_many_molecules_are_skipped_as_rdkit_refuses() {
    for (name, rows, refused) in
        [("BBBP", 2050, 11), ("Tox21", 7831, 8), ("ClinTox", 1484, 4), ("HIV", 41_127, 7)]
    {
        let dataset = open(&format!("moleculenet/{name}"));
        let skipped = dataset.warnings().iter().filter(|warning| warning.contains("not a valid SMILES"));
        assert_eq!((dataset.graph().member_count(), skipped.count()), (rows - refused, refused), "{name}");
    }
}

#[test]
#[ignore = "needs HYPHAL_DATA"]
fn zinc_has_its_split_and_atoms() {
    let dataset =
        Dataset::open(public("zinc/ZINC-12k"), &ReadOptions::new().atom_features(AtomFeatures::Type))
            .unwrap();
    let (offsets, split) = (dataset.graph().member_offsets(), &dataset.splits()[0]);
    let atoms =
        |ids: &[u32]| ids.iter().map(|&id| offsets[id as usize + 1] - offsets[id as usize]).sum::<u32>();
    assert_eq!(
        (split.train().len(), atoms(split.validation()), atoms(split.test())),
        (10_000, 23_083, 23_117)
    );
}

#[test]
#[ignore = "needs HYPHAL_DATA"]
fn every_molecule_equals_that_in_the_files_of_ogb() {
    for name in ["ogbg_molbace", "ogbg_molbbbp", "ogbg_molesol"] {
        let raw = |part: &str| -> Vec<u32> {
            let file = File::open(public(&format!("ogb/{name}/raw/{part}.csv.gz"))).unwrap();
            let text = read_to_string(GzDecoder::new(file)).unwrap();
            text.lines().flat_map(|line| line.split(',')).map(|number| number.parse().unwrap()).collect()
        };
        let dataset = open(&format!("ogb/{name}/mapping/mol.csv.gz"));
        assert!(
            dataset.node_features().tensor().to_vec::<u32>().unwrap() == raw("node-feat"),
            "{name}: atoms"
        );

        let bond_counts = raw("num-edge-list").into_iter().zip(dataset.graph().member_offsets());
        let starts = bond_counts.flat_map(|(count, &start)| vec![start; count as usize]);
        let mut bonds = Vec::new();
        for ((ends, features), start) in raw("edge").chunks(2).zip(raw("edge-feat").chunks(3)).zip(starts) {
            let (a, b, features) =
                (start + ends[0], start + ends[1], [0, 1, 2].map(|at| features[at] as f32));
            bonds.extend([((a, b), features), ((b, a), features)]);
        }
        bonds.sort_by_key(|&((source, destination), _)| (destination, source));
        let (ends, features): (Vec<_>, Vec<_>) = bonds.into_iter().unzip();
        assert!(
            edges(dataset.graph()) == ends && edge_values(&dataset) == features.concat(),
            "{name}: bonds"
        );
    }
}

#[test]
#[ignore = "needs HYPHAL_DATA"]
fn everyday_formats_have_their_published_sizes() {
    // Directed edges, without loops, as NetworkX counts them.
    let sizes = [
        ("formats/snap", 5242, 28_968),
        ("formats/mtx", 39, 340),
        ("formats/gml", 115, 1226),
        ("csv/GameOfThrones/got-edges.csv", 107, 704),
        ("csv/GameOfThrones/got-network.graphml", 107, 704),
        ("csv/Quakers/quakers-network.graphml", 96, 324),
        ("geom-gcn/Texas", 183, 558),
        ("geom-gcn/Actor", 7600, 53_318),
    ];
    for (path, nodes, edges) in sizes {
        let dataset = open(path);
        assert_eq!((dataset.graph().node_count(), dataset.graph().edge_count()), (nodes, edges), "{path}");
    }
    let texas = open("geom-gcn/Texas");
    assert_eq!(
        (texas.node_features().width(), texas.splits().len(), texas.splits()[0].test().len()),
        (1703, 10, 37)
    );

    let file = |name: &str| public(&format!("csv/Twitch-ENGB/ENGB{name}"));
    let options =
        ReadOptions::new().nodes(file("_target.csv")).node_features(file(".json.gz")).target("mature");
    let twitch = Dataset::open(file("_edges.csv"), &options).unwrap();
    assert_eq!((twitch.node_ids().name(), twitch.graph().edge_count()), ("new_id", 70_648));
    assert_eq!(twitch.node_features().width(), 3 + 3170);
}
