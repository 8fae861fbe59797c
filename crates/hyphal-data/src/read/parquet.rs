//! A Parquet file's plain columns, as the text that a CSV of them would hold.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;

use bytes::Bytes;
use chrono::DateTime;
use parquet::basic::{LogicalType, Repetition, TimeUnit};
use parquet::errors::ParquetError;
use parquet::file::reader::{FileReader, SerializedFileReader};
use parquet::record::Field;
use parquet::schema::types::Type;

use super::files::MOST_HELD_BYTES;
use crate::dataset::Remarks;
use crate::edges::MOST_ROWS;
use crate::error::{ensure, error, listed};
use crate::table::{Builder, Column, MOST_COLUMNS};
use crate::{Error, Result};

/// A few bytes can stand for any number of equal cells.
const MOST_CELLS: u128 = 2_000_000_000;

impl From<ParquetError> for Error {
    fn from(cause: ParquetError) -> Self {
        error!("it is cut off, damaged or not a Parquet file that can be read ({cause})")
    }
}

/// In messages, a row's line is its number, from 1.
pub(super) fn columns(bytes: Vec<u8>, place: &str, remarks: &mut Remarks) -> Result<Vec<Column>> {
    // The row reader asserts what a damaged file may break.
    catch_unwind(AssertUnwindSafe(|| read(bytes, place, remarks)))
        .unwrap_or_else(|_| Err(error!("it is a damaged Parquet file")))
}

fn read(bytes: Vec<u8>, place: &str, remarks: &mut Remarks) -> Result<Vec<Column>> {
    let reader = SerializedFileReader::new(Bytes::from(bytes))?;
    let (schema, groups) = (reader.metadata().file_metadata().schema(), reader.metadata().row_groups());
    let is_plain = |field: &Arc<Type>| {
        field.is_primitive() && field.get_basic_info().repetition() != Repetition::REPEATED
    };
    let (plain, nested): (Vec<_>, Vec<_>) = schema.get_fields().iter().cloned().partition(is_plain);
    if !nested.is_empty() {
        let names = listed(nested.iter().map(|field| field.name()));
        remarks.warn(error!("columns of lists or records are left out: {names}").in_file(place));
    }
    ensure!(
        (1..=MOST_COLUMNS).contains(&plain.len()),
        "it has {} plain columns, not 1 to {MOST_COLUMNS}",
        plain.len()
    );
    let rows: u128 = groups.iter().map(|group| u128::from(group.num_rows().unsigned_abs())).sum();
    let size: u128 = groups.iter().map(|group| u128::from(group.total_byte_size().unsigned_abs())).sum();
    ensure!(rows > 0, "the table has a header but no rows");
    ensure!(
        rows < MOST_ROWS as u128
            && rows * plain.len() as u128 <= MOST_CELLS
            && size <= MOST_HELD_BYTES.into(),
        "it claims {rows} rows of {} columns in {size} bytes, and the limits are {MOST_ROWS} rows, {MOST_CELLS} cells and {MOST_HELD_BYTES} bytes",
        plain.len()
    );

    let in_nanoseconds: Vec<_> = plain.iter().map(|field| is_in_nanoseconds(field)).collect();
    let mut columns = Builder::new(plain.iter().map(|field| field.name().trim()), place);
    let projection = Type::group_type_builder(schema.name()).with_fields(plain).build()?;
    for (row, line) in reader.get_row_iter(Some(projection))?.zip(1..) {
        let fields = row?.into_columns().into_iter().zip(&in_nanoseconds);
        columns.push(line, fields.map(|((_, field), &nanoseconds)| cell(field, nanoseconds)));
    }
    Ok(columns.finish().0)
}

/// pandas' times, which the row reader gives as plain numbers.
fn is_in_nanoseconds(field: &Type) -> bool {
    matches!(field.get_basic_info().logical_type_ref(), Some(LogicalType::Timestamp(time)) if time.unit == TimeUnit::NANOS)
}

fn cell(field: Field, in_nanoseconds: bool) -> String {
    let moment = |time: Option<DateTime<_>>| time.map_or("out of range".into(), |time| time.to_rfc3339());
    match field {
        Field::Null => String::new(),
        Field::Str(text) => text.trim().into(),
        Field::Bytes(bytes) => String::from_utf8_lossy(bytes.data()).trim().into(),
        Field::Float(value) => value.to_string(),
        Field::Double(value) => value.to_string(),
        Field::Date(days) => moment(DateTime::from_timestamp(i64::from(days) * 86_400, 0)),
        Field::TimestampMillis(time) => moment(DateTime::from_timestamp_millis(time)),
        Field::TimestampMicros(time) => moment(DateTime::from_timestamp_micros(time)),
        Field::Long(time) if in_nanoseconds => moment(Some(DateTime::from_timestamp_nanos(time))),
        other => other.to_string(),
    }
}
