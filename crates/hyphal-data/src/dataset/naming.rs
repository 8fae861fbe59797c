//! What a dataset's features and atoms are called.

use crate::encode::{Encoder, Reading};
use crate::{AtomFeatures, Dataset, Result, molecule};

impl Dataset {
    /// A name for each column of the nodes' features, such as `age` or `town=york`.
    pub fn feature_names(&self) -> Vec<String> {
        let preprocessing = &*self.preprocessing;
        let mut names = Vec::new();
        if let Some(given) = &self.given {
            let own = |column: usize| match &preprocessing.reading {
                Reading::Molecules { atoms: AtomFeatures::Ogb, .. } => {
                    molecule::OGB_ATOM_NAMES[column].into()
                }
                Reading::Molecules { .. } => "atom type".into(),
                _ => format!("feature {column}"),
            };
            // Beside numbers, categories are one-hot.
            names = match given.cardinalities().filter(|_| self.nodes.cardinalities().is_none()) {
                None => (0..given.width()).map(own).collect(),
                Some(counts) => {
                    let values = counts
                        .iter()
                        .enumerate()
                        .flat_map(|(column, &count)| (0..count).map(move |value| (column, value)));
                    values.map(|(column, value)| format!("{} {value}", own(column))).collect()
                }
            };
        }
        names.extend(preprocessing.nodes.iter().flat_map(Encoder::names));
        names.extend(preprocessing.structure.iter().flat_map(|structure| structure.names(self.kinds())));
        names.extend(
            preprocessing.known_nodes.iter().flat_map(|known| known.ids()).map(|id| format!("is {id}")),
        );
        names
    }

    /// The element of each atom, or its type under [`AtomFeatures::Type`], if the graphs are molecules.
    pub fn atoms(&self) -> Result<Option<Vec<&str>>> {
        let (Reading::Molecules { atom_types, .. }, Some(given)) = (&self.preprocessing.reading, &self.given)
        else {
            return Ok(None);
        };
        let first_column = given.tensor().to_vec::<u32>()?.into_iter().step_by(given.width());
        let name = |index: u32| {
            atom_types.get(index as usize).map_or_else(|| molecule::element(index), String::as_str)
        };
        Ok(Some(first_column.map(name).collect()))
    }
}
