//! Ways to write files and to look into datasets.

use std::fmt::Debug;
use std::fs;
use std::io::{Cursor, Write};
use std::path::{Path, PathBuf};

use flate2::Compression;
use flate2::write::GzEncoder;
use hyphal_core::{DType, Graph, Tensor};
use hyphal_data::{Dataset, Features, ReadOptions, Result};
use tempfile::TempDir;
use zip::write::SimpleFileOptions;
use zip::{CompressionMethod, ZipWriter};

/// Named files, not yet written.
#[derive(Clone, Default)]
pub struct Files(pub Vec<(String, Vec<u8>)>);

impl Files {
    pub fn one(name: &str, bytes: impl AsRef<[u8]>) -> Self {
        Self::default().with(name, bytes)
    }

    pub fn with(self, name: &str, bytes: impl AsRef<[u8]>) -> Self {
        let mut files = self.without(name);
        files.0.push((name.into(), bytes.as_ref().into()));
        files
    }

    pub fn without(mut self, name: &str) -> Self {
        self.0.retain(|(other, _)| other != name);
        self
    }

    /// The files under a prefix, such as a folder's name.
    pub fn under(self, prefix: &str) -> Self {
        Self(self.0.into_iter().map(|(name, bytes)| (format!("{prefix}{name}"), bytes)).collect())
    }

    pub fn zip(&self, method: CompressionMethod) -> Vec<u8> {
        let mut archive = ZipWriter::new(Cursor::new(Vec::new()));
        for (name, bytes) in &self.0 {
            archive.start_file(name, SimpleFileOptions::default().compression_method(method)).unwrap();
            archive.write_all(bytes).unwrap();
        }
        archive.finish().unwrap().into_inner()
    }

    pub fn open_at(&self, path: &str, options: &ReadOptions) -> Result<Dataset> {
        self.in_folder(|folder| Dataset::open(folder.join(path), options))
    }

    /// Writes the files to a new folder, and passes that to `open`.
    pub fn in_folder(&self, open: impl FnOnce(&Path) -> Result<Dataset>) -> Result<Dataset> {
        let folder = TempDir::new().unwrap();
        for (name, bytes) in &self.0 {
            let file = folder.path().join(name);
            fs::create_dir_all(file.parent().unwrap()).unwrap();
            fs::write(file, bytes).unwrap();
        }
        open(folder.path())
    }

    pub fn open_with(&self, options: ReadOptions) -> Result<Dataset> {
        self.open_at("", &options)
    }

    pub fn open(&self) -> Result<Dataset> {
        self.open_with(ReadOptions::new())
    }
}

pub fn table(text: impl AsRef<[u8]>) -> Files {
    Files::one("assay.csv", text)
}

pub fn gzip(bytes: impl AsRef<[u8]>) -> Vec<u8> {
    let mut encoder = GzEncoder::new(Vec::new(), Compression::default());
    encoder.write_all(bytes.as_ref()).unwrap();
    encoder.finish().unwrap()
}

/// A path among the public datasets.
pub fn public(path: &str) -> PathBuf {
    PathBuf::from(std::env::var_os("HYPHAL_DATA").expect("set HYPHAL_DATA to the folder of datasets"))
        .join(path)
}

/// A tensor's values, with -1 for a missing class or number so that they can be compared.
pub fn values(tensor: &Tensor) -> Vec<f32> {
    if tensor.dtype() == DType::U32 {
        return tensor.to_vec::<u32>().unwrap().into_iter().map(|index| index as i32 as f32).collect();
    }
    tensor
        .to_vec::<f32>()
        .unwrap()
        .into_iter()
        .map(|value| if value.is_nan() { -1.0 } else { value })
        .collect()
}

pub fn node_values(dataset: &Dataset) -> Vec<f32> {
    values(dataset.node_features().tensor())
}

pub fn edge_values(dataset: &Dataset) -> Vec<f32> {
    values(dataset.edge_features().unwrap().tensor())
}

pub fn target_values(dataset: &Dataset) -> Vec<f32> {
    values(dataset.targets().unwrap().values())
}

/// `(source, destination)` in the graph's own order.
pub fn edges(graph: &Graph) -> Vec<(u32, u32)> {
    let (sources, destinations) = graph.edges();
    sources.into_iter().zip(destinations).collect()
}

/// Everything that a model or a trainer would see of a dataset.
pub fn contents(dataset: &Dataset) -> String {
    let structure = (dataset.graph().member_offsets(), edges(dataset.graph()));
    let features = (node_values(dataset), dataset.edge_features().map(|edges| values(edges.tensor())));
    let targets = dataset.targets().map(|targets| (targets.kind(), values(targets.values())));
    format!("{structure:?} {features:?} {targets:?} {:?}", dataset.splits())
}

pub fn numbers(values: Vec<f32>, width: usize) -> Features {
    let shape = [values.len() / width, width];
    Features::numbers(Tensor::new(values, &shape).unwrap()).unwrap()
}

/// Asserts that the result is an error whose message has all the parts.
#[track_caller]
pub fn refused<T: Debug>(result: Result<T>, parts: &[&str]) {
    let message = result.expect_err(&format!("expected an error with {parts:?}")).to_string();
    assert!(parts.iter().all(|part| message.contains(part)), "expected {parts:?} in: {message}");
}

/// Asserts that one of the dataset's warnings has all the parts.
#[track_caller]
pub fn warned(dataset: &Dataset, parts: &[&str]) {
    let found = dataset.warnings().iter().any(|warning| parts.iter().all(|part| warning.contains(part)));
    assert!(found, "expected {parts:?} in: {:?}", dataset.warnings());
}

/// The id of each node.
pub fn ids(dataset: &Dataset) -> Vec<String> {
    (0..dataset.graph().node_count() as u32).map(|node| dataset.node_ids().get(node).into()).collect()
}

/// Asserts that one of the dataset's notes has all the parts.
#[track_caller]
pub fn noted(dataset: &Dataset, parts: &[&str]) {
    let found = dataset.notes().iter().any(|note| parts.iter().all(|part| note.contains(part)));
    assert!(found, "expected {parts:?} in: {:?}", dataset.notes());
}

/// Each node's value of the feature with this name.
#[track_caller]
pub fn feature(dataset: &Dataset, name: &str) -> Vec<f32> {
    let names = dataset.feature_names();
    let column =
        names.iter().position(|other| other == name).unwrap_or_else(|| panic!("no {name:?} in {names:?}"));
    node_values(dataset).into_iter().skip(column).step_by(names.len()).collect()
}
