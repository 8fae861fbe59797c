//! The columns of a graph's tables, as flags and usual names give each its role.

use std::collections::HashMap;
use std::sync::Arc;

use crate::dataset::Remarks;
use crate::encode::{Choice, Encoder, Field, Fields, Lists, Origin, fields_of};
use crate::error::{ensure, error, listed, quoted};
use crate::table::{Column, NO_ROW, guess_targets, is_blank, is_usual_target, names, plain};
use crate::{Level, Preprocessing, ReadOptions, Result};

/// Two columns of fewer rows may agree by chance.
const FEWEST_ROWS_OF_A_COPY: usize = 30;

/// The columns of a table that have no role yet.
pub(super) struct Sheet {
    pub(super) origin: Origin,
    pub(super) place: String,
    pub(super) columns: Vec<Column>,
    /// The ids, and any graph ids.
    pub(super) keys: Vec<Column>,
    pub(super) lists: Option<(&'static str, Lists)>,
    /// The row of each node or graph. The edge table's rows are the listed edges.
    pub(super) rows: Option<Arc<[u32]>>,
}

/// A column with a cell for each node, listed edge or graph.
pub(super) struct Claimed {
    pub(super) origin: Origin,
    pub(super) column: Column,
}

impl Origin {
    pub(super) fn level(self) -> Level {
        match self {
            Self::Edges => Level::Edge,
            Self::Graphs => Level::Graph,
            _ => Level::Node,
        }
    }
}

impl Sheet {
    pub(super) fn new(origin: Origin, place: &str, columns: Vec<Column>) -> Self {
        Self { origin, place: place.into(), columns, keys: Vec::new(), lists: None, rows: None }
    }

    fn header(&self) -> Vec<&str> {
        self.columns.iter().map(Column::name).collect()
    }

    fn claim(&mut self, at: usize) -> Claimed {
        let column = self.columns.remove(at);
        Claimed {
            origin: self.origin,
            column: self.rows.as_ref().map(|rows| column.select(rows)).unwrap_or(column),
        }
    }
}

pub(super) struct Sheets(pub(super) Vec<Sheet>);

/// Which tables to look in.
pub(super) type Among<'a> = &'a dyn Fn(Level) -> bool;

impl Sheets {
    fn header(&self, among: Among) -> Vec<&str> {
        self.0.iter().filter(|sheet| among(sheet.origin.level())).flat_map(Sheet::header).collect()
    }

    fn split_lists(&self, values: &[String]) -> Vec<String> {
        names::split_lists(values, &self.header(&|_| true))
    }

    /// The sheet and the place of each column of this name.
    fn find(&self, flag: &str, name: &str, among: Among) -> Result<Vec<(usize, usize)>> {
        let mut found = Vec::new();
        for (at, sheet) in self.0.iter().enumerate().filter(|(_, sheet)| among(sheet.origin.level())) {
            let column =
                names::find(&sheet.header(), flag, name).map_err(|fault| fault.in_file(&sheet.place))?;
            found.extend(column.map(|column| (at, column)));
        }
        Ok(found)
    }

    fn require(&self, flag: &str, name: &str, among: Among) -> Result<Vec<(usize, usize)>> {
        let (found, header) = (self.find(flag, name, among)?, self.header(among));
        let advice = if self.0.len() == 1 { " (--nodes adds a node table)" } else { "" };
        let left = match header.is_empty() {
            true => "all the columns have other roles".into(),
            false => format!("those that have no other role are {}", listed(header)),
        };
        ensure!(!found.is_empty(), "{flag} {}: no such column; {left}{advice}", quoted(name));
        Ok(found)
    }

    /// Takes the one column that a flag names.
    pub(super) fn claim(&mut self, flag: &str, name: &str, among: Among) -> Result<Claimed> {
        match self.require(flag, name, among)?[..] {
            [(sheet, at)] => Ok(self.0[sheet].claim(at)),
            ref several => Err(error!(
                "{flag} {}: the column is in each of {}; rename one",
                quoted(name),
                listed(several.iter().map(|&(sheet, _)| &self.0[sheet].place))
            )),
        }
    }

    pub(super) fn has(&self, name: &str, among: Among) -> bool {
        !names::called(&self.header(among), name).is_empty()
    }

    /// The edge table's column of this name, which keeps its place.
    pub(super) fn edge_column(&self, flag: &str, name: &str) -> Result<&Column> {
        let (sheet, at) = self.require(flag, name, &|level| level == Level::Edge)?[0];
        Ok(&self.0[sheet].columns[at])
    }

    /// Drops the columns that `--ignore` names, and checks that those of `--column` exist.
    pub(super) fn apply_ignored(&mut self, options: &ReadOptions, saved: &[&Encoder]) -> Result<()> {
        for (name, _) in &options.column_kinds {
            self.require("--column", name, &|_| true)?;
        }
        let trained_on: Vec<_> = saved.iter().map(|encoder| &encoder.name).collect();
        for name in self.split_lists(&options.ignored) {
            let is_the_models = !names::called(&trained_on, &name).is_empty();
            let found = if is_the_models { Vec::new() } else { self.require("--ignore", &name, &|_| true)? };
            found.into_iter().for_each(|(sheet, at)| drop(self.0[sheet].columns.remove(at)));
        }
        Ok(())
    }

