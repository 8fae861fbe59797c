//! `hyphal reproduce`. Each cell of a table becomes a command line, which goes through that command's own parser.

mod built_in;
mod cut;
mod figure;
mod job;
mod plan;
mod print;
mod table;

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use crate::flags::{Document, Settings, suggestion};
use crate::metric::{mean, standard_deviation};
use crate::{Error, Result};
use clap::Args;
use clap::builder::RangedU64ValueParser;
use serde::Serialize;

use crate::cli::arguments::Common;
use crate::cli::config::vocabulary;
use crate::cli::output::{self, counted};
use built_in::TABLES;
use job::Findings;
use plan::{Plan, Sources};
use table::{Cell, RESERVED, Table};

/// The commands that a table can run, the usual one first. Each has an arm in [`Plan::flags`].
const COMMANDS: [&str; 3] = ["train", "match", "info"];
/// The settings that name a file, which is then under the data folder.
const FILES: [&str; 4] = ["graphs", "init", "node-features", "nodes"];

#[derive(Args)]
pub struct Flags {
    /// A built-in table, or a TOML file of your own [default: list the built-in ones]
    #[arg(value_name = "NAME")]
    name: Option<PathBuf>,
    /// Run only this row (repeatable)
    #[arg(long, value_name = "NAME", requires = "name")]
    row: Vec<String>,
    /// Run only this column, which is a dataset (repeatable)
    #[arg(long, visible_alias = "dataset", value_name = "NAME", requires = "name")]
    column: Vec<String>,
    /// Runs of each cell, each through all its folds [default: the table's]
    #[arg(long, value_name = "N", requires = "name", value_parser = RangedU64ValueParser::<usize>::new().range(1..))]
    runs: Option<usize>,
    /// Shorten the cells that would take hours, as the table says, and list what was cut
    #[arg(long, requires = "name")]
    cut: bool,
    /// Change a setting in every cell, as in epochs=10 (repeatable)
    #[arg(long, value_name = "KEY=VALUE", requires = "name")]
    set: Vec<String>,
    /// The folder that the table's paths start from [default: HYPHAL_DATA, or else this one]
    #[arg(long, value_name = "FOLDER", requires = "name")]
    data: Option<PathBuf>,
    /// Print the result as Markdown
    #[arg(long, requires = "name", conflicts_with = "json")]
    markdown: bool,
    /// Download the published datasets that are not in the data folder
    #[arg(long, requires = "name")]
    download: bool,
    /// Check the settings and the data, and print each cell's command, but run nothing
    #[arg(long, requires = "name", conflicts_with = "markdown")]
    check: bool,
}

#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
enum Status {
    Ready,
    Done,
    NoData,
    Failed,
}

/// What became of a cell. Figures are in the table's units.
#[derive(Serialize)]
struct Outcome<'a> {
    row: &'a str,
    column: &'a str,
    status: Status,
    metric: String,
    ours: Option<f64>,
    ours_std: Option<f64>,
    published: Option<f64>,
    published_std: Option<f64>,
    /// The score of each run or fold.
    runs: Vec<f64>,
    /// Why it has no figure.
    reason: Option<String>,
    warnings: Vec<String>,
    /// The data and the flags that `--cut` gave it.
    cut: &'a [String],
    /// The arguments of `hyphal` that give this cell.
    command: Vec<String>,
    #[serde(skip)]
    decimals: usize,
}

#[derive(Serialize)]
struct Reproduction<'a> {
    title: &'a str,
    source: &'a str,
    note: Option<&'a str>,
    /// The settings that differ from the table's.
    changes: Vec<String>,
    columns: &'a [String],
    cells: Vec<Outcome<'a>>,
}

pub fn run(flags: Flags, common: &Common) -> Result<()> {
    let Some(name) = &flags.name else { return list(common) };
    let mut table = Table::parse(&document(name)?)?;
    let (changes, folder) = (changes(&flags, table.command)?, data_folder(flags.data.as_deref())?);
    table.select(&flags.row, &flags.column)?;
    if flags.cut {
        table.cells.iter_mut().for_each(|cell| cut::apply(&table.cuts, cell));
    }
    let sources = Sources { folder: &folder, download: flags.download };
    let plans = table.cells.iter().map(|cell| Plan::new(table.command, cell, &changes, &sources, common));
    let plans = plans.collect::<Result<Vec<_>>>()?;

    let device = crate::cli::device::for_training(common)?;
    // All the data is tried first, so that no fault in it waits for hours of other cells.
    let mut cells =
        Vec::from_iter(table.cells.iter().zip(&plans).map(|(cell, plan)| plan.tried(cell, common, device)));
    if !flags.check {
        // Cells that differ only in their figure share a run.
        let mut done = HashMap::new();
        let ready = cells.iter_mut().zip(table.cells.iter().zip(&plans));
        for (outcome, (cell, plan)) in ready.filter(|(outcome, _)| outcome.status == Status::Ready) {
            let is_first = !done.contains_key(&outcome.command);
            match done.entry(outcome.command.clone()).or_insert_with(|| plan.run(common, device)) {
                Ok(findings) => outcome.score(cell, findings),
                Err(cause) => outcome.fail(cause),
            }
            if outcome.status == Status::Done {
                let new_warnings = outcome.warnings.iter().filter(|_| is_first);
                new_warnings.for_each(|warning| outcome.remark("warning", warning));
                outcome.remark("note", &print::beside(outcome));
            }
        }
    }
    let count = |status| cells.iter().filter(|cell| cell.status == status).count();
    let (failed, all, without_data) = (count(Status::Failed), cells.len(), count(Status::NoData));
    let Table { title, source, note, columns, .. } = &table;
    let changes = changes.into_values().flatten().collect();
    let reproduction = Reproduction { title, source, note: note.as_deref(), changes, columns, cells };
    let plain = match flags {
        Flags { check: true, .. } => print::commands,
        Flags { markdown: true, .. } => print::markdown,
        _ => print::text,
    };
    output::print(common, &reproduction, plain)?;
    if failed > 0 {
        return Err(Error::new("reproduce", format!("{failed} of {} failed", counted(all, "cell"))));
    } else if without_data == all && !flags.check {
        let cause = format!(
            "none of the data is in {}; name its folder with --data or HYPHAL_DATA",
            folder.display()
        );
        return Err(Error::new("reproduce", cause));
    }
    Ok(())
}

