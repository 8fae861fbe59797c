//! Dates and times as tables spell them.

use chrono::{NaiveDate, NaiveTime};

use super::Column;
use super::number::is_gap;
use crate::{ColumnKind, ReadOptions, Result};

/// Which comes first in a date such as `01/02/2024`.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum DayOrder {
    DayFirst,
    MonthFirst,
}

/// `chrono` reads a month's short name as well as its long one with `%B`. The two-digit year comes before the full
/// one, which would take `24` as a year of the first century.
const CLEAR_DATES: [&str; 14] = [
    "%Y-%m-%d",
    "%Y/%m/%d",
    "%Y.%m.%d",
    "%d.%m.%y",
    "%d.%m.%Y",
    "%d %B %y",
    "%d %B %Y",
    "%d-%B-%y",
    "%d-%B-%Y",
    "%d/%B/%Y",
    "%B %d, %Y",
    "%B %d %Y",
    "%A, %d %B %Y",
    "%A, %B %d, %Y",
];
const DAY_FIRST: [&str; 4] = ["%d/%m/%y", "%d/%m/%Y", "%d-%m-%y", "%d-%m-%Y"];
const MONTH_FIRST: [&str; 4] = ["%m/%d/%y", "%m/%d/%Y", "%m-%d-%y", "%m-%d-%Y"];
const TIMES: [&str; 4] = ["%I:%M:%S %p", "%I:%M %p", "%H:%M:%S%.f", "%H:%M"];
/// How many cells decide whether a column holds dates.
const SAMPLE_CELLS: usize = 200;

/// Seconds since 1970. A time without a zone is taken as UTC, so the machine's own has no say.
fn seconds(cell: &str, order: DayOrder) -> Option<f64> {
    let starts_with_year = cell.bytes().take_while(u8::is_ascii_digit).count() == 4;
    let month;
    let cell = if starts_with_year && cell.len() == 7 {
        month = format!("{cell}{}01", cell.get(4..5).filter(|&mark| mark != ".")?);
        &month
    } else {
        cell
    };
    let unclear = if order == DayOrder::DayFirst { DAY_FIRST } else { MONTH_FIRST };
    let formats =
        CLEAR_DATES.iter().chain(&unclear).filter(|format| format.starts_with("%Y") == starts_with_year);
    formats.into_iter().find_map(|format| {
        let (date, rest) = NaiveDate::parse_and_remainder(cell, format).ok()?;
        let (time, offset) = match rest {
            "" => (NaiveTime::MIN, 0),
            _ => time_of_day(rest.strip_prefix(['T', ' ', ','])?.trim_start())?,
        };
        let moment = date.and_time(time).and_utc();
        Some((moment.timestamp() - offset) as f64 + f64::from(moment.timestamp_subsec_nanos()) / 1e9)
    })
}

/// A time, and how many seconds its zone is ahead of UTC.
fn time_of_day(text: &str) -> Option<(NaiveTime, i64)> {
    TIMES.iter().find_map(|format| {
        let (time, zone) = NaiveTime::parse_and_remainder(text, format).ok()?;
        let offset = match zone.trim() {
            "" | "Z" | "UTC" | "GMT" => 0,
            zone if zone.len() == 3 => {
                format!("{zone}:00").parse::<chrono::FixedOffset>().ok()?.local_minus_utc()
            }
            zone => zone.parse::<chrono::FixedOffset>().ok()?.local_minus_utc(),
        };
        Some((time, i64::from(offset)))
    })
}

impl Column {
    /// Whether nine in ten of the first cells are dates, so that any other is a slip.
    pub(crate) fn holds_dates(&self) -> bool {
        let is_date =
            |cell| seconds(cell, DayOrder::DayFirst).or_else(|| seconds(cell, DayOrder::MonthFirst));
        let cells = self.cells().filter(|cell| !is_gap(cell)).take(SAMPLE_CELLS);
        let dates = cells.clone().filter_map(is_date).count();
        dates > 0 && 10 * dates >= 9 * cells.count()
    }

    /// The cells as times to order rows by: dates, or numbers.
    pub(crate) fn times(&self, options: &ReadOptions) -> Result<Vec<f64>> {
        let kind = options.kind_of(self.name());
        if kind.map_or_else(|| self.holds_dates(), ColumnKind::is_date) {
            return Ok(self.dates(kind.and_then(ColumnKind::day_order))?.0);
        }
        self.numbers().map_err(|fault| fault.advising("--time takes dates or numbers"))
    }

    /// The cells as seconds since 1970, with NaN for gaps. One order of day and month must fit them all; where both
    /// do, `preferred` settles it. Returns the order too, if the cells have one.
    pub(crate) fn dates(&self, preferred: Option<DayOrder>) -> Result<(Vec<f64>, Option<DayOrder>)> {
        let read = |order| {
            let value = |cell| if is_gap(cell) { Some(f64::NAN) } else { seconds(cell, order) };
            self.cells().enumerate().map(|(row, cell)| value(cell).ok_or(row)).collect::<Result<Vec<_>, _>>()
        };
        let has_order =
            |cell: &str| cell.bytes().take_while(u8::is_ascii_digit).count() <= 2 && !is_gap(cell);
        let day_first = read(DayOrder::DayFirst);
        let month_first =
            if self.cells().any(has_order) { read(DayOrder::MonthFirst) } else { day_first.clone() };
        match (day_first, month_first) {
            (Ok(days), Ok(months)) => {
                match (days.iter().zip(&months).position(|(a, b)| a.total_cmp(b).is_ne()), preferred) {
                    (None, _) | (_, Some(DayOrder::DayFirst)) => Ok((days, preferred)),
                    (_, Some(DayOrder::MonthFirst)) => Ok((months, preferred)),
                    (Some(row), None) => {
                        let flag = format!("--column '{}=date", self.name());
                        Err(self.fault(
                            row,
                            format!("may have the day or the month first: give {flag}-dmy' or {flag}-mdy'"),
                        ))
                    }
                }
            }
            (Ok(days), Err(_)) if preferred != Some(DayOrder::MonthFirst) => {
                Ok((days, Some(DayOrder::DayFirst)))
            }
            (Err(_), Ok(months)) if preferred != Some(DayOrder::DayFirst) => {
                Ok((months, Some(DayOrder::MonthFirst)))
            }
            (Ok(_), Err(row)) => Err(self.fault(row, "is not a date with the month first")),
            (Err(row), Ok(_)) => Err(self.fault(row, "is not a date with the day first")),
            (Err(row), Err(other)) => {
                Err(self.fault(row.max(other), "is not a date written like the others in its column"))
            }
        }
    }
}
