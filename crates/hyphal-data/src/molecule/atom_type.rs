//! The ZINC benchmark's one category for an atom and one for a bond.

use std::fmt::{self, Display};

use chematic_smiles::{RdkitMolBlock, RdkitMolBlockBond};

/// Single, double, triple, and any other, such as dative.
pub(super) const BOND_TYPES: usize = 4;

/// Columns of OGB's atom features.
const CHIRALITY: usize = 1;
const HYDROGENS: usize = 4;

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) struct AtomType {
    element: u32,
    charge: i32,
    explicit_hydrogens: i64,
    symbol: &'static str,
}

impl Display for AtomType {
    /// As in SMILES, without the brackets: `C`, `NH3+`, `Fe+2`.
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.symbol)?;
        match self.explicit_hydrogens {
            0 => {}
            1 => f.write_str("H")?,
            count => write!(f, "H{count}")?,
        }
        match self.charge {
            0 => Ok(()),
            1 => f.write_str("+"),
            -1 => f.write_str("-"),
            charge => write!(f, "{charge:+}"),
        }
    }
}

pub(super) fn bond(bond: &RdkitMolBlockBond) -> u32 {
    match bond.bond_type {
        order @ 1..=3 => order as u32 - 1,
        _ => 3,
    }
}

/// Hydrogens are explicit where a SMILES has to write them: on an atom that is charged, chiral or not at its usual
/// valence. So the types don't depend on how the molecule was spelled.
pub(super) fn atoms(kekulised: &RdkitMolBlock, ogb: &[[i64; 9]]) -> Vec<AtomType> {
    let mut valences: Vec<i64> = ogb.iter().map(|atom| atom[HYDROGENS]).collect();
    for bond in kekulised.bonds.iter().filter(|bond| (1..=3).contains(&bond.bond_type)) {
        valences[bond.begin] += i64::from(bond.bond_type);
        valences[bond.end] += i64::from(bond.bond_type);
    }
    let atoms = kekulised.atoms.iter().zip(ogb).zip(valences).map(|((atom, ogb), valence)| {
        let plain =
            atom.formal_charge == 0 && ogb[CHIRALITY] == 0 && usual_valence(atom.symbol) == Some(valence);
        AtomType {
            element: atom.atomic_num,
            charge: atom.formal_charge,
            explicit_hydrogens: if plain { 0 } else { ogb[HYDROGENS] },
            symbol: if atom.atomic_num == 0 { "*" } else { atom.symbol },
        }
    });
    atoms.collect()
}

/// For the elements that SMILES writes without brackets.
fn usual_valence(symbol: &str) -> Option<i64> {
    match symbol {
        "F" | "Cl" | "Br" | "I" => Some(1),
        "O" | "S" => Some(2),
        "B" | "N" | "P" => Some(3),
        "C" => Some(4),
        _ => None,
    }
}
