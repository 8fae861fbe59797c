//! Tells what a column holds from its name and its cells.

use std::collections::HashSet;

use super::field::category;
use crate::ColumnKind;
use crate::dataset::Remarks;
use crate::table::{Column, is_blank, is_number, names};

/// Numbers under these names are codes, with no size or order.
const CODE_NAMES: [&str; 6] = ["zip", "zipcode", "postcode", "postal", "code", "phone"];
/// With no more values than this, even whole sentences are categories.
const FEW_VALUES: usize = 30;
/// Fewer rows may count up, or all differ, by chance.
const FEWEST_ROWS_OF_IDS: usize = 20;

pub(crate) enum Recognised {
    Kind(ColumnKind),
    /// It is no use as a feature, for this reason, and would be of this kind if it were asked for.
    Useless(&'static str, ColumnKind),
}

pub(crate) fn recognise(column: &Column, remarks: &mut Remarks) -> Recognised {
    let filled = || column.cells().filter(|cell| !is_blank(cell));
    let (count, Some(first)) = (filled().count(), filled().next()) else {
        return Recognised::Useless("it is empty", ColumnKind::Category);
    };
    let (kind, identifies) = kind_of(column, count, remarks);
    if count == column.len() && count > 1 && filled().all(|cell| cell == first) {
        Recognised::Useless("it is the same in every row", kind)
    } else if identifies {
        Recognised::Useless("it looks like an id", kind)
    } else {
        Recognised::Kind(kind)
    }
}

/// The kind of a column with `count` filled cells, and whether they only tell the rows apart.
fn kind_of(column: &Column, count: usize, remarks: &mut Remarks) -> (ColumnKind, bool) {
    let filled = || column.cells().filter(|cell| !is_blank(cell));
    let distinct = || filled().map(category).collect::<HashSet<_>>().len();
    let named_as_id = names::is_id_name(column.name());
    if column.is_boolean() {
        return (ColumnKind::Boolean, false);
    }
    if named_as_id {
        return (ColumnKind::Category, 2 * distinct() > count);
    }
    let (numbers, others) = column.count_numbers();
    // One stray word in a short column is a slip too, but `1`, `2` and `3+` are categories.
    let has_only_slips = 10 * others <= numbers || (others == 1 && numbers > 1);
    if has_only_slips && numbers > 0 {
        let padded = |cell: &str| {
            cell.len() > 2 && cell.starts_with('0') && cell.bytes().all(|byte| byte.is_ascii_digit())
        };
        let whole = || filled().all(|cell| category(cell).bytes().all(|byte| byte.is_ascii_digit()));
        let named_as_code =
            names::words(column.name()).iter().any(|word| CODE_NAMES.contains(&word.as_str()));
        if filled().any(padded) || (named_as_code && whole()) {
            return (ColumnKind::Category, count >= FEWEST_ROWS_OF_IDS && 10 * distinct() > 9 * count);
        }
        return (ColumnKind::Number, count >= FEWEST_ROWS_OF_IDS && numbers_rows(filled()));
    }
    if column.holds_dates() {
        return (ColumnKind::Date, false);
    }
    let distinct = distinct();
    if let Some(row) = column.cells().position(|cell| !is_blank(cell) && !is_number(cell))
        && numbers > others
        && distinct > FEW_VALUES
    {
        remarks.warn(
            column
                .fault(row, format!("is not a number, and {others} such cells make the column one of words")),
        );
    }
    let share = |has: fn(&str) -> bool| filled().filter(|cell| has(cell)).count() as f64 / count as f64;
    let phrases = share(|cell| cell.contains(|letter: char| letter.is_whitespace() || letter >= '\u{3040}'));
    let long_or_listed =
        share(|cell| cell.contains(['|', ';', ',']) || cell.split_whitespace().nth(3).is_some());
    let repeats = 2 * distinct <= count;
    match () {
        () if long_or_listed >= 0.3 && (distinct > FEW_VALUES || !repeats) => (ColumnKind::Text, false),
        () if repeats => (ColumnKind::Category, false),
        () if phrases >= 0.3 && distinct > FEW_VALUES => (ColumnKind::Text, false),
        () => (ColumnKind::Category, count > 2 && 10 * distinct > 9 * count),
    }
}

/// Whether the cells are whole numbers that count up row by row, or are long and all different, as serial numbers are.
fn numbers_rows<'a>(cells: impl Iterator<Item = &'a str>) -> bool {
    let Some(mut values) = cells.map(|cell| category(cell).parse::<u64>().ok()).collect::<Option<Vec<_>>>()
    else {
        return false;
    };
    if values.windows(2).all(|pair| pair[0].checked_add(1) == Some(pair[1])) {
        return true;
    }
    values.sort_unstable();
    // Milliseconds since 1970 have 13 digits, and are a feature.
    values[0] >= 10_u64.pow(13) && values.windows(2).all(|pair| pair[0] != pair[1])
}
