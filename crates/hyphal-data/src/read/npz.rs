//! The `.npz` layout of Shchur et al. 2018: one graph as NumPy arrays.

use std::io::Read;

use hyphal_core::Graph;

use super::array::Array;
use super::csr::Csr;
use super::dense;
use super::files::Files;
use crate::dataset::Remarks;
use crate::error::{ensure, error};
use crate::targets::is_whole;
use crate::{Dataset, DatasetBuilder, Level, ReadOptions, Result, Targets, UNLABELLED, edges};

pub(super) fn key(name: &str) -> Option<&str> {
    (name.starts_with("adj_") && name.ends_with(".npy")).then_some("")
}

pub(super) fn read(files: &Files, _: &str, _: &ReadOptions) -> Result<Dataset> {
    let (arrays, mut remarks) = (Arrays(files), Remarks::default());
    remarks.note("read as an npz graph: undirected, without loops or repeated edges");
    let graph = arrays.graph(&mut remarks)?;
    let builder = if arrays.has("attr_matrix") {
        Dataset::builder(graph, arrays.read("attr_matrix", dense::features)?)
    } else if files.names().any(|name| name.starts_with("attr_") && name != "attr_names.npy") {
        Dataset::builder(
            graph,
            arrays.sparse("attr")?.into_features().map_err(|cause| arrays.blame("attr", cause))?,
        )
    } else {
        remarks.note("the nodes have no attributes, so their features are one-hot degrees");
        DatasetBuilder::with_degrees(graph)?
    };
    let targets = arrays.has("labels").then(|| arrays.targets(&mut remarks)).transpose()?;
    if targets.is_none() {
        remarks.warn("there is no labels array, so there is nothing to predict");
    }
    builder.name(files.title()).targets(targets).remarks(remarks).build()
}

struct Arrays<'a>(&'a Files);

impl Arrays<'_> {
    fn has(&self, name: &str) -> bool {
        self.0.has(&format!("{name}.npy"))
    }

    fn read<T>(&self, name: &str, decode: impl FnOnce(Array<&mut dyn Read>) -> Result<T>) -> Result<T> {
        self.0.read(&format!("{name}.npy"), |contents| decode(Array::from_npy(contents)?))
    }

    fn sparse(&self, matrix: &str) -> Result<Csr> {
        let indices = |part: &str| self.read(&format!("{matrix}_{part}"), |array| array.into_indices());
        let values = self.read(&format!("{matrix}_data"), |array| array.into_vec(|value| value as f32))?;
        Csr::new(&indices("shape")?, indices("indptr")?, indices("indices")?, values)
            .map_err(|cause| self.blame(matrix, cause))
    }

    /// Names all the arrays of a sparse matrix as the place of a fault.
    fn blame(&self, matrix: &str, cause: crate::Error) -> crate::Error {
        let shape = self.0.place(&format!("{matrix}_shape.npy"));
        cause.in_file(format!("{}*", shape.trim_end_matches("shape.npy")))
    }

    fn graph(&self, remarks: &mut Remarks) -> Result<Graph> {
        let adjacency = self.sparse("adj")?;
        let (nodes, width) = (adjacency.rows(), adjacency.width());
        ensure!(nodes == width, "the adjacency matrix is {nodes} by {width}, not square");
        ensure!(nodes > 0, "the graph has no nodes");
        if adjacency.values().iter().any(|&weight| weight != 0.0 && weight != 1.0) {
            remarks.warn("adj_data holds edge weights other than 1, which are not used");
        }
        let pairs = (0..nodes).flat_map(|node| {
            adjacency
                .row(node)
                .filter(|&(_, weight)| weight != 0.0)
                .map(move |(other, _)| (node as u32, other))
        });
        edges::undirected(nodes, pairs)
    }

    fn targets(&self, remarks: &mut Remarks) -> Result<Targets> {
        let texts = |array: Array<&mut dyn Read>| array.is_text().then(|| array.into_texts()).transpose();
        let names = if self.has("class_names") { self.read("class_names", texts)? } else { None };
        self.read("labels", |array| {
            let width = array.shape().get(1).copied().unwrap_or(1);
            ensure!((1..=crate::features::MAX_WIDTH).contains(&width), "the labels have {width} columns");
            if array.is_text() {
                let labels = array.into_texts()?;
                let labels =
                    labels.iter().map(|label| Some(label.as_str()).filter(|label| !label.is_empty()));
                return Targets::distinct_classes(Level::Node, &labels.collect::<Vec<_>>());
            }
            let values = array.into_vec(|value| value)?;
            let known = || values.iter().filter(|value| !value.is_nan());
            if width == 1 && known().all(|&value| is_whole(value)) {
                return classes(&values, names, remarks);
            }
            let names = names.filter(|names| names.len() == width);
            let names = names.unwrap_or_else(|| (0..width).map(|column| column.to_string()).collect());
            let floats = values.iter().map(|&value| value as f32).collect();
            if known().all(|&value| value == 0.0 || value == 1.0) {
                remarks.note(format!("labels holds {width} yes-or-no labels for each node"));
                Targets::labels(Level::Node, floats, names)
            } else {
                remarks.note("labels holds numbers to predict, not classes");
                Targets::numbers(Level::Node, floats, names)
            }
        })
    }
}

fn classes(values: &[f64], names: Option<Vec<String>>, remarks: &mut Remarks) -> Result<Targets> {
    let labels: Vec<_> = values.iter().map(|&value| (value >= 0.0).then_some(value as u64)).collect();
    let unlabelled = labels.iter().filter(|label| label.is_none()).count();
    if unlabelled > 0 {
        remarks.note(format!("{unlabelled} nodes have a negative or NaN label, and count as unlabelled"));
    }
    let Some(names) = names else { return Targets::distinct_classes(Level::Node, &labels) };
    let index = |label: &Option<u64>| match *label {
        None => Ok(UNLABELLED),
        Some(class) if class < names.len() as u64 => Ok(class as u32),
        Some(class) => {
            Err(error!("a node has class {class}, but class_names has only {} names", names.len()))
        }
    };
    Targets::classes(Level::Node, labels.iter().map(index).collect::<Result<_>>()?, names)
}
