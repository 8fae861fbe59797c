//! Numbers as tables spell them.

use std::borrow::Cow;

use super::Column;
use crate::Result;

/// What spreadsheets, R, pandas and databases write for a cell with no value.
const BLANKS: [&str; 8] = ["", "na", "n/a", "#n/a", "<na>", "nan", "null", "\\n"];
/// These too, among numbers. Among words they may be the names of classes.
const NUMERIC_BLANKS: [&str; 6] = ["none", "-", "\u{2013}", "\u{2014}", "?", "."];
const YES: [&str; 2] = ["true", "yes"];
const NO: [&str; 2] = ["false", "no"];
/// Signs that may stand beside every number of a column.
const UNITS: [char; 7] = ['$', '\u{20ac}', '\u{a3}', '\u{a5}', '\u{20b9}', '\u{20a9}', '%'];

fn is_one_of(cell: &str, words: &[&str]) -> bool {
    words.iter().any(|word| cell.eq_ignore_ascii_case(word))
}

/// Whether a cell is empty, or has a word for no value.
pub fn is_blank(cell: &str) -> bool {
    is_one_of(cell, &BLANKS)
}

pub(super) fn is_gap(cell: &str) -> bool {
    is_blank(cell) || is_one_of(cell, &NUMERIC_BLANKS)
}

/// Whether a cell says yes or no in a word, and which.
pub(super) fn truth(cell: &str) -> Option<bool> {
    (is_one_of(cell, &YES) || is_one_of(cell, &NO)).then(|| is_one_of(cell, &YES))
}

/// A cell without its currency or percent sign, and the sign.
fn without_unit(cell: &str) -> (Cow<'_, str>, Option<char>) {
    match cell.chars().find(|letter| UNITS.contains(letter)) {
        Some(unit) if cell.len() > unit.len_utf8() => {
            (cell.replacen(unit, "", 1).trim().to_owned().into(), Some(unit))
        }
        _ => (cell.into(), None),
    }
}

/// Whether a cell is a number in some spelling.
pub(crate) fn is_number(cell: &str) -> bool {
    let cell = without_unit(cell).0;
    DecimalMark::Point.parse(&cell).or_else(|| DecimalMark::Comma.parse(&cell)).is_some()
}

/// The mark before a fraction. The other one, a space or an apostrophe may group the thousands.
#[derive(Clone, Copy)]
pub(crate) enum DecimalMark {
    Point,
    Comma,
}

impl DecimalMark {
    pub(crate) fn parse(self, text: &str) -> Option<f64> {
        let (mark, other) = match self {
            Self::Point => ('.', ','),
            Self::Comma => (',', '.'),
        };
        if let (Self::Point, Ok(value)) = (self, text.parse()) {
            return Some(value);
        }
        // Accountants put a negative number in brackets.
        let bracketed = text.strip_prefix('(').and_then(|inner| inner.strip_suffix(')'));
        let (sign, digits) = match text.strip_prefix(['-', '\u{2212}']).or(bracketed) {
            Some(digits) => ("-", digits),
            None => ("", text.strip_prefix('+').unwrap_or(text)),
        };
        let (whole, fraction) =
            digits.split_once(mark).map_or((digits, None), |(whole, rest)| (whole, Some(rest)));
        let groups: Vec<&str> = whole.split([other, ' ', '\u{a0}', '\u{202f}', '\'', '\u{2019}']).collect();
        if let [first, rest @ ..] = &groups[..]
            && !rest.is_empty()
        {
            let thousands =
                |group: &&str| group.len() == 3 && group.bytes().all(|byte| byte.is_ascii_digit());
            if !(1..=3).contains(&first.len()) || first.starts_with('0') || !rest.iter().all(thousands) {
                return None;
            }
        }
        let fraction = fraction.map(|digits| format!(".{digits}")).unwrap_or_default();
        format!("{sign}{}{fraction}", groups.concat()).parse().ok()
    }

