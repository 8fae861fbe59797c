//! All that turns files into a model's input, as plain data.

use std::path::Path;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::{Encoder, Field, Origin, Related, Structure};
use crate::error::{ensure, error};
use crate::transform::KnownNodes;
use crate::{AtomFeatures, Dataset, ReadOptions, Result, Transform};

/// The version of the serialised form.
const VERSION: u32 = 1;

const SETTLED_BY_TRAINING: [&str; 6] =
    ["--features", "--edge-features", "--structure", "--atom-features", "--superpixels", "--copies"];

/// The width of some features, and the number of categories in each column if they are not numbers.
pub(crate) type Shape = (usize, Option<Vec<usize>>);

/// How a dataset's files became features: the columns, their fitted encodings, and the transforms. It is serialisable,
/// to be saved with a model, and comes from [`Dataset::preprocessing`].
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Preprocessing {
    pub(crate) version: u32,
    pub(crate) reading: Reading,
    pub(crate) nodes: Vec<Encoder>,
    pub(crate) edges: Vec<Encoder>,
    pub(crate) structure: Option<Structure>,
    pub(crate) transforms: Vec<Transform>,
    pub(crate) known_nodes: Option<Arc<KnownNodes>>,
    pub(crate) shapes: (Shape, Option<Shape>),
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Reading {
    /// The features came as numbers, from a layout or a program.
    AsGiven,
    Molecules {
        smiles: String,
        id: Option<String>,
        atoms: AtomFeatures,
        atom_types: Vec<String>,
    },
    Network(Network),
    Related(Related),
    Shapes,
    Conformers {
        has_bonds: bool,
    },
    Correspondence,
    Images {
        superpixels: usize,
    },
    Cities,
}

/// The names of the columns that had a role. New tables are searched for these before the usual ones.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct Network {
    pub(crate) ends: [String; 2],
    pub(crate) ids: Vec<String>,
    pub(crate) weight: Option<String>,
    pub(crate) graph_id: Option<String>,
    pub(crate) directed: bool,
    pub(crate) bipartite: bool,
    /// The table that had the targets. Of two kinds of node, only its kind gets predictions.
    pub(crate) predicted: Option<Origin>,
}

impl Preprocessing {
    pub(crate) fn none() -> Self {
        Self {
            version: VERSION,
            reading: Reading::AsGiven,
            nodes: Vec::new(),
            edges: Vec::new(),
            structure: None,
            transforms: Vec::new(),
            known_nodes: None,
            shapes: Default::default(),
        }
    }

    /// Whether its tables had a column that says which graph a row is of. It is no part of the stable interface.
    #[doc(hidden)]
    pub fn names_graphs(&self) -> bool {
        matches!(self.reading, Reading::Network(Network { graph_id: Some(_), .. }))
    }

    /// Reads other data as the training data was read, for [`Preprocessing::apply`]. Columns are found by name, and a
    /// missing one is an error unless it is ignored. Categories that training never saw get a warning.
    ///
    /// `options` gives the other files, and any columns of ids that have other names now.
    pub fn open(&self, source: impl AsRef<Path>, options: &ReadOptions) -> Result<Dataset> {
        self.check_version()?;
        if let Some(flag) = options.given().find(|flag| SETTLED_BY_TRAINING.contains(flag)) {
            return Err(error!("{flag} is for training: a saved model reads data as it did then"));
        }
        let options = ReadOptions { saved: Some(Arc::new(self.clone())), ..options.clone() };
        let mut dataset = Dataset::open(&source, &options)?;
        self.check_reading(&dataset).map_err(|fault| fault.in_file(source.as_ref().display()))?;
        let fields = dataset.fields.clone();
        let columns = self.by_table(false).zip(&fields.nodes).chain(self.by_table(true).zip(&fields.edges));
        dataset.warnings.extend(columns.filter_map(|((encoder, table), field)| {
            let surprise = encoder.surprise(field);
            field.release_pages();
            Some(table.map_or(String::new(), |table| format!("{table}: ")) + &surprise?)
        }));
        Ok(dataset)
    }

