//! The files of Pei et al. 2020: WebKB, the Wikipedia graphs and Actor, with their splits.

use super::array::Array;
use super::files::{Files, strip_suffix};
use super::network::{self, NUMBERS, NodeTable, Source};
use crate::dataset::Remarks;
use crate::encode::Lists;
use crate::error::{ensure, quoted};
use crate::features::MAX_WIDTH;
use crate::table::{Column, NO_ROW, Table};
use crate::{Dataset, Level, ReadOptions, Result, Split};

const EDGES: &str = "out1_graph_edges.txt";
const NODES: &str = "out1_node_feature_label.txt";
/// In the header of features that are lists of numbers, before the greatest.
const AMOUNT: &str = "feature_amount:";

pub(super) fn key(name: &str) -> Option<&str> {
    [EDGES, NODES].contains(&name).then_some("")
}

pub(super) fn read(files: &Files, _: &str, options: &ReadOptions) -> Result<Dataset> {
    let mut remarks = Remarks::default();
    let mut table = |name: &str, width: usize| {
        files.read(name, |contents| {
            let hint = |row: &[String]| row[0] == "node_id";
            let table = Table::open(contents.bytes, &files.place(name), &hint, &mut remarks)?;
            ensure!(
                hint(table.names()) && table.names().len() == width,
                "expected a header of {width} columns that starts with node_id"
            );
            table.read_all(&mut remarks)
        })
    };
    let (nodes, edges) = (table(NODES, 3)?, table(EDGES, 2)?);
    let edges = edges.iter().zip(["source", "target"]).map(|(column, name)| column.renamed(name)).collect();

    // The splits count nodes by their ids, whatever the order of the rows.
    let mut rows = vec![NO_ROW; nodes[0].len()];
    for (row, id) in nodes[0].cells().enumerate() {
        let slot = id.parse().ok().and_then(|id: usize| rows.get_mut(id)).filter(|slot| **slot == NO_ROW);
        *slot.ok_or_else(|| nodes[0].fault(row, "is repeated, or is not below the number of nodes"))? =
            row as u32;
    }
    let [ids, features, labels] = [0, 1, 2].map(|at| nodes[at].select(&rows));
    let nodes =
        NodeTable { lists: Some((NUMBERS, lists(&features)?)), ..NodeTable::keyed(vec![ids, labels]) };

    let number = |name: &str| {
        strip_suffix(name, ".npz")
            .filter(|stem| stem.contains("_split_"))?
            .rsplit('_')
            .next()?
            .parse::<u32>()
            .ok()
    };
    let mut archives: Vec<_> = files.names().filter_map(|name| Some((number(name)?, name))).collect();
    archives.sort_unstable();
    let splits = archives.iter().map(|(_, name)| split(files, name, rows.len())).collect::<Result<_>>()?;
    let source = Source { nodes: vec![nodes], splits, ..Source::new(Table::held(edges)) };
    network::read(source, files.title(), options, remarks)
}

fn lists(features: &Column) -> Result<Lists> {
    let are_numbered = features.name().contains(AMOUNT);
    let (mut lists, mut row) = (Lists::default(), Vec::new());
    for (node, cell) in features.cells().enumerate() {
        for (value, at) in cell.split(',').filter(|value| !value.is_empty()).zip(0..) {
            let entry = match are_numbered {
                true => value.parse().ok().map(|index| (index, 1.0)),
                false => value.parse().ok().map(|value: f32| (at, value)),
            };
            let entry = entry.filter(|&(index, value)| (index as usize) < MAX_WIDTH && value.is_finite());
            row.push(entry.ok_or_else(|| {
                features.fault(node, format!("has {}, which is no feature", quoted(value)))
            })?);
        }
        if !are_numbered && node > 0 && row.len() != lists.width() {
            return Err(features
                .fault(node, format!("has {} values, and other rows have {}", row.len(), lists.width())));
        }
        lists.push(&mut row);
    }
    ensure!(lists.width() > 0, "no node has a feature");
    Ok(lists)
}

fn split(files: &Files, name: &str, nodes: usize) -> Result<Split> {
    let archive = files.archive(name)?;
    let [train, validation, test] = ["train", "val", "test"].map(|set| {
        archive.read(&format!("{set}_mask.npy"), |contents| {
            let array = Array::from_npy(contents)?;
            ensure!(
                array.shape() == [nodes],
                "the mask has the shape {:?}, and there are {nodes} nodes",
                array.shape()
            );
            let mask = array.into_vec(|value| value != 0.0)?;
            Ok((0..nodes as u32).filter(|&node| mask[node as usize]).collect())
        })
    });
    let split = || Split::new(Level::Node, train?, validation?, test?);
    split().map_err(|fault| fault.in_file(files.place(name)))
}
