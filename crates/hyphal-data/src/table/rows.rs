//! Delimited text as rows of cells, with exact line numbers and without its blank rows.
//!
//! This drives `csv-core` itself because the `csv` reader's line numbers drift after blank lines and CRLF, and it
//! puts no bound on a row.

use std::borrow::Cow;
use std::io::{BufRead, BufReader, Cursor, Read};

use csv_core::{ReadRecordResult, Reader, ReaderBuilder};

use super::shape::{Hint, Shape};
use crate::Result;
use crate::error::{ensure, error};

const SAMPLE_BYTES: u64 = 1 << 18;
const LONGEST_ROW: usize = 1 << 24;

/// A row that has something in it.
#[derive(Clone, Default)]
pub(crate) struct Row {
    line: u64,
    /// Both buffers are longer than what they hold: `width` cells.
    bytes: Vec<u8>,
    ends: Vec<usize>,
    width: usize,
}

impl Row {
    /// The line on which the row starts.
    pub(crate) fn line(&self) -> u64 {
        self.line
    }

    pub(super) fn width(&self) -> usize {
        self.width
    }

    /// The width without any empty cells at the end.
    pub(crate) fn filled_width(&self) -> usize {
        (0..self.width).rfind(|&column| !self.raw(column).trim_ascii().is_empty()).map_or(0, |last| last + 1)
    }

    fn raw(&self, column: usize) -> &[u8] {
        if column >= self.width {
            return &[];
        }
        &self.bytes[column.checked_sub(1).map_or(0, |before| self.ends[before])..self.ends[column]]
    }

    /// A cell without the space around it; empty beyond the row's end.
    pub(super) fn cell(&self, column: usize) -> Cow<'_, str> {
        fn trim(text: &str) -> &str {
            // A quote after `, ` is text to the parser.
            let text = text.trim();
            text.strip_prefix('"').and_then(|inner| inner.strip_suffix('"')).unwrap_or(text)
        }
        match str::from_utf8(self.raw(column)) {
            Ok(text) => trim(text).into(),
            Err(_) => trim(&String::from_utf8_lossy(self.raw(column))).to_owned().into(),
        }
    }

    pub(crate) fn cells(&self) -> impl Iterator<Item = Cow<'_, str>> {
        (0..self.width).map(|column| self.cell(column))
    }

    pub(super) fn texts(&self) -> Vec<String> {
        self.cells().map(String::from).collect()
    }

    /// Drops the empty cells that a run of spaces makes.
    fn close_up(&mut self) {
        let (mut kept, mut start) = (0, 0);
        for column in 0..self.width {
            let end = self.ends[column];
            self.ends[kept] = end;
            kept += usize::from(end > start);
            start = end;
        }
        self.width = kept;
    }
}

pub(crate) struct Rows<'a> {
    input: Box<dyn BufRead + 'a>,
    parser: Reader,
    separator: u8,
    /// The byte that lines are counted by, and how many have begun.
    line_end: u8,
    line: u64,
    /// The last line that the latest row has anything on.
    last_line: u64,
    row: Row,
}

impl<'a> Rows<'a> {
    /// Finds the separator from the start of `input`.
    pub(crate) fn sniff(input: &'a mut dyn Read, hint: Hint) -> Result<Self> {
        let sample = sample(input)?;
        let separator = Shape::of(&sample, hint).separator;
        Ok(Self::resume(sample, input, separator))
    }

    /// Reads `sample`, and then the rest of the input that it was taken from.
    pub(super) fn resume(sample: Vec<u8>, rest: &'a mut dyn Read, separator: u8) -> Self {
        let line_end = line_end(&sample);
        let input = BufReader::with_capacity(1 << 16, Cursor::new(sample).chain(rest));
        Self::new(Box::new(input), separator, line_end)
    }

    pub(super) fn of_sample(sample: &'a [u8], separator: u8) -> Self {
        Self::new(Box::new(sample), separator, line_end(sample))
    }

    fn new(input: Box<dyn BufRead + 'a>, separator: u8, line_end: u8) -> Self {
        let parser = ReaderBuilder::new().delimiter(separator).build();
        Self { input, parser, separator, line_end, line: 1, last_line: 0, row: Row::default() }
    }

    pub(crate) fn next(&mut self) -> Result<Option<&Row>> {
        while self.read_record()? {
            if self.separator == b' ' {
                self.row.close_up();
            }
            if self.row.filled_width() > 0 {
                return Ok(Some(&self.row));
            }
        }
        Ok(None)
    }

    /// The first and last lines of the latest row.
    pub(super) fn lines(&self) -> (u64, u64) {
        (self.row.line, self.last_line)
    }

    fn read_record(&mut self) -> Result<bool> {
        let (row, mut length) = (&mut self.row, 0);
        (row.line, row.width) = (0, 0);
        loop {
            let input = self.input.fill_buf()?;
            let at_end = input.is_empty();
            let (result, read, written, ended) =
                self.parser.read_record(input, &mut row.bytes[length..], &mut row.ends[row.width..]);
            let (bytes, is_text) = (&input[..read], |byte: &u8| !matches!(byte, b'\r' | b'\n'));
            let lines = |bytes: &[u8]| bytes.iter().filter(|&&byte| byte == self.line_end).count() as u64;
            if let (0, Some(first)) = (row.line, bytes.iter().position(is_text)) {
                row.line = self.line + lines(&bytes[..first]);
            }
            self.line += lines(bytes);
            if let Some(last) = bytes.iter().rposition(is_text) {
                self.last_line = self.line - lines(&bytes[last..]);
            }
            self.input.consume(read);
            (length, row.width) = (length + written, row.width + ended);
            if length + row.width > LONGEST_ROW {
                return Err(
                    error!("the row is longer than the limit of {LONGEST_ROW} bytes").on_line(row.line)
                );
            }
            match result {
                ReadRecordResult::InputEmpty => {}
                ReadRecordResult::OutputFull => row.bytes.resize(2 * length + 64, 0),
                ReadRecordResult::OutputEndsFull => row.ends.resize(2 * row.width + 8, 0),
                ReadRecordResult::Record if at_end && row.bytes[..length].ends_with(&[self.line_end]) => {
                    return Err(error!("a quote opens here and is never closed").on_line(row.line));
                }
                ReadRecordResult::Record => return Ok(true),
                ReadRecordResult::End => return Ok(false),
            }
        }
    }
}

/// The start of a file, which decides its separator and header.
pub(super) fn sample(input: &mut dyn Read) -> Result<Vec<u8>> {
    let mut sample = Vec::new();
    input.take(SAMPLE_BYTES).read_to_end(&mut sample)?;
    ensure!(!sample.contains(&0), "not UTF-8 text: it is binary or UTF-16, so save it as UTF-8");
    Ok(sample)
}

fn line_end(sample: &[u8]) -> u8 {
    if sample.contains(&b'\r') && !sample.contains(&b'\n') { b'\r' } else { b'\n' }
}