    /// A cell's value: NaN for a gap, 1 for yes and 0 for no.
    fn value(self, cell: &str) -> Option<f64> {
        if is_gap(cell) {
            return Some(f64::NAN);
        }
        truth(cell).map(f64::from).or_else(|| self.parse(&without_unit(cell).0))
    }
}

impl Column {
    /// Whether most of the cells that aren't gaps are numbers, so that any other is a slip and not a class.
    pub(super) fn is_numeric(&self) -> bool {
        let (mut numbers, mut words) = (0, 0);
        for cell in self.cells().filter(|cell| !is_gap(cell)) {
            let number = DecimalMark::Point.value(cell).or_else(|| DecimalMark::Comma.parse(cell));
            // `>10` and `5 uM` are slips among numbers, whereas `maybe` beside `yes` and `no` is a third class.
            if number.is_none()
                && !cell.trim_start_matches(['<', '>', '=', '~', '-', '$', ' ']).starts_with(char::is_numeric)
            {
                words += 1;
            } else if !is_one_of(cell, &YES) && !is_one_of(cell, &NO) {
                numbers += 1;
            }
        }
        words == 0 || numbers > words
    }

    /// How many cells are numbers, and how many are neither numbers nor gaps.
    pub(crate) fn count_numbers(&self) -> (usize, usize) {
        self.cells().filter(|cell| !is_gap(cell)).fold((0, 0), |(numbers, others), cell| {
            if is_number(cell) { (numbers + 1, others) } else { (numbers, others + 1) }
        })
    }

    /// Whether every cell is a gap or says yes or no.
    pub(crate) fn is_boolean(&self) -> bool {
        self.cells().all(|cell| is_gap(cell) || truth(cell).is_some() || cell == "0" || cell == "1")
    }

    /// Whether the column is numeric and, slips aside, has only 0, 1 and gaps.
    pub(super) fn looks_binary(&self) -> bool {
        let value = |cell| DecimalMark::Point.value(cell).or_else(|| DecimalMark::Comma.parse(cell));
        let mut values = self.cells().filter_map(value).filter(|value| value.is_finite());
        self.is_numeric() && values.all(|value| value == 0.0 || value == 1.0)
    }

    /// The cells as finite numbers, with NaN for gaps. One decimal mark must fit them all.
    pub(crate) fn numbers(&self) -> Result<Vec<f64>> {
        let units = self.cells().enumerate().filter(|(_, cell)| !is_gap(cell));
        let mut units = units.map(|(row, cell)| (row, without_unit(cell).1));
        if let Some((first, unit)) = units.next()
            && let Some((row, _)) = units.find(|&(row, other)| other != unit && is_number(self.cell(row)))
            && is_number(self.cell(first))
        {
            return Err(self.fault(row, format!("has another unit than {:?} above it", self.cell(first))));
        }
        let read = |mark: DecimalMark| {
            self.cells()
                .enumerate()
                .map(|(row, cell)| mark.value(cell).ok_or(row))
                .collect::<Result<Vec<_>, _>>()
        };
        let first_comma = self.cells().position(|cell| cell.contains(','));
        let values = match (read(DecimalMark::Point), first_comma.map(|row| (row, read(DecimalMark::Comma))))
        {
            (Ok(_), Some((row, Ok(_)))) => {
                let cause =
                    "may have a decimal comma or a thousands comma: write the column with decimal points";
                return Err(self.fault(row, cause));
            }
            (Ok(values), _) | (_, Some((_, Ok(values)))) => values,
            (Err(row), None) => return Err(self.fault(row, "is not a number")),
            (Err(row), Some((_, Err(other)))) => {
                return Err(
                    self.fault(row.max(other), "is not a number written like the others in its column")
                );
            }
        };
        match values.iter().position(|&value| (value as f32).is_infinite()) {
            Some(row) => Err(self.fault(row, "is infinite, or too large for a 32-bit float")),
            None => Ok(values),
        }
    }
}
