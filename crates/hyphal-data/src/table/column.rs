//! One column of a table, held as text until its meaning is known.

use std::fmt::Display;
use std::sync::Arc;

use crate::Error;
use crate::error::{error, quoted};

#[derive(Default)]
pub(crate) struct Column {
    name: String,
    /// The cells, end to end.
    text: String,
    ends: Vec<usize>,
    lines: Arc<[u64]>,
}

impl Column {
    pub(crate) fn name(&self) -> &str {
        &self.name
    }

    pub(crate) fn len(&self) -> usize {
        self.ends.len()
    }

    pub(crate) fn cell(&self, row: usize) -> &str {
        &self.text[row.checked_sub(1).map_or(0, |before| self.ends[before])..self.ends[row]]
    }

    pub(crate) fn cells(&self) -> impl Iterator<Item = &str> {
        (0..self.len()).map(|row| self.cell(row))
    }

    pub(crate) fn line(&self, row: usize) -> u64 {
        self.lines[row]
    }

    /// An error that gives a cell's line, text and column, and then `cause`.
    pub(crate) fn fault(&self, row: usize, cause: impl Display) -> Error {
        error!("{} in column {} {cause}", quoted(self.cell(row)), quoted(&self.name)).on_line(self.line(row))
    }

    /// The columns of one table, with only the given rows.
    pub(crate) fn select(columns: &[Self], rows: &[usize]) -> Vec<Self> {
        let mut selected = Builder::new(columns.iter().map(|column| column.name.clone()));
        if let Some(first) = columns.first() {
            for &row in rows {
                selected.push(first.line(row), columns.iter().map(|column| column.cell(row)));
            }
        }
        selected.finish()
    }
}

/// Fills columns row by row.
pub(super) struct Builder {
    columns: Vec<Column>,
    lines: Vec<u64>,
}

impl Builder {
    pub(super) fn new(names: impl Iterator<Item = String>) -> Self {
        Self { columns: names.map(|name| Column { name, ..Column::default() }).collect(), lines: Vec::new() }
    }

    pub(super) fn push(&mut self, line: u64, cells: impl Iterator<Item = impl AsRef<str>>) {
        self.lines.push(line);
        for (column, cell) in self.columns.iter_mut().zip(cells) {
            column.text.push_str(cell.as_ref());
            column.ends.push(column.text.len());
        }
    }

    pub(super) fn finish(self) -> Vec<Column> {
        let lines: Arc<[u64]> = self.lines.into();
        self.columns.into_iter().map(|column| Column { lines: lines.clone(), ..column }).collect()
    }
}