    /// The dataset with the features that a model trained after this preprocessing expects. It must have the same
    /// columns or arrays, as it has if it is from [`Preprocessing::open`].
    pub fn apply(&self, dataset: &Dataset) -> Result<Dataset> {
        self.check_version()?;
        let dataset = dataset.origin();
        self.check_reading(dataset)?;
        let own = &*dataset.preprocessing;
        ensure!(
            !own.transforms.contains(&Transform::undirected())
                || self.transforms.contains(&Transform::undirected()),
            "the data has been made undirected, and the model's training data was not"
        );
        let is_encoded = (&own.nodes, &own.edges, own.structure)
            == (&self.nodes, &self.edges, self.structure)
            && own.transforms.is_empty();
        let mut dataset = dataset.clone();
        dataset.preprocessing = Arc::new(Self { transforms: Vec::new(), ..self.clone() });
        (dataset.frozen, dataset.id_columns) = (true, None);
        if !is_encoded {
            dataset.fit(None)?;
            if dataset.fields.nodes.is_empty() {
                dataset.encode_nodes()?;
            }
        }
        let dataset = self.transforms.iter().cloned().try_fold(dataset, Dataset::transformed)?;

        let (found, wanted) = (dataset.shapes(), &self.shapes);
        let describe = |shape: Option<&Shape>| match shape {
            None => "none".into(),
            Some((width, None)) => format!("{width} numbers"),
            Some((_, Some(counts))) => format!("categories of {counts:?} values"),
        };
        for (what, found, wanted) in
            [("node", Some(&found.0), Some(&wanted.0)), ("edge", found.1.as_ref(), wanted.1.as_ref())]
        {
            ensure!(
                found == wanted,
                "the model was trained on {what} features that are {}, and here they are {}",
                describe(wanted),
                describe(found)
            );
        }
        Ok(dataset)
    }

    pub(crate) fn check_version(&self) -> Result<()> {
        ensure!(self.version == VERSION, "the preprocessing is of version {}, not {VERSION}", self.version);
        Ok(())
    }

    pub(crate) fn check_reading(&self, dataset: &Dataset) -> Result<()> {
        let (trained, found) = (self.reading.name(), dataset.preprocessing.reading.name());
        ensure!(trained == found, "the model was trained on {trained}, and this is {found}");
        let all_match = |encoders: &[Encoder], fields: &[Field]| {
            encoders.len() == fields.len()
                && encoders.iter().zip(fields).all(|(encoder, field)| encoder.is_of(field))
        };
        let same_reading = match (&self.reading, &dataset.preprocessing.reading) {
            (Reading::Molecules { atom_types: ours, .. }, Reading::Molecules { atom_types: theirs, .. }) => {
                ours == theirs
            }
            (Reading::Network(ours), Reading::Network(theirs)) => {
                (ours.directed, ours.bipartite, ours.weight.is_some())
                    == (theirs.directed, theirs.bipartite, theirs.weight.is_some())
            }
            (Reading::Related(ours), Reading::Related(theirs)) => {
                (&ours.schema, &ours.metapaths) == (&theirs.schema, &theirs.metapaths)
            }
            (ours @ Reading::Images { .. }, theirs) => ours == theirs,
            _ => self.structure.is_some() == dataset.preprocessing.structure.is_some(),
        };
        ensure!(
            same_reading
                && all_match(&self.nodes, &dataset.fields.nodes)
                && all_match(&self.edges, &dataset.fields.edges),
            "the data has other features than the model's training data, or was not read as that was"
        );
        Ok(())
    }
}

impl Reading {
    pub(crate) fn name(&self) -> &'static str {
        match self {
            Self::AsGiven => "a dataset whose features are arrays",
            Self::Molecules { .. } => "a table of SMILES",
            Self::Network(_) => "a list of edges",
            Self::Related(_) => "a schema",
            Self::Shapes => "meshes or point clouds",
            Self::Correspondence => "meshes whose vertices correspond",
            Self::Conformers { .. } => "molecules with coordinates",
            Self::Images { .. } => "images",
            Self::Cities => "cities",
        }
    }
}