    /// The columns that `--target` names, or else those that are named like targets.
    pub(super) fn claim_targets(
        &mut self,
        options: &ReadOptions,
        remarks: &mut Remarks,
    ) -> Result<Vec<Claimed>> {
        let has_table = |wanted| self.0.iter().any(|sheet| sheet.origin.level() == wanted);
        // A graph's target may be on each of its rows of another table.
        let wanted = options.target_level.filter(|&level| level != Level::Graph || has_table(level));
        let among = |level| wanted.is_none_or(|wanted| level == wanted);
        if !options.targets.is_empty() {
            ensure!(!options.without_targets, "--target has no use when links are predicted");
            let names = self.split_lists(&options.targets);
            let targets =
                names.iter().map(|name| self.claim("--target", name, &among)).collect::<Result<Vec<_>>>()?;
            let level = |target: &Claimed| target.origin.level();
            ensure!(
                targets.iter().all(|target| level(target) == level(&targets[0])),
                "the --target columns must be of one table"
            );
            return Ok(targets);
        }
        if options.without_targets || !options.guesses() {
            return Ok(Vec::new());
        }
        for level in [Level::Graph, Level::Node, Level::Edge].into_iter().filter(|&level| among(level)) {
            for sheet in self.0.iter_mut().filter(|sheet| sheet.origin.level() == level) {
                let is_feature =
                    |column: &Column| !names::called(&options.features, column.name()).is_empty();
                // Beside an `x`, a `y` is a place.
                let has_places = !names::called(&sheet.header(), "x").is_empty();
                let is_free =
                    |column: &&Column| !(is_feature(column) || (has_places && plain(column.name()) == "y"));
                let free: Vec<Column> = match level {
                    Level::Graph => sheet.columns.iter().filter(is_free).cloned().collect(),
                    _ => sheet
                        .columns
                        .iter()
                        .filter(|column| is_usual_target(column))
                        .filter(is_free)
                        .cloned()
                        .collect(),
                };
                let chosen = match guess_targets(&free).map_err(|fault| fault.in_file(&sheet.place)) {
                    Err(unclear) if options.targets_optional => {
                        remarks.warn(unclear);
                        return Ok(Vec::new());
                    }
                    chosen => chosen?,
                };
                let mut targets = Vec::new();
                for column in chosen {
                    targets.extend(
                        sheet
                            .header()
                            .iter()
                            .position(|name| *name == column.name())
                            .map(|at| sheet.claim(at)),
                    );
                }
                if !targets.is_empty() {
                    return Ok(targets);
                }
            }
        }
        Ok(Vec::new())
    }

    /// Warns of each column that would be a feature by default, and is the `target` under other names.
    pub(super) fn warn_of_copies(&self, target: &Claimed, options: &ReadOptions, remarks: &mut Remarks) {
        let named = if target.origin == Origin::Edges { &options.edge_features } else { &options.features };
        let sheets = self.0.iter().filter(|sheet| sheet.origin == target.origin && named.is_empty());
        for (sheet, column) in
            sheets.flat_map(|sheet| sheet.columns.iter().map(move |column| (sheet, column)))
        {
            let known = target.column.cells().enumerate().filter(|(_, answer)| !is_blank(answer));
            let cell = |unit: usize| match sheet.rows.as_ref().map_or(unit as u32, |rows| rows[unit]) {
                NO_ROW => "",
                row => column.cell(row as usize),
            };
            if is_copy(known.map(|(unit, answer)| (cell(unit), answer))) {
                remarks.warn(column.blame(format!(
                    "gives the target {} away: if it is not known beforehand, --ignore it",
                    quoted(target.column.name())
                )));
            }
        }
    }

    /// All that is left, or what `--features` and `--edge-features` name, as features.
    pub(super) fn into_fields(
        self,
        graph_of_node: &[u32],
        options: &ReadOptions,
        remarks: &mut Remarks,
    ) -> Result<Fields> {
        let named = [self.split_lists(&options.features), self.split_lists(&options.edge_features)];
        for (flag, of_edges) in [("--features", false), ("--edge-features", true)] {
            for name in &named[usize::from(of_edges)] {
                self.require(flag, name, &|level| (level == Level::Edge) == of_edges)?;
            }
        }
        let (mut fields, mut seen) = (Fields::default(), Vec::new());
        for mut sheet in self.0 {
            let (origin, rows) = (sheet.origin, sheet.rows_of_nodes(graph_of_node));
            let named = &named[usize::from(origin == Origin::Edges)];
            let is_wanted = |column: &Column| {
                let is_typed = options.kind_of(column.name()).is_some();
                if !named.is_empty() || is_typed {
                    return is_typed
                        || named.iter().any(|name| !names::called(&[column.name()], name).is_empty());
                }
                let is_copy = sheet.keys.first().is_some_and(|ids| ids.cells().eq(column.cells()));
                if is_copy {
                    remarks.note(format!(
                        "node column {} is left out: it repeats the ids",
                        quoted(column.name())
                    ));
                }
                !is_copy
            };
            sheet.columns.retain(is_wanted);
            let choice = Choice { columns: &sheet.columns, origin, named: !named.is_empty() };
            let mut own = fields_of(choice, options, remarks)?;
            for key in own.iter().map(|field| (origin, plain(field.name()))).collect::<Vec<_>>() {
                ensure!(!seen.contains(&key), "column {} is in two node tables: rename one", quoted(&key.1));
            }
            seen.extend(own.iter().map(|field| (origin, plain(field.name()))));
            own.extend(sheet.lists.map(|(name, lists)| Field::lists(name, lists)));
            let all = if origin == Origin::Edges { &mut fields.edges } else { &mut fields.nodes };
            all.extend(own.into_iter().map(|field| field.spread(rows.clone())));
        }
        Ok(fields)
    }

