//! Which of a table's columns to predict, and whether they are classes, labels or numbers.

use std::collections::{BTreeMap, BTreeSet, HashSet};

use super::number::{is_blank, truth};
use super::{Column, folded, plain};
use crate::dataset::Remarks;
use crate::error::{ensure, error, listed, quoted};
use crate::targets::is_whole;
use crate::{Level, Result, TargetKind, Targets, UNLABELLED};

const USUAL_TARGETS: [&str; 6] = ["y", "target", "targets", "label", "labels", "class"];
/// Columns that identify or annotate a row.
const NEVER_TARGETS: [&str; 14] = [
    "", "id", "index", "idx", "name", "no", "num", "unnamed0", "comment", "comments", "note", "notes",
    "remark", "remarks",
];
/// A column of whole numbers with no more distinct values than this, each seen a few times, holds classes.
const MOST_NUMBERED_CLASSES: usize = 10;
const FEWEST_ROWS_A_CLASS: usize = 3;
/// There may be this many if they count up from 0 or 1, and any number if the column is named like classes.
const MOST_COUNTED_CLASSES: usize = 20;
const CLASS_NAMES: [&str; 8] =
    ["class", "label", "category", "community", "cluster", "group", "type", "topic"];

/// Chooses among `columns` when the user named no target. None is chosen if none could be one.
pub(crate) fn guess_targets(columns: &[Column]) -> Result<Vec<&Column>> {
    let usual: Vec<_> = columns.iter().filter(|column| has_target_name(column)).collect();
    if usual.len() == 1 {
        return Ok(usual);
    }
    let candidates: Vec<_> = columns.iter().filter(|column| !is_bystander(column)).collect();
    ensure!(
        candidates.len() <= 1 || candidates.iter().all(|column| column.looks_binary()),
        "it is not clear what to predict: give --target one or more of {}",
        listed(candidates.iter().map(|column| column.name()))
    );
    Ok(candidates)
}

fn has_target_name(column: &Column) -> bool {
    USUAL_TARGETS.contains(&&*plain(column.name()))
}

/// Whether a column of a node or edge table is a target by its name. Gephi's `Label` is only a caption.
pub(crate) fn is_usual_target(column: &Column) -> bool {
    has_target_name(column) && !is_bystander(column)
}

fn is_bystander(column: &Column) -> bool {
    let name = column.name().to_lowercase();
    let named_so = NEVER_TARGETS.contains(&&*plain(&name))
        || ["_id", " id", "-id"].iter().any(|end| name.ends_with(end));
    named_so || column.cells().all(is_blank) || (!column.is_numeric() && seldom_repeats(column))
}

/// Whether most cells differ from all the others, as names do and classes don't.
fn seldom_repeats(column: &Column) -> bool {
    let filled = || column.cells().filter(|cell| !is_blank(cell));
    10 * filled().collect::<HashSet<_>>().len() > 9 * filled().count()
}

fn are_class_numbers(name: &str, values: &[f64]) -> bool {
    let known = || values.iter().filter(|value| !value.is_nan());
    let classes: BTreeSet<_> = known().map(|&value| value as i64).collect();
    let count_up = classes.iter().zip(0..).all(|(&class, at)| class == at)
        || classes.iter().zip(1..).all(|(&class, at)| class == at);
    let most = match plain(name).trim_end_matches("id") {
        name if CLASS_NAMES.iter().any(|end| name.ends_with(end)) && (count_up || name != "label") => {
            usize::MAX
        }
        _ if count_up => MOST_COUNTED_CLASSES,
        _ => MOST_NUMBERED_CLASSES,
    };
    known().all(|&value| is_whole(value))
        && classes.len() <= most
        && known().count() >= FEWEST_ROWS_A_CLASS * classes.len()
}

/// Whether this is one column of yes and no, which outside of molecules is taken as two classes.
pub(crate) fn is_one_label(columns: &[&Column]) -> bool {
    matches!(columns, [column] if column.looks_binary() && column.numbers().is_ok())
}

