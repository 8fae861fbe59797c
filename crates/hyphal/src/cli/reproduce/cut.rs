//! What `--cut` takes from the cells of a table that would run for hours.

use crate::Result;
use crate::flags::{Document, Keys, Settings};
use serde::Deserialize;
use toml::Spanned;

use super::table::{Cell, require_known};

/// A cut as a table's file has it.
#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = "settings under [[cuts]]")]
pub struct Entry {
    #[serde(default)]
    rows: Vec<Spanned<String>>,
    #[serde(default)]
    columns: Vec<Spanned<String>>,
    data: Option<String>,
    #[serde(default)]
    pub settings: Keys,
}

pub struct Cut {
    /// None named stands for all, as with the columns.
    rows: Vec<String>,
    columns: Vec<String>,
    data: Option<String>,
    settings: Settings,
}

impl Cut {
    /// Checks the entry's names against those of the table's `cells`.
    pub fn new(entry: &Entry, settings: Settings, cells: &[Cell], document: &Document) -> Result<Self> {
        require_known(document, "row", &entry.rows, cells.iter().map(|cell| &cell.row))?;
        require_known(document, "column", &entry.columns, cells.iter().map(|cell| &cell.column))?;
        let [rows, columns] =
            [&entry.rows, &entry.columns].map(|names| names.iter().map(ToString::to_string).collect());
        Ok(Self { rows, columns, data: entry.data.clone(), settings })
    }

    fn covers(&self, cell: &Cell) -> bool {
        let is_among = |name, names: &[String]| names.is_empty() || names.contains(name);
        is_among(&cell.row, &self.rows) && is_among(&cell.column, &self.columns)
    }
}

/// Gives a cell the data and the settings of the cuts that cover it, a later one's before an earlier one's.
pub fn apply(cuts: &[Cut], cell: &mut Cell) {
    let cuts = Vec::from_iter(cuts.iter().filter(|cut| cut.covers(cell)));
    if let Some(data) = cuts.iter().rev().find_map(|cut| cut.data.as_ref()) {
        // The name to download is that of the column's own data.
        (cell.data, cell.download) = (data.clone(), None);
        cell.cut.push(data.clone());
    }
    let settings = Settings::from_iter(cuts.iter().flat_map(|cut| cut.settings.clone()));
    cell.cut.extend(settings.values().flatten().cloned());
    cell.settings.extend(settings);
}
