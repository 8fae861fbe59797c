//! What a schema file says, and what the flags add to it.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use serde::Deserialize;

use crate::dataset::Remarks;
use crate::error::{ensure, error, listed, quoted};
use crate::read::tables;
use crate::table::names;
use crate::{ReadOptions, Result};

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Plan {
    #[serde(default)]
    pub(super) target: Names,
    /// By name, so that their order in the file has no say in a model.
    pub(super) tables: BTreeMap<String, TablePlan>,
    #[serde(default)]
    pub(super) metapaths: BTreeMap<String, Vec<String>>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = "a table's settings under [tables.NAME]")]
pub(super) struct TablePlan {
    file: Option<PathBuf>,
    pub(super) id: Option<String>,
    /// The table that each column of foreign keys refers to.
    #[serde(default)]
    pub(super) references: BTreeMap<String, String>,
    #[serde(default)]
    pub(super) ignore: Names,
    #[serde(default)]
    pub(super) features: Names,
    #[serde(default)]
    pub(super) columns: BTreeMap<String, String>,
}

#[derive(Default, Deserialize)]
#[serde(untagged, expecting = "expected a column's name in quotes, or a list of them")]
pub(super) enum Names {
    One(String),
    Several(Vec<String>),
    #[default]
    #[serde(skip)]
    None,
}

impl Names {
    pub(super) fn all(&self) -> &[String] {
        match self {
            Self::One(name) => std::slice::from_ref(name),
            Self::Several(names) => names,
            Self::None => &[],
        }
    }
}

impl Plan {
    pub(super) fn read(path: &Path) -> Result<Self> {
        let (files, name) = tables::only_file(path)?;
        let text = files.read(&name, |contents| contents.text())?;
        let mut plan: Self = toml::from_str(&text).map_err(|cause| {
            let line = |offset| 1 + text.bytes().take(offset).filter(|&byte| byte == b'\n').count() as u64;
            crate::Error::new(cause.message()).on_line(cause.span().map_or(0, |span| line(span.start)))
        })?;
        ensure!(!plan.tables.is_empty(), "it has no table: add a [tables.NAME] for each");
        let known = Vec::from_iter(plan.tables.keys().cloned());
        for (name, table) in &mut plan.tables {
            let file = table.file.take().unwrap_or_else(|| format!("{name}.csv").into());
            table.file = Some(path.parent().unwrap_or(Path::new("")).join(file));
            for (column, other) in &mut table.references {
                let [at] = names::called(&known, other)[..] else {
                    let (key, other) = (quoted(&format!("{name}.{column}")), quoted(other));
                    return Err(error!("{key} refers to {other}, which is not one of {}", listed(&known)));
                };
                other.clone_from(&known[at]);
            }
        }
        Ok(plan)
    }

    /// The columns, in any table, that refer to `table`.
    pub(super) fn keys_into(&self, table: &str) -> Vec<&str> {
        let references = self.tables.values().flat_map(|other| &other.references);
        references.filter(|(_, other)| *other == table).map(|(column, _)| column.as_str()).collect()
    }
}

impl TablePlan {
    fn is_key(&self, column: &str) -> bool {
        !names::called(&Vec::from_iter(self.references.keys()), column).is_empty()
    }

    pub(super) fn file(&self) -> &Path {
        self.file.as_deref().expect("reading the plan gives each table its file")
    }
}

/// Each table's name, and the columns that a flag may name there.
pub(super) struct Headers<'a>(pub(super) Vec<(&'a str, Vec<String>)>);

