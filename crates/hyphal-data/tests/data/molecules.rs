use hyphal_data::{AtomFeatures, Dataset, ReadOptions};

use crate::support::{contents, edge_values, edges, node_values, refused, table, target_values, warned};

fn molecules(smiles: &[&str], features: AtomFeatures) -> Dataset {
    table(format!("smiles\n{}", smiles.join("\n")))
        .open_with(ReadOptions::new().atom_features(features))
        .unwrap()
}

#[test]
fn atoms_and_bonds_get_the_features_of_ogb() {
    let acetate = molecules(&["CC(=O)[O-]"], AtomFeatures::Ogb);
    let atoms = [
        [5, 0, 4, 5, 3, 0, 2, 0, 0],
        [5, 0, 3, 5, 0, 0, 1, 0, 0],
        [7, 0, 1, 5, 0, 0, 1, 0, 0],
        [7, 0, 1, 4, 0, 0, 1, 0, 0],
    ];
    assert_eq!(acetate.node_features().tensor().to_vec::<u32>().unwrap(), atoms.as_flattened());
    assert_eq!(edges(acetate.graph())[1..4], [(0, 1), (2, 1), (3, 1)]);
    assert_eq!(edge_values(&acetate)[3..12], [0.0, 0.0, 0.0, 1.0, 0.0, 1.0, 0.0, 0.0, 1.0]);
    assert_eq!(acetate.edge_features().unwrap().cardinalities(), Some(&[5, 6, 2][..]));
}

#[test]
fn spellings_of_one_molecule_agree() {
    let pairs =
        [["c1ccccc1", "C1=CC=CC=C1"], ["CO", "[H]C([H])([H])O"], [r"F/C=C\F", r"F/C=C\\F"], ["CO", "[CH3]O"]];
    for [one, other] in pairs {
        for features in [AtomFeatures::Ogb, AtomFeatures::Type] {
            assert_eq!(
                contents(&molecules(&[one], features)),
                contents(&molecules(&[other], features)),
                "{other}"
            );
        }
    }
}

#[test]
fn types_are_element_charge_and_explicit_hydrogens_with_kekulised_bonds() {
    let dataset = molecules(&["C[C@H]([NH3+])C#N", "c1cc[nH]c1"], AtomFeatures::Type);
    assert!(dataset.notes().iter().any(|note| note.ends_with("4 types: C, CH, N, NH3+")));
    assert_eq!(node_values(&dataset), [0.0, 1.0, 3.0, 0.0, 2.0, 0.0, 0.0, 0.0, 2.0, 0.0]);
    let count = |order: f32| edge_values(&dataset).iter().filter(|&&bond| bond == order).count() / 2;
    assert_eq!([0.0, 1.0, 2.0].map(count), [6, 2, 1]);
}

#[test]
fn what_rdkit_refuses_is_skipped_with_its_line() {
    let (long, ringed) = ("C".repeat(2001), "C1CC1".repeat(101));
    let invalid = [
        "C(C)(C)(C)(C)C",
        "CN(C)(C)C",
        "c1cccc1",
        "C1CC",
        "C(C",
        "CC()C",
        "CC(=)O",
        "CC=",
        ".C",
        "C@C",
        "Xx",
        "C11",
        "[cnH]1cccc1",
        "c1cc[ge]cc1",
        "[CH4:]",
        "Cé",
        "",
    ];
    for smiles in invalid.into_iter().chain([&*long, &*ringed]) {
        let dataset = table(format!("smiles,y\r\n\r\nC,0.5\r\n{smiles},oops\r\nN,2.5\r\n")).open().unwrap();
        assert_eq!(target_values(&dataset), [0.5, 2.5], "{smiles}");
        warned(&dataset, &["assay.csv, line 4:", "not a valid SMILES"]);
    }
    refused(table("smiles,y\nwater,1\n").open(), &["line 2:", "nor is any other"]);
}

#[test]
fn many_skipped_rows_share_a_warning_that_still_gives_their_lines() {
    let dataset = table(format!("smiles,y\n{}C,1\n", "?,1\n".repeat(22))).open().unwrap();
    assert_eq!(dataset.warnings().len(), 21);
    warned(&dataset, &["2 more rows", "lines 22, 23"]);
}

#[test]
fn aromatic_atoms_of_two_letters_and_wildcards_are_read() {
    let dataset = molecules(&["c1cc[77se]c1", "c1cc[te]c1", "c1cc[as]cc1", "[*:1]C"], AtomFeatures::Type);
    assert!(dataset.notes().iter().any(|note| note.ends_with("5 types: *, C, As, Se, Te")));
}

#[test]
fn a_space_ends_a_smiles_with_a_warning() {
    let dataset = table("smiles,y\nC,0.5\nCC O,1.5\nN ammonia,2.5\n").open().unwrap();
    assert_eq!(dataset.graph().member_offsets(), [0, 1, 3, 4]);
    warned(&dataset, &["line 3:", "up to its first space (2 such rows"]);
}
