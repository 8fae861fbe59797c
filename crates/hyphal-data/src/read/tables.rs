//! A file that is a table.

use super::files::{Files, strip_suffix};
use super::smiles;
use crate::dataset::Remarks;
use crate::table::Table;
use crate::{Dataset, ReadOptions, Result};

const EXTENSIONS: [&str; 6] = [".csv", ".tsv", ".tab", ".txt", ".smi", ".smiles"];

pub(super) fn key(name: &str) -> Option<&str> {
    stem(name).filter(|stem| !stem.eq_ignore_ascii_case("readme")).map(|_| name)
}

fn stem(name: &str) -> Option<&str> {
    EXTENSIONS.iter().find_map(|extension| strip_suffix(name, extension))
}

pub(super) fn read(files: &Files, name: &str, options: &ReadOptions) -> Result<Dataset> {
    files.read(name, |contents| {
        let mut remarks = Remarks::default();
        let hint = |row: &[String]| smiles::is_header(row, options);
        let table = Table::open(contents.bytes, &files.place(name), &hint, &mut remarks)?;
        smiles::read(table, stem(name).unwrap_or(name), options, remarks)
    })
}
