//! Which of a table's columns are features, and as what.

use super::recognise::{Recognised, recognise};
use super::{Encoder, Field, Origin};
use crate::dataset::Remarks;
use crate::error::{error, listed, quoted};
use crate::table::{Column, names};
use crate::{ColumnKind, ReadOptions, Result};

/// With more columns than this, the notes count each kind instead of listing each column.
const MOST_NOTED: usize = 40;

/// A table's columns that have no other role.
pub(crate) struct Choice<'a> {
    pub(crate) columns: &'a [Column],
    pub(crate) origin: Origin,
    /// Whether the user named them, so that none is left out.
    pub(crate) named: bool,
}

/// The features among the columns, with a note of each decision.
pub(crate) fn fields_of(choice: Choice, options: &ReadOptions, remarks: &mut Remarks) -> Result<Vec<Field>> {
    let Choice { columns, origin, named } = choice;
    let (flag, whose) = match origin {
        Origin::Edges => ("--edge-features", "edge"),
        Origin::Graphs => ("--features", "graph"),
        _ => ("--features", "node"),
    };
    let mut fields = Vec::new();
    for (at, column) in columns.iter().enumerate() {
        let kind =
            match options.kind_of(column.name()).map_or_else(|| recognise(column, remarks), Recognised::Kind)
            {
                Recognised::Kind(ColumnKind::Text)
                    if origin == Origin::Edges && !named && options.kind_of(column.name()).is_none() =>
                {
                    Err("it is free text")
                }
                Recognised::Useless(reason, _) if !named => Err(reason),
                Recognised::Kind(kind) | Recognised::Useless(_, kind) => Ok(kind),
            };
        match kind {
            Ok(_) if columns[..at].iter().any(|other| other.name() == column.name()) => {
                return Err(column.blame("is there twice: rename one"));
            }
            Ok(kind) => fields.push(Field::read(column, kind, origin)?),
            Err(reason) => remarks.note(format!(
                "{whose} column {} is left out: {reason} ({flag} or --column would keep it)",
                quoted(column.name())
            )),
        }
    }
    let (numbers, others): (Vec<_>, Vec<_>) = fields.iter().partition(|field| {
        fields.len() > MOST_NOTED && matches!(field.kind, Some(ColumnKind::Number | ColumnKind::Boolean))
    });
    for field in others {
        remarks.note(format!("{whose} column {} is {}", quoted(&field.name), field.describe()));
    }
    if !numbers.is_empty() {
        let names = listed(numbers.iter().map(|field| &field.name));
        remarks.note(format!("{} {whose} columns are numbers, or yes or no: {names}", numbers.len()));
    }
    // So that the order of the columns has no say in a model.
    fields.sort_by_cached_key(|field| names::plain(&field.name));
    Ok(fields)
}

impl Encoder {
    /// Reads this encoder's column from among those of a new table, which has `rows` rows and is at `place`.
    pub(crate) fn read(
        &self,
        columns: &[Column],
        rows: usize,
        place: &str,
        options: &ReadOptions,
    ) -> Result<Field> {
        let saved = self
            .kind
            .ok_or_else(|| error!("the saved encoding of {} is not a column's", quoted(&self.name)))?;
        let kind = match options.kind_of(&self.name) {
            Some(kind) if kind == saved || (kind.is_date() && saved.is_date()) => kind,
            Some(kind) => {
                return Err(error!(
                    "--column: {} was a {saved} in training, not a {kind}",
                    quoted(&self.name)
                ));
            }
            None => saved,
        };
        if options.ignores(&self.name) {
            return Field::read(&Column::empty(&self.name, rows), kind, self.origin);
        }
        let names: Vec<_> = columns.iter().map(Column::name).collect();
        match names::find(&names, "the model's column", &self.name).map_err(|fault| fault.in_file(place))? {
            Some(at) => Field::read(&columns[at], kind, self.origin),
            None => Err(error!(
                "column {} is missing, and the model was trained with it (--ignore '{}' predicts as if its cells were empty)",
                quoted(&self.name),
                self.name
            )
            .in_file(place)),
        }
    }
}
