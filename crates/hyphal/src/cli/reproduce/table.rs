//! A published table's file: its rows, its columns, their settings and their figures.

use std::collections::{BTreeMap, BTreeSet};

use crate::flags::{Document, Keys, Settings, suggestion};
use crate::{Error, Result, data};
use serde::Deserialize;
use toml::Spanned;

use super::cut::{self, Cut};
use super::figure::Figure;
use crate::cli::config::vocabulary;

/// What a table can't set, since it would be the same file for every cell, or is for the whole command to say.
pub const RESERVED: [&str; 9] =
    ["device", "json", "no-baselines", "out", "precision", "report", "resume", "seed", "threads"];

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct File {
    title: String,
    source: String,
    note: Option<String>,
    /// The command that a cell runs.
    command: Option<Spanned<String>>,
    metric: Spanned<String>,
    #[serde(default)]
    percent: bool,
    #[serde(default)]
    settings: Keys,
    columns: Vec<Column>,
    rows: Vec<Row>,
    #[serde(default)]
    cuts: Vec<cut::Entry>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = "settings under [[columns]]")]
struct Column {
    name: Spanned<String>,
    data: String,
    /// The same data's name.
    download: Option<Spanned<String>>,
    /// Settings that the name has no need of.
    #[serde(default)]
    reading: Keys,
    metric: Option<Spanned<String>>,
    percent: Option<bool>,
    /// Of keypoints, whose score it has in place of the mean.
    class: Option<String>,
    #[serde(default)]
    settings: Keys,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = "settings under [[rows]]")]
struct Row {
    name: Spanned<String>,
    metric: Option<Spanned<String>>,
    #[serde(default)]
    settings: Keys,
    published: BTreeMap<Spanned<String>, Spanned<String>>,
    #[serde(default)]
    on: BTreeMap<Spanned<String>, Keys>,
}

pub struct Table {
    pub title: String,
    pub source: String,
    pub note: Option<String>,
    pub command: &'static str,
    pub columns: Vec<String>,
    /// Row by row.
    pub cells: Vec<Cell>,
    pub cuts: Vec<Cut>,
}

pub struct Cell {
    pub row: String,
    pub column: String,
    pub data: String,
    /// The name that can stand in for `data`.
    pub download: Option<String>,
    /// What `data` needs beside the settings, and that name does not.
    pub reading: Settings,
    pub settings: Settings,
    /// The data and the flags that cuts gave it.
    pub cut: Vec<String>,
    pub figure: Figure,
    pub class: Option<String>,
    /// What our scores are multiplied by, to be in the table's units.
    pub factor: f64,
    pub published: Option<Published>,
}

/// A figure as it was printed.
pub struct Published {
    pub mean: f64,
    pub deviation: Option<f64>,
    pub decimals: usize,
}

impl Published {
    fn parse(text: &str) -> Option<Self> {
        let text = text.replace("+-", "±");
        let (mean, deviation) =
            text.split_once('±').map_or((&*text, None), |(mean, rest)| (mean, Some(rest)));
        let number = |text: &str| text.trim().parse().ok().filter(|number: &f64| number.is_finite());
        Some(Self {
            mean: number(mean)?,
            deviation: deviation.map_or(Some(None), |text| number(text).map(Some))?,
            decimals: mean.trim().split_once('.').map_or(0, |(_, decimals)| decimals.len().min(15)),
        })
    }
}

/// Refuses the first of `names` that is not `known`, at its place in the document.
pub fn require_known<'a>(
    document: &Document,
    kind: &str,
    names: impl IntoIterator<Item = &'a Spanned<String>>,
    known: impl Iterator<Item = &'a String>,
) -> Result<()> {
    let known = Vec::from_iter(known);
    let Some(name) = names.into_iter().find(|name| !known.contains(&name.get_ref())) else { return Ok(()) };
    let nearest = suggestion(name.get_ref(), known);
    Err(document.fault(name.span().start, &format!("there is no {kind} `{name}`{nearest}")))
}

