//! A table in delimited text, read as it streams past.

use std::io::Read;

use super::MOST_COLUMNS;
use super::rows::{self, Row, Rows};
use super::shape::{self, Hint, Shape};
use crate::dataset::Remarks;
use crate::edges::MOST_ROWS;
use crate::error::{ensure, error};
use crate::{Error, Result};

pub(super) struct Text<'a> {
    rows: Rows<'a>,
    /// The header's row, which is data unless `has_header`.
    first: Row,
    has_header: bool,
    comments: Vec<String>,
    sample: Vec<u8>,
    separator: u8,
}

/// Rows that are odd in one way: the first one's line, and how many there are.
#[derive(Default)]
struct Oddity(u64, usize);

impl Oddity {
    fn count(&mut self, odd: bool, line: u64) {
        if odd {
            *self = Self(if self.1 == 0 { line } else { self.0 }, self.1 + 1);
        }
    }
}

impl<'a> Text<'a> {
    pub(super) fn open(
        input: &'a mut dyn Read,
        place: &str,
        hint: Hint,
        remarks: &mut Remarks,
    ) -> Result<Self> {
        let mut sample = rows::sample(input)?;
        let comments = shape::take_comments(&mut sample, hint);
        let Shape { separator, title_rows } = Shape::of(&sample, hint);
        let (mut rows, mut widest_title) = (Rows::resume(sample.clone(), input, separator), 0);
        for _ in 0..title_rows {
            widest_title = widest_title.max(rows.next()?.map_or(0, Row::filled_width));
        }
        let first = rows.next()?.ok_or_else(|| error!("the file is empty"))?.clone();
        ensure!(
            first.width() <= MOST_COLUMNS,
            "it has {} columns, and the limit is {MOST_COLUMNS}",
            first.width()
        );
        remarks.note(format!("{place} is a table separated by {:?}", char::from(separator)));
        if title_rows > 0 {
            let remark =
                format!("{place}: the table starts on line {}; the rows above were left out", first.line());
            // Rows as wide as the table may have been data.
            if widest_title >= first.filled_width() { remarks.warn(remark) } else { remarks.note(remark) }
        }
        Ok(Self { rows, first, has_header: true, comments, sample, separator })
    }

    pub(super) fn header(&self) -> Vec<String> {
        self.first.texts()
    }

    pub(super) fn header_line(&self) -> u64 {
        self.first.line()
    }

    pub(super) fn without_header(&mut self) {
        self.has_header = false;
    }

    pub(super) fn comments(&self) -> &[String] {
        &self.comments
    }

    /// The cells of a column below the first row, as far as the sample goes.
    pub(super) fn sample(&self, column: usize) -> Vec<String> {
        let (mut rows, mut cells) = (Rows::of_sample(&self.sample, self.separator), Vec::new());
        while let Ok(Some(row)) = rows.next() {
            cells.extend((row.line() > self.first.line()).then(|| row.cell(column).into()));
        }
        cells
    }

    pub(super) fn scan(
        mut self,
        place: &str,
        remarks: &mut Remarks,
        mut visit: impl FnMut(&Row) -> Result<()>,
    ) -> Result<()> {
        if !self.has_header {
            visit(&self.first)?;
        }
        let (width, named) = (self.first.width(), self.first.filled_width());
        let (mut short, mut spanning, mut last_line, mut count) =
            (Oddity::default(), Oddity::default(), 0, 0);
        // Edge lists have comments anywhere. In other tables, `# 7` may be a cell.
        let has_comments = !self.has_header || !self.comments.is_empty();
        while let Some(row) = self.rows.next()? {
            if has_comments && shape::is_comment(row.cell(0).as_bytes()) {
                continue;
            }
            if row.filled_width() > width {
                let fault = error!(
                    "the row has {} cells, but line {} has {width}: a cell that holds the separator needs quotes",
                    row.filled_width(),
                    self.first.line()
                );
                return Err(fault.on_line(row.line()));
            }
            count += 1;
            ensure!(count < MOST_ROWS, "it has more than the limit of {MOST_ROWS} rows");
            short.count(row.width() < named, row.line());
            visit(row)?;
            let (start, end) = self.rows.lines();
            spanning.count(end > start, start);
            last_line = start;
        }
        ensure!(last_line > 0 || !self.has_header, "the table has a header but no rows");
        if (short.0, short.1) == (last_line, 1) {
            let fault =
                error!("the last row has fewer than {named} cells: the file is cut off, or ends in a footer");
            return Err(fault.on_line(last_line));
        }
        let oddities = [
            (short, "too few cells, and the rest count as empty"),
            (spanning, "a quoted cell of several lines"),
        ];
        for (Oddity(line, count), what) in oddities.into_iter().filter(|(oddity, _)| oddity.1 > 0) {
            let oddity = Error::new(format!("this row has {what} ({count} such rows in all)"));
            remarks.warn(oddity.on_line(line).in_file(place));
        }
        Ok(())
    }
}
