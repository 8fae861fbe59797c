//! Tables as people save them: any usual separator, titles above the header, blank rows, names in any letter case,
//! decimal commas.

mod column;
mod date;
pub(crate) mod names;
mod number;
mod rows;
mod shape;
mod splits;
mod targets;
mod text;
mod texts;

use std::borrow::Cow;
use std::io::Read;

use crate::Result;
use crate::dataset::Remarks;
use crate::error::{error, listed, quoted};
pub(crate) use column::{Builder, Column, Lines, NO_ROW};
pub(crate) use date::DayOrder;
pub(crate) use names::{folded, plain};
pub use number::is_blank;
pub(crate) use number::{DecimalMark, is_number};
use rows::Row;
pub(crate) use rows::Rows;
pub(crate) use shape::Hint;
pub(crate) use splits::{set_named, split_by};
pub(crate) use targets::{guess_targets, is_one_label, is_usual_target, targets_of};
use text::Text;
pub(crate) use texts::{Interner, Texts};

/// The most columns that a table may have.
pub(crate) const MOST_COLUMNS: usize = 100_000;

/// A table whose header has been read.
pub(crate) struct Table<'a> {
    names: Vec<String>,
    /// How messages name its file.
    place: String,
    body: Body<'a>,
}

enum Body<'a> {
    Text(Box<Text<'a>>),
    Held(Vec<Column>),
}

/// A row as it passes.
#[derive(Clone, Copy)]
pub(crate) struct Record<'a>(Cells<'a>);

#[derive(Clone, Copy)]
enum Cells<'a> {
    Text(&'a Row),
    Held(&'a [Column], usize),
}

impl<'a> Record<'a> {
    pub(crate) fn line(self) -> u64 {
        match self.0 {
            Cells::Text(row) => row.line(),
            Cells::Held(columns, row) => columns[0].line(row),
        }
    }

    pub(crate) fn cell(self, column: usize) -> Cow<'a, str> {
        match self.0 {
            Cells::Text(row) => row.cell(column),
            Cells::Held(columns, row) => columns[column].cell(row).into(),
        }
    }
}

impl<'a> Table<'a> {
    /// Reads text up to the header: the first row that `hint` accepts, or else the first full one.
    pub(crate) fn open(
        input: &'a mut dyn Read,
        place: &str,
        hint: Hint,
        remarks: &mut Remarks,
    ) -> Result<Self> {
        let text = Text::open(input, place, hint, remarks)?;
        Ok(Self { names: text.header(), place: place.into(), body: Body::Text(Box::new(text)) })
    }

    /// A table of columns that are in memory. There is at least one.
    pub(crate) fn held(columns: Vec<Column>) -> Self {
        let names = columns.iter().map(|column| column.name().into()).collect();
        Self { names, place: columns[0].place().into(), body: Body::Held(columns) }
    }

    /// Whether the header is only the first row of a text, and so may be data.
    pub(crate) fn is_text(&self) -> bool {
        matches!(self.body, Body::Text(_))
    }

    /// Takes the header as the first row of data, and names the columns 1, 2, 3 and so on.
    pub(crate) fn without_header(&mut self) {
        if let Body::Text(text) = &mut self.body {
            text.without_header();
            self.names = (1..=self.names.len()).map(|column| column.to_string()).collect();
        }
    }

    pub(crate) fn names(&self) -> &[String] {
        &self.names
    }

    pub(crate) fn place(&self) -> &str {
        &self.place
    }

    /// The comment lines at the top of the file.
    pub(crate) fn comments(&self) -> &[String] {
        match &self.body {
            Body::Text(text) => text.comments(),
            Body::Held(_) => &[],
        }
    }

    /// A column's first cells, some thousands of them.
    pub(crate) fn sample(&self, column: usize) -> Vec<String> {
        match &self.body {
            Body::Text(text) => text.sample(column),
            Body::Held(columns) => columns[column].cells().take(10_000).map(String::from).collect(),
        }
    }

    pub(crate) fn called(&self, name: &str) -> Vec<usize> {
        names::called(&self.names, name)
    }

    /// The one column that the value of `flag` names.
    pub(crate) fn column(&self, flag: &str, name: &str) -> Result<usize> {
        let missing = || error!("{flag} {}: no such column among {}", quoted(name), listed(&self.names));
        let found = names::find(&self.names, flag, name).and_then(|found| found.ok_or_else(missing));
        found.map_err(|fault| match &self.body {
            Body::Text(text) => fault.on_line(text.header_line()).in_file(&self.place),
            Body::Held(_) => fault.in_file(&self.place),
        })
    }

    /// Passes each row to `visit`.
    pub(crate) fn scan(
        self,
        remarks: &mut Remarks,
        mut visit: impl FnMut(Record) -> Result<()>,
    ) -> Result<()> {
        match self.body {
            Body::Text(text) => text.scan(&self.place, remarks, |row| visit(Record(Cells::Text(row)))),
            Body::Held(columns) => {
                (0..columns[0].len()).try_for_each(|row| visit(Record(Cells::Held(&columns, row))))
            }
        }
        .map_err(|fault| fault.in_file(&self.place))
    }

    /// Reads the rest of the table and keeps the `wanted` columns.
    pub(crate) fn read(self, wanted: &[usize], remarks: &mut Remarks) -> Result<Vec<Column>> {
        let mut columns = Builder::new(wanted.iter().map(|&at| &self.names[at]), &self.place);
        self.scan(remarks, |row| {
            columns.push(row.line(), wanted.iter().map(|&at| row.cell(at)));
            Ok(())
        })?;
        Ok(columns.finish().0)
    }

    pub(crate) fn read_all(self, remarks: &mut Remarks) -> Result<Vec<Column>> {
        match self.body {
            Body::Held(columns) => Ok(columns),
            Body::Text(_) => {
                let all = Vec::from_iter(0..self.names.len());
                self.read(&all, remarks)
            }
        }
    }
}
