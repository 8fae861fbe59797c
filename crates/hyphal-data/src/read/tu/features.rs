//! A TU dataset's node or edge features: the attributes, then each column of labels one-hot.

use std::collections::BTreeSet;

use super::Parts;
use crate::dataset::Remarks;
use crate::features::SparseRows;
use crate::read::matrix::{Matrix, Number};
use crate::{Features, Result};

/// The features of `owner`, `"node"` or `"edge"`, whose files have `count` rows, of which `kept` are wanted.
pub(super) fn read(
    parts: &Parts,
    owner: &str,
    count: usize,
    kept: impl ExactSizeIterator<Item = usize>,
    remarks: &mut Remarks,
) -> Result<Option<Features>> {
    let attributes = optional::<f32>(parts, owner, "attributes", count)?;
    let labels = optional::<i64>(parts, owner, "labels", count)?;
    // Each column's labels, ascending.
    let vocabularies: Vec<Vec<i64>> = (0..labels.width)
        .map(|column| {
            Vec::from_iter(BTreeSet::from_iter(
                labels.values.iter().skip(column).step_by(labels.width).copied(),
            ))
        })
        .collect();
    let one_hot: usize = vocabularies.iter().map(Vec::len).sum();
    if attributes.width + one_hot == 0 {
        return Ok(None);
    }
    remarks.note(format!("{owner} features: {} attributes, then {one_hot} one-hot labels", attributes.width));

    let mut rows = SparseRows::with_capacity(kept.len(), kept.len() * (attributes.width + labels.width));
    for row in kept {
        let mut start = attributes.width;
        let ones = labels.row(row).iter().zip(&vocabularies).map(|(label, vocabulary)| {
            let column = start + vocabulary.partition_point(|other| other < label);
            start += vocabulary.len();
            (column as u32, 1.0)
        });
        rows.push((0..).zip(attributes.row(row).iter().copied()).chain(ones))?;
    }
    rows.finish(attributes.width + one_hot).map(Some)
}

/// A part's rows, or rows of no columns if the dataset lacks it.
fn optional<T: Number>(parts: &Parts, owner: &str, kind: &str, count: usize) -> Result<Matrix<T>> {
    let part = format!("{owner}_{kind}");
    if !parts.has(&part) {
        return Ok(Matrix { values: Vec::new(), width: 0 });
    }
    let counted_in = parts.file(if owner == "node" { "graph_indicator" } else { "A" });
    parts.lines(&part, count, &format!("the {owner}s in {counted_in}"))
}
