//! Finds a table's separator and header from its first rows.

use std::ops::Range;

use super::rows::{Row, Rows};

/// Tells whether a row names the columns that the caller is looking for.
pub(crate) type Hint<'a> = &'a dyn Fn(&[String]) -> bool;

/// In order of precedence: commas also turn up inside numbers and names, and spaces anywhere.
const SEPARATORS: [u8; 5] = [b'\t', b';', b'|', b',', b' '];
const SAMPLE_ROWS: usize = 100;

pub(super) struct Shape {
    pub(super) separator: u8,
    /// How many rows, blank ones aside, stand above the header.
    pub(super) title_rows: usize,
}

/// The first rows as one separator would split them.
struct Trial {
    separator: u8,
    rows: Vec<Row>,
    /// The commonest width, and how many rows have it.
    width: usize,
    agreeing: usize,
}

impl Trial {
    fn new(sample: &[u8], separator: u8) -> Self {
        let mut reader = Rows::of_sample(sample, separator);
        // An error here may only be the sample's end; a real one is met again when the file is read.
        let rows: Vec<Row> = std::iter::from_fn(|| reader.next().ok()?.cloned()).take(SAMPLE_ROWS).collect();
        let tally =
            |row: &Row| (rows.iter().filter(|other| other.width() == row.width()).count(), row.width());
        let (agreeing, width) = rows.iter().map(tally).max().unwrap_or_default();
        Self { separator, rows, width, agreeing }
    }

    fn splits_most_rows(&self) -> bool {
        2 * self.rows.iter().filter(|row| row.width() > 1).count() > self.rows.len()
    }

    /// The first row that names a wanted column and spans most of the table.
    fn hinted_header(&self, hint: Hint) -> Option<usize> {
        let wanted = |row: &Row| hint(&row.texts());
        let as_wide = self.rows.iter().position(|row| 2 * row.filled_width() > self.width && wanted(row));
        as_wide.or_else(|| self.rows.iter().position(wanted))
    }

    /// The first row with most of its cells filled, as a title has not. An index column may have no name.
    fn first_full_row(&self) -> usize {
        let filled = |row: &Row| row.cells().filter(|cell| !cell.is_empty()).count();
        let usual = self.rows.iter().map(filled).max().unwrap_or_default();
        let unnamed_index = |row: &Row| row.cell(0).is_empty() && filled(row) + 1 >= usual;
        self.rows.iter().position(|row| 2 * filled(row) > usual || unnamed_index(row)).unwrap_or_default()
    }
}

impl Shape {
    pub(super) fn of(sample: &[u8], hint: Hint) -> Self {
        let trials = SEPARATORS.map(|separator| Trial::new(sample, separator));
        let (marks, space) = trials.split_at(SEPARATORS.len() - 1);
        let splits_header =
            |trial: &&Trial| trial.hinted_header(hint).is_some_and(|at| trial.rows[at].width() > 1);
        let best = |by_header: bool, trials| {
            let fit =
                <[Trial]>::iter(trials).filter(|trial| if by_header { splits_header(trial) } else { true });
            fit.filter(|trial| trial.splits_most_rows()).rev().max_by_key(|trial| trial.agreeing)
        };
        let one_column = &marks[marks.len() - 1];
        let trial = best(true, marks)
            .or_else(|| marks.iter().find(splits_header))
            .or_else(|| one_column.hinted_header(hint).map(|_| one_column))
            .or_else(|| best(false, marks))
            .or_else(|| best(false, space))
            .unwrap_or(one_column);
        let title_rows = trial.hinted_header(hint).unwrap_or_else(|| trial.first_full_row());
        Self { separator: trial.separator, title_rows }
    }
}

/// Blanks the comments at the start of a file, which keeps its line numbers, and returns them. The last one stays,
/// without its mark, if it is the header.
pub(super) fn take_comments(sample: &mut [u8], hint: Hint) -> Vec<String> {
    let mut at = if sample.starts_with("\u{feff}".as_bytes()) { 3 } else { 0 };
    let mut spans = Vec::new();
    for line in sample[at..].split(|byte| matches!(byte, b'\r' | b'\n')) {
        if is_comment(line) && at + line.len() < sample.len() {
            spans.push(at..at + line.len());
        } else if !line.trim_ascii().is_empty() {
            break;
        }
        at += line.len() + 1;
    }
    let text = |span: &Range<usize>| String::from_utf8_lossy(&sample[span.clone()]).into_owned();
    let comments: Vec<String> = spans.iter().map(text).collect();
    let names_the_columns = |header: &str, separator: u8| {
        let first = |text| Some(Rows::of_sample(text, separator).next().ok()??.texts());
        let (names, below) = (first(&header.as_bytes()[1..])?, first(sample.get(at..)?)?);
        Some(names.len() == below.len() && names.len() > 1 && hint(&names) && !hint(&below))
    };
    if let (Some(last), Some(span)) = (comments.last(), spans.last_mut())
        && SEPARATORS.iter().any(|&separator| names_the_columns(last, separator) == Some(true))
    {
        span.end = span.start + 1;
    }
    spans.into_iter().for_each(|span| sample[span].fill(b' '));
    comments
}

/// `#rust` may be an id and `%change` a column, so the mark must stand apart.
pub(super) fn is_comment(line: &[u8]) -> bool {
    matches!(line, [b'#' | b'%'] | [b'#' | b'%', b' ' | b'#' | b'%' | b'-' | b'=', ..])
}
