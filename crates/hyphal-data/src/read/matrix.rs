//! Text files that hold only numbers, a row to a line.

use super::files::Contents;
use crate::Result;
use crate::error::{ensure, error, quoted};
use crate::table::{DecimalMark, Rows};
use crate::targets::is_whole;

/// A type that a file's numbers must fit.
pub(super) trait Number: Copy {
    const WANTED: &str;
    fn from_number(value: f64) -> Option<Self>;
}

impl Number for i64 {
    const WANTED: &str = "a whole number";
    fn from_number(value: f64) -> Option<Self> {
        is_whole(value).then_some(value as Self)
    }
}

impl Number for f32 {
    const WANTED: &str = "a finite number";
    fn from_number(value: f64) -> Option<Self> {
        Some(value as Self).filter(|value| value.is_finite())
    }
}

/// A number, or NaN for a gap in the targets.
#[derive(Clone, Copy)]
pub(super) struct OrGap(pub(super) f64);

impl Number for OrGap {
    const WANTED: &str = "a finite number or nan";
    fn from_number(value: f64) -> Option<Self> {
        (!(value as f32).is_infinite()).then_some(Self(value))
    }
}

/// Passes each row of numbers to `take`, and names the line in any error.
pub(super) fn for_each_row<T: Number>(
    contents: Contents,
    mut take: impl FnMut(&[T]) -> Result<()>,
) -> Result<()> {
    let (mut rows, mut numbers) = (Rows::sniff(contents.bytes, &|_| false)?, Vec::new());
    while let Some(row) = rows.next()? {
        let hint = if numbers.is_empty() { " (this kind of file has no title or header)" } else { "" };
        numbers.clear();
        let mut parse = || {
            for cell in row.cells().take(row.filled_width()) {
                // These formats have no thousands marks, so a comma inside a cell can only be a decimal one.
                let mark = if cell.contains(',') { DecimalMark::Comma } else { DecimalMark::Point };
                let value = mark.parse(&cell);
                let number = value.and_then(T::from_number);
                numbers.push(number.ok_or_else(|| error!("{} is not {}{hint}", quoted(&cell), T::WANTED))?);
            }
            take(&numbers)
        };
        parse().map_err(|error| error.on_line(row.line()))?;
    }
    Ok(())
}

/// Rows of numbers, all of one width.
pub(super) struct Matrix<T> {
    pub(super) values: Vec<T>,
    pub(super) width: usize,
}

impl<T: Number> Matrix<T> {
    /// Reads rows of `width` numbers, or else as wide as the first, and lets `check` refuse each by its index.
    pub(super) fn read_checked(
        contents: Contents,
        mut width: Option<usize>,
        mut check: impl FnMut(usize, &[T]) -> Result<()>,
    ) -> Result<Self> {
        let mut values = Vec::new();
        for_each_row(contents, |row| {
            let width = *width.get_or_insert(row.len());
            ensure!(row.len() == width, "expected {width} numbers on a line, and found {}", row.len());
            check(values.len() / width, row)?;
            values.extend_from_slice(row);
            Ok(())
        })?;
        Ok(Self { values, width: width.unwrap_or(1) })
    }

    pub(super) fn rows(&self) -> usize {
        self.values.len() / self.width
    }

    pub(super) fn row(&self, row: usize) -> &[T] {
        &self.values[row * self.width..][..self.width]
    }
}
