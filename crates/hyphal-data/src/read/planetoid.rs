//! The Planetoid layout of Yang et al. 2016: Cora, CiteSeer and PubMed with their public split.
//!
//! `allx` and `ally` describe the first nodes, of which the first few, repeated in `x` and `y`, are for training.
//! Row `i` of `tx` and `ty` describes the node on line `i` of `test.index`.

use std::io::Read;

use super::csr::Csr;
use super::files::{Files, strip_suffix};
use super::matrix::Matrix;
use super::pickle::Pickle;
use crate::dataset::Remarks;
use crate::error::{ensure, error};
use crate::features::{MAX_WIDTH, SparseRows};
use crate::{Dataset, Level, ReadOptions, Result, Split, Targets, UNLABELLED, edges};

const PARTS: [&str; 8] = [".x", ".y", ".tx", ".ty", ".allx", ".ally", ".graph", ".test.index"];
/// The public split validates on this many nodes after the training ones.
const VALIDATION_NODES: usize = 500;
const LARGEST_PICKLE: u64 = 1 << 30;

pub(super) fn key(name: &str) -> Option<&str> {
    PARTS.iter().find_map(|part| strip_suffix(name.strip_prefix("ind.")?, part))
}

/// The features and one-hot labels of some nodes.
struct Nodes {
    features: Csr,
    labels: Csr,
}

struct Parts<'a> {
    files: &'a Files,
    name: &'a str,
}

impl Parts<'_> {
    fn file(&self, part: &str) -> String {
        format!("ind.{}.{part}", self.name)
    }

    fn unpickle<T>(&self, part: &str, extract: impl FnOnce(&Pickle) -> Result<T>) -> Result<T> {
        self.files.read(&self.file(part), |contents| {
            let mut bytes = Vec::new();
            contents.bytes.take(LARGEST_PICKLE + 1).read_to_end(&mut bytes)?;
            ensure!(bytes.len() as u64 <= LARGEST_PICKLE, "a pickle may be {LARGEST_PICKLE} bytes at most");
            extract(&Pickle::parse(&bytes)?)
        })
    }

    /// Reads `{group}x` and `{group}y`, which must be as wide as those of the `like` group.
    fn nodes(&self, group: &str, like: Option<&Nodes>) -> Result<Nodes> {
        let matrix = |letter: &str, like: Option<&Csr>| {
            self.unpickle(&format!("{group}{letter}"), |pickle| {
                let matrix = pickle.matrix()?;
                let (width, wanted) = (matrix.width(), like.map_or(matrix.width(), Csr::width));
                ensure!(width <= MAX_WIDTH, "the shape claims {width} columns, and the limit is {MAX_WIDTH}");
                ensure!(width == wanted, "it has {width} columns, but {} has {wanted}", self.file(letter));
                Ok(matrix)
            })
        };
        let features = matrix("x", like.map(|nodes| &nodes.features))?;
        let labels = matrix("y", like.map(|nodes| &nodes.labels))?;
        let (x, y) = (features.rows(), labels.rows());
        ensure!(
            x == y,
            "{} has {x} rows, but {} has {y}",
            self.file(&format!("{group}x")),
            self.file(&format!("{group}y"))
        );
        Ok(Nodes { features, labels })
    }

    /// For each node after the first `known`, its row of `tx` and `ty`, if it has one.
    fn test_rows(&self, known: usize, tested: usize, most_nodes: usize) -> Result<Vec<Option<usize>>> {
        self.files.read(&self.file("test.index"), |contents| {
            let mut rows = Vec::new();
            let index = Matrix::read_checked(contents, Some(1), |row, ids: &[i64]| {
                let id = ids[0];
                let node = usize::try_from(id).ok().filter(|node| (known..most_nodes).contains(node));
                let at = node
                    .ok_or_else(|| error!("test node {id} is not from {known} to {}", most_nodes - 1))?
                    - known;
                rows.resize(rows.len().max(at + 1), None);
                ensure!(rows[at].replace(row).is_none(), "test node {id} is listed twice");
                Ok(())
            })?;
            ensure!(
                index.rows() == tested,
                "it lists {} nodes, but {} has {tested}",
                index.rows(),
                self.file("tx")
            );
            Ok(rows)
        })
    }
}

pub(super) fn read(files: &Files, name: &str, _: &ReadOptions) -> Result<Dataset> {
    let parts = Parts { files, name };
    let train = parts.nodes("", None)?;
    let (known, test) = (parts.nodes("all", Some(&train))?, parts.nodes("t", Some(&train))?);
    let (first_test, tested) = (known.labels.rows(), test.labels.rows());
    let lists = parts.unpickle("graph", |pickle| pickle.adjacency_lists())?;
    let test_rows = parts.test_rows(first_test, tested, lists.len().max(first_test + tested))?;

    let count = first_test + test_rows.len();
    let pairs = lists.iter().flat_map(|(node, neighbors)| neighbors.iter().map(|&other| (*node, other)));
    if let Some((a, b)) = pairs.clone().find(|&(a, b)| a.max(b) as usize >= count) {
        let fault = error!("it joins nodes {a} and {b}, but there are only {count} nodes");
        return Err(fault.in_file(files.place(&parts.file("graph"))));
    }
    let graph = edges::undirected(count, pairs)?;

    let entries = known.features.values().len() + test.features.values().len();
    let (mut features, mut classes) = (SparseRows::with_capacity(count, entries), Vec::with_capacity(count));
    let test_nodes = test_rows.iter().map(|row| row.map(|row| (&test, row)));
    for described in (0..first_test).map(|row| Some((&known, row))).chain(test_nodes) {
        match described {
            Some((nodes, row)) => nodes.features.copy_row(row, &mut features)?,
            None => features.push([])?,
        }
        classes.push(described.and_then(|(nodes, row)| class(&nodes.labels, row)).unwrap_or(UNLABELLED));
    }

    let mut remarks = Remarks::default();
    remarks.note("read as Planetoid, with its public split: undirected, without loops or repeated edges");
    if test_rows.len() > tested {
        let gaps = test_rows.len() - tested;
        remarks.note(format!(
            "{gaps} nodes are gaps in the test index: they have zero features, no label and no split"
        ));
    }
    let trained = train.labels.rows();
    let split = Split::new(
        Level::Node,
        (0..trained as u32).collect(),
        (trained as u32..first_test.min(trained + VALIDATION_NODES) as u32).collect(),
        (first_test as u32..).zip(&test_rows).filter_map(|(node, row)| row.map(|_| node)).collect(),
    )?;
    let class_names = (0..train.labels.width()).map(|class| class.to_string()).collect();
    Dataset::builder(graph, features.finish(train.features.width())?)
        .name(name)
        .targets(Targets::classes(Level::Node, classes, class_names)?)
        .split(split)
        .remarks(remarks)
        .build()
}

/// The column of a one-hot row's 1.
fn class(labels: &Csr, row: usize) -> Option<u32> {
    labels
        .row(row)
        .filter(|&(_, value)| value > 0.0)
        .max_by(|a, b| a.1.total_cmp(&b.1))
        .map(|(class, _)| class)
}
