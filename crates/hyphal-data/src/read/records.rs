//! Nodes or edges with named attributes, as the columns of a table.

use crate::Result;
use crate::error::ensure;
use crate::table::{Builder, Column, Interner, MOST_COLUMNS};

/// Records that each have a few of very many attributes would make a huge table from a small file.
const MOST_CELLS: usize = 1_000_000_000;

pub(super) struct Records {
    names: Interner,
    /// Each record's line, and its cells by column.
    rows: Vec<(u64, Vec<(u32, String)>)>,
}

impl Records {
    /// Records whose first columns have these names.
    pub(super) fn new(first: &[&str]) -> Self {
        let mut names = Interner::default();
        for name in first {
            names.intern(name);
        }
        Self { names, rows: Vec::new() }
    }

    pub(super) fn start(&mut self, line: u64) {
        self.rows.push((line, Vec::new()));
    }

    /// Adds an attribute to the latest record. Its values under one name become a list.
    pub(super) fn set(&mut self, name: &str, value: &str) {
        let column = self.names.intern(name);
        if let Some((_, cells)) = self.rows.last_mut() {
            cells.push((column, value.trim().into()));
        }
    }

    /// `default` gives the cell of a record that lacks an attribute.
    pub(super) fn into_columns<'a>(
        self,
        place: &str,
        default: impl Fn(&str) -> &'a str,
    ) -> Result<Vec<Column>> {
        let (names, count) = (self.names.texts(), self.rows.len());
        ensure!(
            names.len() <= MOST_COLUMNS && names.len() * count <= MOST_CELLS,
            "{count} records have {} attributes, and the limits are {MOST_COLUMNS} attributes and {MOST_CELLS} cells",
            names.len()
        );
        let (mut columns, defaults) =
            (Builder::new(names.iter(), place), Vec::from_iter(names.iter().map(default)));
        for (line, attributes) in self.rows {
            let mut cells: Vec<Option<String>> = vec![None; names.len()];
            for (column, value) in attributes {
                match &mut cells[column as usize] {
                    Some(list) => list.extend(["|", &value]),
                    empty => *empty = Some(value),
                }
            }
            columns.push(
                line,
                cells.iter().zip(&defaults).map(|(cell, default)| cell.as_deref().unwrap_or(default)),
            );
        }
        Ok(columns.finish().0)
    }
}

/// Tells the line of each place in a text, for places that ascend.
pub(super) struct LineCounter<'a> {
    text: &'a [u8],
    place: usize,
    line: u64,
}

impl<'a> LineCounter<'a> {
    pub(super) fn new(text: &'a str) -> Self {
        Self { text: text.as_bytes(), place: 0, line: 1 }
    }

    pub(super) fn at(&mut self, place: usize) -> u64 {
        let place = place.clamp(self.place, self.text.len());
        self.line += self.text[self.place..place].iter().filter(|&&byte| byte == b'\n').count() as u64;
        self.place = place;
        self.line
    }
}