    /// The columns that a saved model was trained on. `counts` are those of the nodes and of the listed edges.
    pub(super) fn into_saved_fields(
        mut self,
        saved: &Preprocessing,
        graph_of_node: &[u32],
        counts: [usize; 2],
        options: &ReadOptions,
    ) -> Result<Fields> {
        let mut field = |encoder: &Encoder| {
            let count = counts[usize::from(encoder.origin == Origin::Edges)];
            if encoder.origin == Origin::Lists {
                let held =
                    self.0.iter_mut().find_map(|sheet| Some((sheet.lists.take()?, sheet.rows.clone())));
                let ((name, lists), rows) = held
                    .ok_or_else(|| error!("the model was trained with --node-features, which is missing"))?;
                return Ok(Field::lists(name, lists).spread(rows));
            }
            let tables = || self.0.iter().filter(|sheet| sheet.origin == encoder.origin);
            let has_it = |sheet: &&Sheet| !names::called(&sheet.header(), &encoder.name).is_empty();
            match tables().find(has_it).or(tables().next()) {
                _ if options.ignores(&encoder.name) => encoder.read(&[], count, "", options),
                Some(sheet) => {
                    let field = encoder.read(&sheet.columns, count, &sheet.place, options)?;
                    Ok(field.spread(sheet.rows_of_nodes(graph_of_node)))
                }
                None => {
                    let flag = if encoder.origin == Origin::Graphs { "--graphs" } else { "--nodes" };
                    Err(error!(
                        "the model was trained with column {} of a table that is missing: give it with {flag}",
                        quoted(&encoder.name)
                    ))
                }
            }
        };
        let nodes = saved.nodes.iter().map(&mut field).collect::<Result<_>>()?;
        let edges = saved.edges.iter().map(&mut field).collect::<Result<_>>()?;
        ensure!(
            self.0.iter().all(|sheet| sheet.lists.is_none()),
            "--node-features: the model was trained without them"
        );
        Ok(Fields { nodes, edges })
    }
}

impl Sheet {
    /// A graph's columns are features of each of its nodes.
    fn rows_of_nodes(&self, graph_of_node: &[u32]) -> Option<Arc<[u32]>> {
        let rows = self.rows.clone()?;
        let of_graphs = || graph_of_node.iter().map(|&graph| rows[graph as usize]).collect();
        Some(if self.origin == Origin::Graphs { of_graphs() } else { rows.clone() })
    }
}

/// Whether the pairs' cells are the same, or stand for each other one to one, and repeat too much for that to be chance.
fn is_copy<'a>(pairs: impl Iterator<Item = (&'a str, &'a str)>) -> bool {
    let (mut onward, mut back, mut rows, mut same) = (HashMap::new(), HashMap::new(), 0, true);
    for (cell, answer) in pairs {
        if *onward.entry(cell).or_insert(answer) != answer || *back.entry(answer).or_insert(cell) != cell {
            return false;
        }
        (rows, same) = (rows + 1, same && cell == answer);
    }
    onward.len() > 1 && rows >= FEWEST_ROWS_OF_A_COPY && (same || 3 * onward.len() <= rows)
}

impl Claimed {
    /// The column with a cell for each of `count` graphs, on which all of a graph's filled cells must agree.
    pub(super) fn of_graphs(self, count: usize, graph_of: impl Fn(Level, usize) -> u32) -> Result<Self> {
        let (level, column) = (self.origin.level(), &self.column);
        if level == Level::Graph {
            return Ok(self);
        }
        let mut rows = vec![NO_ROW; count];
        for (row, cell) in column.cells().enumerate().filter(|(_, cell)| !cell.is_empty()) {
            let first = &mut rows[graph_of(level, row) as usize];
            *first = (*first).min(row as u32);
            if column.cell(*first as usize) != cell {
                let line = column.line(*first as usize);
                return Err(
                    column.fault(row, format!("differs from line {line}, which is of the same graph"))
                );
            }
        }
        Ok(Self { origin: Origin::Graphs, column: column.select(&rows) })
    }
}
