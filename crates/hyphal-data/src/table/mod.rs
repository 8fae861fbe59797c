//! Tables as people save them: any usual separator, titles above the header, blank rows, names in any letter case,
//! decimal commas.

mod column;
mod number;
mod rows;
mod shape;
mod splits;
mod targets;

use std::io::Read;

use crate::dataset::Remarks;
use crate::error::{ensure, error, listed, quoted};
use crate::{Error, Result};
pub(crate) use column::Column;
pub(crate) use number::DecimalMark;
use rows::Row;
pub(crate) use rows::Rows;
use shape::Hint;
pub(crate) use splits::split_by;
pub(crate) use targets::{guess_targets, targets_of};

/// A table whose header has been read.
pub(crate) struct Table<'a> {
    rows: Rows<'a>,
    names: Vec<String>,
    /// The header's row, which is data if [`Table::without_header`] says so.
    first: Row,
    has_header: bool,
}

/// A column's name in lower case, without spaces or punctuation.
pub(crate) fn plain(name: &str) -> String {
    name.chars().filter(|letter| letter.is_alphanumeric()).flat_map(char::to_lowercase).collect()
}

impl<'a> Table<'a> {
    /// Reads up to the header: the first row with a cell that `hint` accepts, or else the first full one.
    pub(crate) fn open(input: &'a mut dyn Read, hint: Hint, remarks: &mut Remarks) -> Result<Self> {
        let (mut rows, shape) = Rows::with_shape(input, hint)?;
        for _ in 0..shape.title_rows {
            rows.next()?;
        }
        let first = rows.next()?.ok_or_else(|| error!("the file is empty"))?.clone();
        remarks.note(format!("read as a table separated by {:?}", char::from(shape.separator)));
        if shape.title_rows > 0 {
            remarks.note(format!("the table starts on line {}; the rows above were left out", first.line()));
        }
        let names = first.cells().map(String::from).collect();
        Ok(Self { rows, names, first, has_header: true })
    }

    /// Takes the header as the first row of data, and names the columns 1, 2, 3 and so on.
    pub(crate) fn without_header(&mut self) {
        self.names = (1..=self.names.len()).map(|column| column.to_string()).collect();
        self.has_header = false;
    }

    pub(crate) fn names(&self) -> &[String] {
        &self.names
    }

    /// The columns called `name`: exactly, or failing that but for case, spaces and punctuation.
    pub(crate) fn called(&self, name: &str) -> Vec<usize> {
        let matching = |same: &dyn Fn(&str) -> bool| {
            (0..self.names.len()).filter(|&column| same(&self.names[column])).collect::<Vec<_>>()
        };
        let (exact, wanted) = (matching(&|other| other == name), plain(name));
        if exact.is_empty() && !wanted.is_empty() { matching(&|other| plain(other) == wanted) } else { exact }
    }

    /// The one column that the value of `flag` names.
    pub(crate) fn column(&self, flag: &str, name: &str) -> Result<usize> {
        let fault = match self.called(name)[..] {
            [column] => return Ok(column),
            [] => error!("{flag} {}: no such column among {}", quoted(name), listed(&self.names)),
            [a, b, ..] => {
                error!("{flag} {}: columns {} and {} both have this name", quoted(name), a + 1, b + 1)
            }
        };
        Err(fault.on_line(self.first.line()))
    }

    /// Reads the rest of the table and keeps the `wanted` columns. `place` names the file in warnings.
    pub(crate) fn read(
        mut self,
        wanted: &[usize],
        place: &str,
        remarks: &mut Remarks,
    ) -> Result<Vec<Column>> {
        let mut columns = column::Builder::new(wanted.iter().map(|&at| self.names[at].clone()));
        let mut keep = |row: &Row| columns.push(row.line(), wanted.iter().map(|&at| row.cell(at)));
        if !self.has_header {
            keep(&self.first);
        }
        let (width, named) = (self.names.len(), self.first.filled_width());
        let (mut short, mut spanning, mut last_line) = (Vec::new(), Vec::new(), 0);
        while let Some(row) = self.rows.next()? {
            if row.filled_width() > width {
                let fault = error!(
                    "the row has {} cells, but line {} has {width}: a cell that holds the separator needs quotes",
                    row.filled_width(),
                    self.first.line()
                );
                return Err(fault.on_line(row.line()));
            }
            short.extend((row.width() < named).then_some(row.line()));
            keep(row);
            let (start, end) = self.rows.lines();
            spanning.extend((end > start).then_some(start));
            last_line = start;
        }
        ensure!(last_line > 0 || !self.has_header, "the table has a header but no rows");
        if short == [last_line] {
            let fault =
                error!("the last row has fewer than {named} cells: the file is cut off, or ends in a footer");
            return Err(fault.on_line(last_line));
        }
        let oddities = [
            (short, "too few cells, and the rest count as empty"),
            (spanning, "a quoted cell of several lines"),
        ];
        for (lines, what) in oddities.iter().filter(|(lines, _)| !lines.is_empty()) {
            let oddity = Error::new(format!("this row has {what} ({} such rows in all)", lines.len()));
            remarks.warn(oddity.on_line(lines[0]).in_file(place));
        }
        Ok(columns.finish())
    }
}
