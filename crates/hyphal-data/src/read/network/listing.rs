//! An edge table's rows, with their ends numbered as they stream past.

use std::sync::Arc;

use super::ends;
use crate::dataset::Remarks;
use crate::error::{ensure, error, quoted};
use crate::table::{Builder, Column, Interner, Lines, Record, Table, Texts};
use crate::{InputRow, ReadOptions, Result};

/// Parts an id from the kind or graph in which it is unique.
const SCOPE_MARK: char = '\u{1f}';
pub(super) const KIND_SCOPES: [&str; 2] = ["0", "1"];

/// Where an id names one node.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Scope {
    Everywhere,
    Kind,
    Graph,
}

impl Scope {
    /// The text that tells a node from all others. `within` is its kind or graph.
    pub(super) fn key<'a>(self, within: &str, id: &'a str, buffer: &'a mut String) -> &'a str {
        if self == Self::Everywhere {
            return id;
        }
        buffer.clear();
        buffer.extend([within, SCOPE_MARK.encode_utf8(&mut [0; 4]), id]);
        buffer
    }

    /// A key's kind or graph, and its id.
    pub(super) fn parts(self, key: &str) -> (&str, &str) {
        key.split_once(SCOPE_MARK).filter(|_| self != Self::Everywhere).unwrap_or(("", key))
    }
}

pub(super) struct Listing {
    /// The headers of the source and destination columns.
    pub(super) names: [String; 2],
    pub(super) scope: Scope,
    /// Each node that the table mentions, as it spells it.
    pub(super) keys: Texts,
    /// Places among the keys, until the nodes are numbered.
    pub(super) ends: (Vec<u32>, Vec<u32>),
    pub(super) columns: Vec<Column>,
    pub(super) lines: Arc<Lines>,
    pub(super) skipped: Vec<(usize, InputRow)>,
}

impl Listing {
    pub(super) fn read(
        mut table: Table,
        bipartite: bool,
        options: &ReadOptions,
        remarks: &mut Remarks,
    ) -> Result<Self> {
        ends::settle_header(&mut table, options, remarks)?;
        let columns = ends::choose(&table, options, remarks)?;
        let (header, place) = (table.names().to_vec(), table.place().to_owned());
        let graph = super::graph_id(options).and_then(|name| table.called(name).first().copied());
        let scope = match graph {
            Some(_) => Scope::Graph,
            None if bipartite => Scope::Kind,
            None => Scope::Everywhere,
        };
        let others =
            Vec::from_iter((0..header.len()).filter(|&at| !columns.contains(&at) && Some(at) != graph));
        let mut rest = Builder::new(others.iter().map(|&at| &header[at]), &place);
        let (mut keys, mut buffer) = (Interner::default(), String::new());
        let (mut skipped, mut first_skipped, mut rows) = (Vec::new(), None, 0);
        let mut take = |row: Record, mention: &mut dyn FnMut(&str)| {
            rows += 1;
            let (ids, graph_id) = (columns.map(|at| row.cell(at)), graph.map(|at| row.cell(at)));
            let mut needed = ids.iter().zip(columns).chain(graph_id.iter().zip(graph));
            if let Some((_, at)) = needed.find(|(cell, _)| cell.is_empty()) {
                let reason = format!("column {} is empty", quoted(&header[at]));
                first_skipped.get_or_insert_with(|| (row.line(), reason.clone()));
                let ids = ids.iter().map(|id| id.to_string()).collect();
                skipped.push((rows - 1, InputRow::Skipped { ids, reason }));
                return Ok(());
            }
            for (id, kind) in ids.iter().zip(KIND_SCOPES) {
                mention(scope.key(graph_id.as_deref().unwrap_or(kind), id, &mut buffer));
            }
            rest.push(row.line(), others.iter().map(|&at| row.cell(at)));
            Ok(())
        };
        let ends = keys.intern_pairs(|mention| table.scan(remarks, |row| take(row, mention)))?;
        if let Some((line, reason)) = first_skipped {
            ensure!(!ends.0.is_empty(), "no row has both its ends: on line {line}, {reason}");
            let fault = error!("this edge is skipped, since {reason} ({} such rows in all)", skipped.len());
            remarks.warn(fault.on_line(line).in_file(&place));
        }
        let (rest, lines) = rest.finish();
        let names = columns.map(|at| header[at].clone());
        Ok(Self { names, scope, keys: keys.into_texts(), ends, columns: rest, lines, skipped })
    }

    /// An error at the first row that has `end`.
    pub(super) fn fault(&self, end: u32, cause: impl std::fmt::Display) -> crate::Error {
        match self.ends.0.iter().zip(&self.ends.1).position(|(&from, &to)| from == end || to == end) {
            Some(row) => self.lines.fault(row, cause),
            None => crate::Error::new(cause),
        }
    }

    /// Warns if the ends seem to be two kinds of thing.
    pub(super) fn suggest_kinds(&self, remarks: &mut Remarks) {
        const FEWEST_ROWS: usize = 100;
        let are_apart = || {
            let mut is_source = vec![false; self.keys.len()];
            self.ends.0.iter().for_each(|&key| is_source[key as usize] = true);
            self.ends.1.len() >= FEWEST_ROWS && self.ends.1.iter().all(|&key| !is_source[key as usize])
        };
        let [from, to] = &self.names;
        if self.scope == Scope::Everywhere && (ends::name_two_kinds([from, to]) || are_apart()) {
            remarks.warn(format!(
                "columns {} and {} look like two kinds of node: if they are, give --bipartite, so that each has its own ids and links join only the two kinds",
                quoted(from),
                quoted(to)
            ));
        }
    }
}