/// The columns as targets of the given kind, or else of the kind that their values suggest.
pub(crate) fn targets_of(
    columns: &[&Column],
    level: Level,
    kind: Option<TargetKind>,
    remarks: &mut Remarks,
) -> Result<Targets> {
    let names: Vec<String> = columns.iter().map(|column| column.name().into()).collect();
    let targets = match (columns, kind) {
        ([column], Some(TargetKind::Classes)) => classes(column, level),
        ([column], None) if !column.is_numeric() => {
            let name = quoted(column.name());
            ensure!(
                column.cells().filter(|cell| !is_blank(cell)).count() < 20 || !seldom_repeats(column),
                "column {name} holds text that seldom repeats, not classes"
            );
            classes(column, level)
        }
        (_, Some(TargetKind::Classes)) => {
            Err(error!("classes come from one --target column, not {}", columns.len()))
        }
        _ => numeric(columns, names.clone(), level, kind),
    }?;
    let reading = match targets.kind() {
        TargetKind::Classes => format!("{} classes", targets.names().len()),
        TargetKind::Labels => "yes-or-no labels".into(),
        TargetKind::Numbers => "numbers".into(),
    };
    remarks.note(format!(
        "the target is {}, as {reading} (--target and --target-kind change this)",
        listed(&names)
    ));
    let strata = targets.strata()?;
    let unlabelled = strata.iter().filter(|&&stratum| stratum == UNLABELLED).count();
    ensure!(unlabelled < strata.len(), "no row has a value for {}", listed(&names));
    if targets.kind() == TargetKind::Classes {
        warn_of_lone_class(columns[0], &strata, targets.names().len(), remarks);
    }
    if unlabelled > 0 {
        remarks.note(format!("{unlabelled} rows have no target, and count as unlabelled"));
    }
    Ok(targets)
}

/// A class with one row can't be both learnt and tested, and is most often another class misspelt.
fn warn_of_lone_class(column: &Column, classes: &[u32], count: usize, remarks: &mut Remarks) {
    let mut sizes = vec![0; count];
    classes.iter().filter(|&&class| class != UNLABELLED).for_each(|&class| sizes[class as usize] += 1);
    if let Some(row) = classes.iter().position(|&class| sizes.get(class as usize) == Some(&1)) {
        let lone = sizes.iter().filter(|&&size| size == 1).count();
        let cause = format!("is the only row of its class: is it misspelt? (classes of one row: {lone})");
        remarks.warn(column.fault(row, cause));
    }
}

fn numeric(
    columns: &[&Column],
    names: Vec<String>,
    level: Level,
    kind: Option<TargetKind>,
) -> Result<Targets> {
    let values = columns.iter().map(|column| column.numbers()).collect::<Result<Vec<_>>>()?;
    let by_row =
        (0..columns[0].len()).flat_map(|row| values.iter().map(move |column| column[row] as f32)).collect();
    let not_binary = columns.iter().zip(&values).find_map(|(column, values)| {
        values
            .iter()
            .position(|&value| !value.is_nan() && value != 0.0 && value != 1.0)
            .map(|row| column.fault(row, "is not 0 or 1"))
    });
    match (kind, not_binary) {
        (None | Some(TargetKind::Labels), None) => Targets::labels(level, by_row, names),
        (Some(TargetKind::Labels), Some(fault)) => Err(fault),
        (None, _) if values.len() == 1 && are_class_numbers(&names[0], &values[0]) => {
            classes(columns[0], level)
        }
        _ => Targets::numbers(level, by_row, names),
    }
}

/// A class for each whole number, or for each word whatever its letter case.
fn classes(column: &Column, level: Level) -> Result<Targets> {
    if let Ok(values) = column.numbers()
        && values.iter().all(|&value| value.is_nan() || is_whole(value))
    {
        let spelt = |answer| column.cells().find(|cell| truth(cell) == Some(answer)).map(String::from);
        if let (Some(no), Some(yes), true) = (spelt(false), spelt(true), column.looks_binary()) {
            let class = |value: &f64| if value.is_nan() { UNLABELLED } else { *value as u32 };
            return Targets::classes(level, values.iter().map(class).collect(), vec![no, yes]);
        }
        let labels: Vec<_> = values.iter().map(|&value| is_whole(value).then_some(value as i64)).collect();
        return Targets::distinct_classes(level, &labels);
    }
    if let Some(row) = column.cells().position(|cell| cell.contains(char::REPLACEMENT_CHARACTER)) {
        return Err(column.fault(row, "is not UTF-8 text: save the file as UTF-8"));
    }
    // Classes are numbered by their lower case, so that a row's spelling has no say, and named as first spelt.
    let mut spellings = BTreeMap::new();
    for cell in column.cells().filter(|cell| !is_blank(cell)) {
        spellings.entry(folded(cell)).or_insert_with(|| cell.to_owned());
    }
    let (keys, names): (Vec<_>, Vec<_>) = spellings.into_iter().unzip();
    let class = |cell: &str| keys.binary_search(&folded(cell)).map_or(UNLABELLED, |at| at as u32);
    Targets::classes(level, column.cells().map(class).collect(), names)
}