impl Headers<'_> {
    /// The table and the column that `TABLE.COLUMN` names, or `COLUMN` if only one table has it.
    fn find(&self, flag: &str, name: &str) -> Result<(usize, String)> {
        let mut found = Vec::new();
        for (at, (table, header)) in self.0.iter().enumerate() {
            let mut cuts = name.match_indices('.').map(|(dot, _)| (&name[..dot], &name[dot + 1..]));
            let own = cuts.find(|(prefix, _)| !names::called(&[table], prefix).is_empty());
            let spellings = own.map(|(_, column)| column).into_iter().chain([name]);
            let places = spellings.flat_map(|column| names::called(header, column));
            found.extend(places.take(1).map(|place| (at, header[place].clone())));
        }
        let full = |at: usize, column: &String| format!("{}.{column}", self.0[at].0);
        match &found[..] {
            [only] => Ok(only.clone()),
            [] => {
                let all = self
                    .0
                    .iter()
                    .enumerate()
                    .flat_map(|(at, (_, own))| own.iter().map(move |name| (at, name)));
                Err(error!(
                    "{flag} {}: no such column among {}",
                    quoted(name),
                    listed(all.map(|(at, name)| full(at, name)))
                ))
            }
            several => {
                let choices = listed(several.iter().map(|(at, column)| full(*at, column)));
                Err(error!("{flag} {}: several tables have this column; say one of {choices}", quoted(name)))
            }
        }
    }

    /// As [`Self::find`], for values that may be lists with commas.
    fn find_all(&self, flag: &str, values: &[String]) -> Result<Vec<(usize, String)>> {
        let each = |value: &String| match self.find(flag, value) {
            Err(_) if value.contains(',') => {
                value.split(',').map(|part| self.find(flag, part.trim())).collect()
            }
            found => Ok(vec![found?]),
        };
        Ok(values.iter().map(each).collect::<Result<Vec<_>>>()?.concat())
    }

    /// The settings of each table on its own, and the table that has the targets.
    pub(super) fn options(
        &self,
        plan: &Plan,
        given: &ReadOptions,
        remarks: &mut Remarks,
    ) -> Result<(Vec<ReadOptions>, Option<usize>)> {
        let mut all = Vec::new();
        for (table, (name, header)) in plan.tables.values().zip(&self.0) {
            // A model settles the features, and new data need not have the columns that it never read.
            let present = |key: &str, columns: &[String]| match columns
                .iter()
                .find(|column| given.guesses() && names::called(header, column).is_empty())
            {
                Some(column) => {
                    let (column, known) = (quoted(column), listed(header));
                    Err(error!("`{key}` of table {} has {column}, which is not one of {known}", quoted(name)))
                }
                None => Ok(Vec::from_iter(
                    columns.iter().filter(|name| !names::called(header, name).is_empty()).cloned(),
                )),
            };
            let mut own = ReadOptions { saved: given.saved.clone(), ..ReadOptions::new().seed(given.seed) };
            own.ignored = present("ignore", table.ignore.all())?;
            own.features = present("features", table.features.all())?;
            for column in present("columns", &Vec::from_iter(table.columns.keys().cloned()))? {
                own.column_kinds.push((column.clone(), table.columns[&column].parse()?));
            }
            all.push(own);
        }
        for (at, column) in self.find_all("--ignore", &given.ignored)? {
            all[at].ignored.push(column);
        }
        let mut chosen = Vec::new();
        for (at, column) in self.find_all("--features", &given.features)? {
            if !chosen.contains(&at) {
                chosen.push(at);
                all[at].features.clear();
            }
            all[at].features.push(column);
        }
        for (name, kind) in &given.column_kinds {
            let (at, column) = self.find("--column", name)?;
            all[at].column_kinds.push((column, *kind));
        }

        let targets = match given.targets.is_empty() && given.guesses() {
            true => self.find_all("`target`", plan.target.all())?,
            false => self.find_all("--target", &given.targets)?,
        };
        let Some(&(table, _)) = targets.first() else {
            let needy = ["--target-kind", "--split-column", "--time"];
            return match given.given().find(|flag| needy.contains(flag)) {
                Some(flag) => Err(error!("{flag} needs a target: give --target, or `target` in the schema")),
                None => Ok((all, None)),
            };
        };
        ensure!(targets.iter().all(|&(other, _)| other == table), "the targets must be of one table");
        let beside = |flag, name: &Option<String>| {
            let own = Headers(vec![self.0[table].clone()]);
            let found = name.as_ref().map(|name| own.find(flag, name)).transpose();
            let found = found.map_err(|fault| fault.advising("it must be in the target's table"))?;
            Ok::<_, crate::Error>(found.map(|(_, column)| column))
        };
        let own = &mut all[table];
        (own.split_column, own.time) =
            (beside("--split-column", &given.split_column)?, beside("--time", &given.time)?);
        (own.targets, own.target_kind) =
            (targets.into_iter().map(|(_, name)| name).collect(), given.target_kind);
        self.keep_from_others(plan, table, &mut all, remarks)?;
        Ok((all, Some(table)))
    }

    /// One flat file is often named for several tables, and the others would have the answers as features.
    fn keep_from_others(
        &self,
        plan: &Plan,
        table: usize,
        all: &mut [ReadOptions],
        remarks: &mut Remarks,
    ) -> Result<()> {
        let (plans, ReadOptions { targets, split_column, .. }) =
            (Vec::from_iter(plan.tables.values()), all[table].clone());
        let place = |at: usize| plans[at].file().canonicalize().ok();
        for (at, (name, header)) in self.0.iter().enumerate().filter(|&(at, _)| at != table) {
            for column in
                targets.iter().chain(&split_column).filter(|column| !names::called(header, column).is_empty())
            {
                let (own, quoted) = (&mut all[at], quoted(&format!("{name}.{column}")));
                let has = |list: &[String]| !names::called(list, column).is_empty();
                if has(&own.ignored) {
                    continue;
                }
                if place(at) == place(table) {
                    let is_read = plans[at].is_key(column) || has(&own.features);
                    ensure!(!is_read, "{quoted} would give the answers away: it is in the target's own file");
                    own.ignored.push(column.clone());
                    remarks.note(format!("{quoted} is left out, since it is in the target's own file"));
                } else if own.features.is_empty() && targets.contains(column) {
                    remarks.warn(format!(
                        "{quoted} has the target's name: if it is a copy, it gives the answers away, and --ignore leaves it out"
                    ));
                }
            }
        }
        Ok(())
    }

    /// Keys make edges, and are no columns of their table.
    pub(super) fn refuse_keys(plan: &Plan, all: &[ReadOptions]) -> Result<()> {
        for ((name, table), own) in plan.tables.iter().zip(all) {
            let mut named = own.ignored.iter().chain(&own.features).chain(&own.targets);
            if let Some(column) = named.find(|column| table.is_key(column)) {
                let key = quoted(&format!("{name}.{column}"));
                return Err(error!(
                    "{key} is a key, which makes edges: take it out of `references` to use it otherwise"
                ));
            }
        }
        Ok(())
    }
}
