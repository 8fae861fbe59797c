//! `hyphal info`.

use crate::data::{Dataset, Triples};
use crate::wl::Separation;
use crate::{Error, Result, Summary};
use clap::Args;
use serde::Serialize;

use crate::cli::arguments::{Common, Data};
use crate::cli::output::{self, counted, grouped};

const MOST_TARGETS_SHOWN: usize = 12;

#[derive(Args)]
#[group(id = "info")]
pub struct Flags {
    /// Count the pairs of graphs that differ, and that no message passing between nodes can tell apart
    #[arg(long)]
    wl: bool,
    #[command(flatten)]
    data: Data,
}

impl Flags {
    pub fn open(&self, seed: u64) -> Result<Dataset> {
        Ok(Dataset::open(&self.data.source, &self.data.options(seed).targets_optional())?)
    }

    pub fn separation(&self, dataset: &Dataset) -> Result<Option<Separation>> {
        self.wl.then(|| Separation::of(dataset)).transpose()
    }
}

#[derive(Serialize)]
struct Info<'a> {
    #[serde(flatten)]
    summary: &'a Summary,
    #[serde(skip_serializing_if = "Option::is_none")]
    wl: Option<Separation>,
}

pub fn run(flags @ Flags { data, wl }: &Flags, common: &Common) -> Result<()> {
    if !data.holds_triples(common.seed) {
        let dataset = flags.open(common.seed)?;
        print(&Summary::of(&dataset)?, flags.separation(&dataset)?, common)
    } else if *wl {
        Err(Error::new("--wl", "it compares graphs, and the data is triples"))
    } else {
        crate::cli::rows::info(&Triples::open(&data.source, &data.options(common.seed))?, common)
    }
}

pub fn print(summary: &Summary, wl: Option<Separation>, common: &Common) -> Result<()> {
    output::print(common, &Info { summary, wl }, plain)?;
    summary.warnings.iter().for_each(|warning| output::remark("warning", warning));
    Ok(())
}

fn plain(Info { summary, wl }: &Info) -> String {
    let mut nodes = grouped(summary.nodes);
    if summary.unreached_nodes > 0 && summary.edges > 0 {
        nodes += &format!(" ({} with no incoming edge)", grouped(summary.unreached_nodes));
    }
    let mut rows = vec![
        ("name", summary.name.clone()),
        ("graphs", grouped(summary.graphs)),
        ("nodes", nodes),
        ("edges", format!("{} (each direction counted)", grouped(summary.edges))),
        ("features", format!("{} ({})", grouped(summary.features), summary.feature_kind)),
        ("edge features", grouped(summary.edge_features)),
    ];
    for (name, count) in &summary.node_types {
        rows.push(("type", format!("{name}: {}", counted(*count, "node"))));
    }
    for ([from, name, to], count) in &summary.relations {
        rows.push(("relation", format!("{name}, from {from} to {to}: {}", counted(*count, "edge"))));
    }
    if summary.dimensions > 0 {
        let faces = counted(summary.triangles, "triangle");
        rows.push(("positions", format!("in {} dimensions, with {faces}", summary.dimensions)));
    }
    if let (Some(task), Some(kind), Some(metric)) = (summary.task, summary.target_kind, summary.metric) {
        rows.push(("task", format!("{task} {kind}, scored by {metric}")));
        rows.push((kind, targets(&summary.targets)));
    }
    if let Some(Separation { distinct_graphs, confused_pairs, separated }) = *wl {
        let (graphs, pairs) = (counted(distinct_graphs, "distinct graph"), counted(confused_pairs, "pair"));
        rows.push((
            "1-WL",
            format!("among {graphs}, it confuses {pairs} and separates {separated:.6} of all"),
        ));
    }
    rows.push(("splits", splits(&summary.splits)));
    rows.extend(summary.notes.iter().map(|note| ("note", note.clone())));
    output::columns(&rows.into_iter().map(|(name, value)| [name.into(), value]).collect::<Vec<_>>())
}

fn targets(targets: &[(String, usize)]) -> String {
    let (shown, others) = targets.split_at(targets.len().min(MOST_TARGETS_SHOWN));
    let shown: Vec<_> = shown.iter().map(|(name, count)| format!("{name:?} ({})", grouped(*count))).collect();
    let more = if others.is_empty() { String::new() } else { format!(" and {} more", grouped(others.len())) };
    shown.join(", ") + &more
}

pub fn splits(splits: &[[usize; 3]]) -> String {
    let Some([train, validation, test]) = splits.first().map(|sizes| sizes.map(grouped)) else {
        return "none stored".into();
    };
    let first = if splits.len() > 1 { "the first has " } else { "" };
    format!(
        "{}: {first}{train} train, {validation} validation, {test} test",
        counted(splits.len(), "stored split")
    )
}
