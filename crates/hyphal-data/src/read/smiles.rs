//! A table with a column of SMILES: a molecule for each row.

use super::files::{Files, strip_suffix};
use crate::dataset::Remarks;
use crate::error::{ensure, error, listed, quoted};
use crate::molecule::{self, Molecules};
use crate::table::{Column, Table, guess_targets, plain, split_by, targets_of};
use crate::{Dataset, Error, Level, ReadOptions, Result, Targets};

const EXTENSIONS: [&str; 6] = [".csv", ".tsv", ".tab", ".txt", ".smi", ".smiles"];
/// In order of precedence, and before any other name that has `smiles` in it.
const USUAL_SMILES: [&str; 6] = ["smiles", "canonicalsmiles", "smile", "smi", "mol", "structure"];
/// Each of this many skipped rows gets a warning of its own, and the rest share one.
const MOST_WARNINGS: usize = 20;

pub(super) fn key(name: &str) -> Option<&str> {
    stem(name).filter(|stem| !stem.eq_ignore_ascii_case("readme")).map(|_| name)
}

fn stem(name: &str) -> Option<&str> {
    EXTENSIONS.iter().find_map(|extension| strip_suffix(name, extension))
}

/// What each column is for.
struct Roles {
    smiles: usize,
    split: Option<usize>,
    /// The columns that `--target` names, or else all that are left to choose from.
    targets: Vec<usize>,
}

impl Roles {
    fn assign(table: &mut Table, options: &ReadOptions) -> Result<Self> {
        let usual = usual_smiles_columns(table);
        let named = options.smiles.as_ref().is_some_and(|name| !table.called(name).is_empty());
        // A list such as a .smi file starts with a molecule. Single letters, such as `C`, may well be a header.
        let headless =
            !named && usual.is_empty() && table.names()[0].len() > 1 && molecule::is_valid(&table.names()[0]);
        if headless {
            table.without_header();
        }

        let mut taken = Vec::new();
        let mut claim = |flag: &str, name: &String| {
            let column = table.column(flag, name)?;
            ensure!(!taken.contains(&column), "{flag} {}: the column is named twice", quoted(name));
            taken.push(column);
            Ok(column)
        };
        let smiles = options.smiles.as_ref().map(|name| claim("--smiles", name)).transpose()?;
        let split = options.split_column.as_ref().map(|name| claim("--split-column", name)).transpose()?;
        let targets: Vec<_> =
            options.targets.iter().map(|name| claim("--target", name)).collect::<Result<_>>()?;
        options.ignored.iter().try_for_each(|name| claim("--ignore", name).map(drop))?;

        let free = |columns: Vec<usize>| Vec::from_iter(columns.into_iter().filter(|at| !taken.contains(at)));
        let names = |columns: &[usize]| listed(columns.iter().map(|&at| &table.names()[at]));
        let all = free((0..table.names().len()).collect());
        let smiles = match (smiles, &free(if headless { vec![0] } else { usual })[..]) {
            (Some(column), _) | (None, &[column]) => column,
            (None, []) => {
                return Err(error!(
                    "no column is named like SMILES: give --smiles one of {}, or add a header if those are data",
                    names(&all)
                ));
            }
            (None, several) => {
                return Err(error!("several columns hold SMILES: give --smiles one of {}", names(several)));
            }
        };
        let split = split.or(free(table.called("split")).first().copied());
        let left = all.into_iter().filter(|&column| column != smiles && Some(column) != split);
        Ok(Self { smiles, split, targets: if targets.is_empty() { left.collect() } else { targets } })
    }
}

fn usual_smiles_columns(table: &Table) -> Vec<usize> {
    let names: Vec<String> = table.names().iter().map(|name| plain(name)).collect();
    let matching =
        |wanted: &dyn Fn(&str) -> bool| Vec::from_iter((0..names.len()).filter(|&at| wanted(&names[at])));
    let (sure, unsure) = USUAL_SMILES.split_at(2);
    let exactly = |usual: &&str| matching(&|name| name == *usual);
    let choices = sure.iter().map(exactly).chain([matching(&|name| name.contains("smiles"))]);
    choices.chain(unsure.iter().map(exactly)).find(|columns| !columns.is_empty()).unwrap_or_default()
}

