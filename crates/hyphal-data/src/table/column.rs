//! One column of a table, held as text until its meaning is known.

use std::fmt::Display;
use std::sync::Arc;

use super::Texts;
use crate::Error;
use crate::error::{error, quoted};

/// In a list of rows, the place of a node or graph that has none.
pub(crate) const NO_ROW: u32 = u32::MAX;

/// The file of a table, and the line of each row.
#[derive(Debug, Default)]
pub(crate) struct Lines {
    place: String,
    /// Each row that is not on the line after the one before it, and its line.
    jumps: Vec<(usize, u64)>,
    rows: usize,
}

impl Lines {
    pub(crate) fn new(place: &str) -> Self {
        Self { place: place.into(), ..Self::default() }
    }

    pub(crate) fn push(&mut self, line: u64) {
        if self.jumps.last().is_none_or(|&(row, first)| first + (self.rows - row) as u64 != line) {
            self.jumps.push((self.rows, line));
        }
        self.rows += 1;
    }

    pub(crate) fn line(&self, row: usize) -> u64 {
        let (first_row, line) = self.jumps[self.jumps.partition_point(|&(first, _)| first <= row) - 1];
        line + (row - first_row) as u64
    }

    /// An error that names the file and the row's line.
    pub(crate) fn fault(&self, row: usize, cause: impl Display) -> Error {
        Error::new(cause).on_line(self.line(row)).in_file(&self.place)
    }
}

#[derive(Debug, Clone)]
pub(crate) struct Column {
    name: String,
    cells: Texts,
    lines: Arc<Lines>,
}

impl Column {
    pub(crate) fn new(name: &str, cells: Texts, lines: Arc<Lines>) -> Self {
        Self { name: name.into(), cells, lines }
    }

    /// A column of empty cells, which no file has.
    pub(crate) fn empty(name: &str, rows: usize) -> Self {
        Self::new(name, Texts::default(), Arc::default()).select(&vec![NO_ROW; rows])
    }

    pub(crate) fn renamed(&self, name: &str) -> Self {
        Self { name: name.into(), ..self.clone() }
    }

    /// The column with other text in each of its cells.
    pub(crate) fn with_cells(&self, cells: Texts) -> Self {
        Self::new(&self.name, cells, self.lines.clone())
    }

    pub(crate) fn name(&self) -> &str {
        &self.name
    }

    /// The column's file.
    pub(crate) fn place(&self) -> &str {
        &self.lines.place
    }

    pub(crate) fn len(&self) -> usize {
        self.cells.len()
    }

    pub(crate) fn cell(&self, row: usize) -> &str {
        self.cells.get(row)
    }

    pub(crate) fn cells(&self) -> impl Iterator<Item = &str> + Clone {
        self.cells.iter()
    }

    pub(crate) fn line(&self, row: usize) -> u64 {
        self.lines.line(row)
    }

    /// An error that gives a cell's file, line, text and column, and then `cause`.
    pub(crate) fn fault(&self, row: usize, cause: impl Display) -> Error {
        self.lines.fault(row, format!("{} in column {} {cause}", quoted(self.cell(row)), quoted(&self.name)))
    }

    /// An error that gives the file and the column, and then `cause`.
    pub(crate) fn blame(&self, cause: impl Display) -> Error {
        error!("column {} {cause}", quoted(&self.name)).in_file(self.place())
    }

    /// The column with the given rows, and an empty cell for each [`NO_ROW`].
    pub(crate) fn select(&self, rows: &[u32]) -> Self {
        let (mut cells, mut lines) = (Texts::default(), Lines::new(self.place()));
        for &row in rows {
            cells.push(if row == NO_ROW { "" } else { self.cell(row as usize) });
            lines.push(if row == NO_ROW { 0 } else { self.line(row as usize) });
        }
        Self::new(&self.name, cells, Arc::new(lines))
    }
}

/// Fills columns row by row.
pub(crate) struct Builder {
    columns: Vec<(String, Texts)>,
    lines: Lines,
}

impl Builder {
    pub(crate) fn new(names: impl IntoIterator<Item = impl Into<String>>, place: &str) -> Self {
        let columns = names.into_iter().map(|name| (name.into(), Texts::default()));
        Self { columns: columns.collect(), lines: Lines::new(place) }
    }

    pub(crate) fn push(&mut self, line: u64, cells: impl IntoIterator<Item = impl AsRef<str>>) {
        self.lines.push(line);
        for ((_, texts), cell) in self.columns.iter_mut().zip(cells) {
            texts.push(cell.as_ref());
        }
    }

    pub(crate) fn finish(self) -> (Vec<Column>, Arc<Lines>) {
        let lines = Arc::new(self.lines);
        let columns =
            self.columns.into_iter().map(|(name, cells)| Column { name, cells, lines: lines.clone() });
        (columns.collect(), lines)
    }
}