fn list(common: &Common) -> Result<()> {
    #[derive(Serialize)]
    struct Line {
        name: &'static str,
        title: String,
        source: String,
        rows: Vec<String>,
        columns: Vec<String>,
    }
    let line = |&(name, text): &(&'static str, &str)| {
        let table = Table::parse(&Document::new(name, text))?;
        Ok(Line {
            name,
            rows: table.rows(),
            title: table.title,
            source: table.source,
            columns: table.columns,
        })
    };
    output::print(common, &TABLES.iter().map(line).collect::<Result<Vec<_>>>()?, |lines| {
        let rows = lines.iter().flat_map(|Line { name, title, source, rows, columns }| {
            let contents = format!("{} on {}", rows.join(", "), columns.join(", "));
            [[name.to_string(), title.clone()], [String::new(), contents], [String::new(), source.clone()]]
        });
        output::columns(&Vec::from_iter(rows))
    })
}

/// A file that exists wins over a name.
fn document(name: &Path) -> Result<Document> {
    match TABLES.iter().find(|(own, _)| name.as_os_str().eq_ignore_ascii_case(own)) {
        _ if name.is_file() => Document::read(name),
        Some((name, text)) => Ok(Document::new(name, text)),
        None => {
            let (name, names) =
                (name.display().to_string(), Vec::from_iter(TABLES.iter().map(|table| table.0)));
            let nearest = suggestion(&name, &names);
            Err(Error::new(
                name,
                format!("it is no file, and none of the tables {}{nearest}", names.join(", ")),
            ))
        }
    }
}

fn data_folder(asked: Option<&Path>) -> Result<PathBuf> {
    let from_environment = std::env::var_os("HYPHAL_DATA").filter(|folder| !folder.is_empty());
    match asked.map(PathBuf::from).or(from_environment.map(PathBuf::from)) {
        Some(folder) if !folder.is_dir() => {
            Err(Error::new(folder.display().to_string(), "there is no such folder of data"))
        }
        folder => Ok(folder.unwrap_or_else(|| ".".into())),
    }
}

fn changes(flags: &Flags, command: &str) -> Result<Settings> {
    let mut changes = Settings::new();
    for change in flags.set.iter().cloned().chain(flags.runs.map(|runs| format!("runs={runs}"))) {
        let fault = |cause: String| Error::new(format!("--set {change}"), cause);
        let (key, text) = change.split_once('=').ok_or_else(|| fault("expected KEY=VALUE".into()))?;
        let value = text.parse().map_or_else(|_| text.into(), toml::Value::Boolean);
        let (name, flags) = vocabulary(command, &RESERVED).setting(key.trim(), &value).map_err(fault)?;
        changes.entry(name).or_default().extend(flags);
    }
    Ok(changes)
}

impl Outcome<'_> {
    fn score(&mut self, cell: &Cell, findings: &Findings) {
        let Some(values) = cell.figure.values(findings, cell.class.as_deref()) else {
            let of_class =
                cell.class.as_ref().map_or(String::new(), |class| format!(" for the class {class}"));
            return self.fail(&Error::new(&self.metric, format!("not every run gives it{of_class}")));
        };
        self.runs = values.into_iter().map(|value| value * cell.factor).collect();
        self.ours = mean(self.runs.iter().copied());
        self.ours_std = standard_deviation(&self.runs).filter(|_| self.runs.len() > 1);
        (self.status, self.warnings) = (Status::Done, findings.warnings.clone());
    }

    fn fail(&mut self, cause: &Error) {
        self.remark("warning", &format!("it failed: {cause}"));
        (self.status, self.reason) = (Status::Failed, Some(cause.to_string()));
    }

    fn remark(&self, kind: &str, text: &str) {
        output::remark(kind, format!("{} on {}: {text}", self.row, self.column));
    }
}
