//! A Matrix Market coordinate file, as an adjacency matrix.

use super::files::{Files, strip_suffix};
use super::network::{self, NodeTable, Source};
use crate::dataset::Remarks;
use crate::edges::MOST_ROWS;
use crate::error::{ensure, error, quoted};
use crate::table::{Builder, Table};
use crate::{Dataset, ReadOptions, Result};

const EXTENSION: &str = ".mtx";
const ENDS: [&str; 2] = ["row", "col"];
/// A size is only a claim, so nodes that no entry mentions can't be without number.
const MOST_UNMENTIONED: usize = 1_000_000;

pub(super) fn key(name: &str) -> Option<&str> {
    strip_suffix(name, EXTENSION).map(|_| name)
}

pub(super) fn read(files: &Files, name: &str, options: &ReadOptions) -> Result<Dataset> {
    files.read(name, |contents| {
        let source = parse(&contents.text()?, &files.place(name), options.bipartite)?;
        let mut remarks = Remarks::default();
        remarks.note("the ids are the numbers of the rows and columns, from 1");
        if source.bipartite {
            remarks.note("the rows and the columns are two kinds of node");
        }
        network::read(source, strip_suffix(name, EXTENSION).unwrap_or(name), options, remarks)
    })
}

fn parse(text: &str, place: &str, bipartite: bool) -> Result<Source<'static>> {
    let banner = text.lines().next().unwrap_or_default().to_lowercase();
    let (has_values, symmetric) = match Vec::from_iter(banner.trim_start_matches('%').split_whitespace())[..]
    {
        [
            "matrixmarket",
            "matrix",
            "coordinate",
            field @ ("pattern" | "real" | "integer" | "double"),
            form @ ("general" | "symmetric"),
        ] => (field != "pattern", form == "symmetric"),
        _ => {
            let wanted =
                "%%MatrixMarket matrix coordinate, then pattern, real or integer, then general or symmetric";
            return Err(error!("expected {wanted}, not {}", quoted(&banner)).on_line(1));
        }
    };
    let mut lines =
        text.lines().map(str::trim).zip(1..).filter(|(row, _)| !row.is_empty() && !row.starts_with('%'));
    let (sizes, line) = lines.next().ok_or_else(|| error!("the file is cut off"))?;
    let sizes: Option<Vec<usize>> = sizes.split_whitespace().map(|size| size.parse().ok()).collect();
    let Some(&[rows, columns, entries]) = sizes.as_deref() else {
        return Err(error!("expected the numbers of rows, columns and entries").on_line(line));
    };
    let found = lines.clone().count();
    ensure!(
        found == entries,
        "the header claims {entries} entries, and there are {found}: it is cut off or damaged"
    );
    ensure!(entries < MOST_ROWS, "it has more than the limit of {MOST_ROWS} entries");
    let most = 2 * entries + MOST_UNMENTIONED;
    ensure!(
        rows.min(columns) > 0 && rows.max(columns) <= most,
        "the header claims {rows} by {columns}, and with {entries} entries the limits are 1 and {most}"
    );
    let bipartite = bipartite || rows != columns;
    ensure!(!(symmetric && bipartite), "a symmetric matrix is square, and of one kind of node");

    let mut edges = Builder::new(ENDS.into_iter().chain(has_values.then_some("weight")), place);
    for (row, line) in lines {
        let cells: Vec<_> = row.split_whitespace().collect();
        let index = |at: usize, count| {
            cells.get(at)?.parse::<usize>().ok().filter(|index| (1..=count).contains(index))
        };
        let (Some(from), Some(to), true) =
            (index(0, rows), index(1, columns), cells.len() == 2 + usize::from(has_values))
        else {
            let value = if has_values { ", and a value" } else { "" };
            return Err(error!(
                "expected a row from 1 to {rows} and a column from 1 to {columns}{value}, not {}",
                quoted(row)
            )
            .on_line(line));
        };
        // A stored zero is no edge.
        if cells.get(2).is_none_or(|value| value.parse() != Ok(0.0)) {
            edges.push(line, [&*from.to_string(), &to.to_string(), cells.last().unwrap_or(&"")]);
        }
    }
    let numbered = |name: &str, count: usize| {
        let mut ids = Builder::new([name], place);
        (1..=count).for_each(|id| ids.push(0, [id.to_string()]));
        NodeTable::keyed(ids.finish().0)
    };
    let nodes = if bipartite {
        vec![numbered(ENDS[0], rows), numbered(ENDS[1], columns)]
    } else {
        vec![numbered("node", rows)]
    };
    Ok(Source { nodes, directed: !symmetric, bipartite, ..Source::new(Table::held(edges.finish().0)) })
}