impl Table {
    pub fn parse(document: &Document) -> Result<Self> {
        let file: File = document.parse()?;
        let fault = |at: &Spanned<String>, cause: String| document.fault(at.span().start, &cause);
        let command = match &file.command {
            None => super::COMMANDS[0],
            Some(name) => {
                *super::COMMANDS.iter().find(|&known| known == name.get_ref()).ok_or_else(|| {
                    let nearest = suggestion(name.get_ref(), super::COMMANDS);
                    fault(name, format!("`command` must be one of {}{nearest}", super::COMMANDS.join(", ")))
                })?
            }
        };
        let known = vocabulary(command, &RESERVED);
        let settings = |keys: &Keys| document.settings(&known, keys);
        let metric = |name: &Spanned<String>| {
            if let Some(other) = Figure::others(command).find(|other| other.to_string() == *name.get_ref()) {
                return Ok(other);
            }
            let others = Vec::from_iter(Figure::others(command).map(|other| other.to_string()));
            let refusal = |cause: String| match command {
                "info" => fault(name, format!("`metric` must be {}", others.join(" or "))),
                _ if cause.contains("did you mean") => fault(name, cause),
                _ => fault(name, cause + &suggestion(name.get_ref(), &others)),
            };
            known.setting("metric", &name.get_ref().as_str().into()).map_err(refusal)?;
            name.get_ref().parse().map(Figure::Score)
        };
        let names = [
            file.columns.iter().map(|column| &column.name).collect(),
            Vec::from_iter(file.rows.iter().map(|row| &row.name)),
        ];
        for names in &names {
            let mut seen = BTreeSet::new();
            if let Some(name) = names.iter().find(|name| !seen.insert(name.get_ref().to_lowercase())) {
                return Err(fault(name, format!("the name `{name}` is used twice")));
            }
        }

        let mut downloads = file.columns.iter().flat_map(|column| &column.download);
        if let Some(name) = downloads.find(|name| data::Published::named(name.get_ref()).is_none()) {
            let nearest =
                suggestion(name.get_ref(), data::Published::all().iter().map(|known| known.entry().name()));
            return Err(fault(name, format!("no dataset to download is called `{name}`{nearest}")));
        }

        let (of_table, usual_metric) = (settings(&file.settings)?, metric(&file.metric)?);
        let of_column = |column: &Column| {
            Ok((settings(&column.settings)?, column.metric.as_ref().map_or(Ok(usual_metric), metric)?))
        };
        let of_columns = file.columns.iter().map(of_column).collect::<Result<Vec<_>>>()?;
        let mut cells = Vec::new();
        for row in &file.rows {
            require_known(
                document,
                "column",
                row.published.keys(),
                names[0].iter().map(|name| name.get_ref()),
            )?;
            if let Some(name) = row.on.keys().find(|name| !row.published.contains_key(*name)) {
                let nearest = suggestion(name.get_ref(), row.published.keys().map(Spanned::get_ref));
                return Err(fault(
                    name,
                    format!("`{name}` has settings, but is not among the row's `published`{nearest}"),
                ));
            }
            let (of_row, own_metric) =
                (settings(&row.settings)?, row.metric.as_ref().map(metric).transpose()?);
            for (column, (of_column, metric)) in file.columns.iter().zip(&of_columns) {
                let Some(figure) = row.published.get(&column.name) else { continue };
                let published = Published::parse(figure.get_ref());
                if published.is_none() && !figure.get_ref().is_empty() {
                    return Err(fault(
                        figure,
                        format!("`{figure}` is no figure such as \"81.5\" or \"81.5 ± 0.6\""),
                    ));
                }
                let own = row.on.get(&column.name).map(settings).transpose()?.unwrap_or_default();
                let (figure, mut settings) = (own_metric.unwrap_or(*metric), Settings::new());
                if let Figure::Score(metric) = figure {
                    settings.insert("metric".into(), vec![format!("--metric={metric}")]);
                }
                settings
                    .extend([of_table.clone(), of_column.clone(), of_row.clone(), own].into_iter().flatten());
                cells.push(Cell {
                    row: row.name.to_string(),
                    column: column.name.to_string(),
                    data: column.data.clone(),
                    download: column.download.as_ref().map(ToString::to_string),
                    reading: document.settings(&known, &column.reading)?,
                    settings,
                    cut: Vec::new(),
                    figure,
                    class: column.class.clone(),
                    factor: if column.percent.unwrap_or(file.percent) { 100.0 } else { 1.0 },
                    published,
                });
            }
        }
        let cuts =
            file.cuts.iter().map(|entry| Cut::new(entry, settings(&entry.settings)?, &cells, document));
        let cuts = cuts.collect::<Result<_>>()?;
        let columns = names[0].iter().map(|name| name.to_string()).collect();
        Ok(Self { title: file.title, source: file.source, note: file.note, command, columns, cells, cuts })
    }

    /// Keeps the cells of these rows and columns, or of all where none is named.
    pub fn select(&mut self, rows: &[String], columns: &[String]) -> Result<()> {
        let is_among = |name: &str, names: &[String]| {
            names.iter().any(|other| other.to_lowercase() == name.to_lowercase())
        };
        for (flag, asked, known) in [("--row", rows, &self.rows()), ("--column", columns, &self.columns)] {
            if let Some(name) = asked.iter().find(|name| !is_among(name, known)) {
                let nearest = suggestion(name, known);
                return Err(Error::new(flag, format!("the table has no {name:?}, only {known:?}{nearest}")));
            }
        }
        let is_kept = |name: &str, asked: &[String]| asked.is_empty() || is_among(name, asked);
        self.cells.retain(|cell| is_kept(&cell.row, rows) && is_kept(&cell.column, columns));
        self.columns.retain(|name| self.cells.iter().any(|cell| cell.column == *name));
        if self.cells.is_empty() {
            return Err(Error::new("reproduce", "the table has no cell in these rows and columns"));
        }
        Ok(())
    }

    pub fn rows(&self) -> Vec<String> {
        self.cells.chunk_by(|a, b| a.row == b.row).map(|row| row[0].row.clone()).collect()
    }
}