pub(super) fn read(files: &Files, name: &str, options: &ReadOptions) -> Result<Dataset> {
    files.read(name, |contents| {
        let (place, mut remarks) = (files.place(name), Remarks::default());
        let is_smiles_header = |cell: &str| match &options.smiles {
            Some(name) => plain(cell) == plain(name),
            None => USUAL_SMILES.contains(&plain(cell).as_str()),
        };
        let mut table = Table::open(contents.bytes, &is_smiles_header, &mut remarks)?;
        let roles = Roles::assign(&mut table, options)?;
        let wanted = [&[roles.smiles], roles.split.as_slice(), &roles.targets].concat();
        let mut columns = table.read(&wanted, &place, &mut remarks)?;

        let smiles = columns.remove(0);
        remarks.note(format!("the molecules are from column {}", quoted(smiles.name())));
        let mut molecules = Molecules::new(options.atom_features.unwrap_or_default());
        let skipped = molecules.extend(&smiles.cells().collect::<Vec<_>>())?;
        warn_of_skipped(&smiles, &skipped, &place, &mut remarks)?;
        let was_skipped = |row: &usize| skipped.binary_search_by_key(row, |&(row, _)| row).is_ok();
        let has_space = |&row: &usize| smiles.cell(row).contains(|letter: char| letter.is_ascii_whitespace());
        let spaced = Vec::from_iter((0..smiles.len()).filter(has_space).filter(|row| !was_skipped(row)));
        if let Some(&row) = spaced.first() {
            let cause = format!("is read only up to its first space ({} such rows in all)", spaced.len());
            remarks.warn(smiles.fault(row, cause).in_file(&place));
        }
        let columns =
            Column::select(&columns, &Vec::from_iter((0..smiles.len()).filter(|row| !was_skipped(row))));

        let (split, candidates) = columns.split_at(roles.split.iter().len());
        let targets = targets(candidates, options, &place, &mut remarks)?;
        let split = split
            .first()
            .map(|column| split_by(column, Level::Graph, targets.as_ref(), options.seed, &mut remarks));
        let builder = molecules.finish(&mut remarks)?.name(stem(name).unwrap_or(name));
        builder.targets(targets).splits(split.transpose()?).remarks(remarks).build()
    })
}

fn warn_of_skipped(
    smiles: &Column,
    skipped: &[(usize, String)],
    place: &str,
    remarks: &mut Remarks,
) -> Result<()> {
    if let Some((row, cause)) = skipped.first().filter(|_| skipped.len() == smiles.len()) {
        return Err(
            smiles.fault(*row, format!("is not a valid SMILES ({cause}), nor is any other cell there"))
        );
    }
    let (told, rest) = skipped.split_at(skipped.len().min(MOST_WARNINGS));
    for (row, cause) in told {
        remarks.warn(
            smiles
                .fault(*row, format!("is not a valid SMILES, so the row is skipped: {cause}"))
                .in_file(place),
        );
    }
    if !rest.is_empty() {
        let lines: Vec<_> = rest.iter().map(|&(row, _)| smiles.line(row).to_string()).collect();
        let fault = error!(
            "{} more rows with an invalid SMILES are skipped, on lines {}",
            rest.len(),
            lines.join(", ")
        );
        remarks.warn(fault.in_file(place));
    }
    Ok(())
}

fn targets(
    candidates: &[Column],
    options: &ReadOptions,
    place: &str,
    remarks: &mut Remarks,
) -> Result<Option<Targets>> {
    let chosen =
        if options.targets.is_empty() { guess_targets(candidates) } else { Ok(candidates.iter().collect()) };
    let fault = match chosen {
        Ok(columns) if !columns.is_empty() => {
            return targets_of(&columns, Level::Graph, options.target_kind, place, remarks).map(Some);
        }
        Err(unclear) if !options.targets_optional => return Err(unclear),
        Err(unclear) => unclear,
        Ok(_) => Error::new("no column looks like a target, so there is nothing to predict"),
    };
    ensure!(options.target_kind.is_none(), "--target-kind needs a target: {fault}");
    remarks.warn(fault.in_file(place));
    Ok(None)
}
