//! `hyphal list`.

use clap::ValueEnum;
use hyphal::nn::registry::{self, LayerEntry};
use hyphal::{Result, data};
use serde::Serialize;

use crate::arguments::Common;
use crate::{output, values};

#[derive(Clone, Copy, ValueEnum)]
pub enum Kind {
    Layers,
    Pools,
    Models,
    Transforms,
    Datasets,
    Scales,
}

#[derive(Serialize)]
struct Line {
    name: &'static str,
    paper: &'static str,
    summary: &'static str,
}

pub fn run(kind: Kind, common: &Common) -> Result<()> {
    let of_layer = |entry: &LayerEntry| [entry.name(), entry.paper(), entry.formula()];
    let of_data = |entry: data::Entry| [entry.name(), entry.paper(), entry.summary()];
    let entries: Vec<[&'static str; 3]> = match kind {
        Kind::Layers => registry::layers().map(of_layer).collect(),
        Kind::Models => registry::models().map(of_layer).collect(),
        Kind::Pools => {
            registry::pools().map(|entry| [entry.name(), entry.paper(), entry.formula()]).collect()
        }
        Kind::Transforms => data::transforms().into_iter().map(of_data).collect(),
        Kind::Datasets => data::datasets().into_iter().map(of_data).collect(),
        Kind::Scales => values::SCALES.into(),
    };
    let lines: Vec<_> =
        entries.into_iter().map(|[name, paper, summary]| Line { name, paper, summary }).collect();
    output::print(common, lines.as_slice(), plain)
}

fn plain(lines: &[Line]) -> String {
    let rows = lines.iter().flat_map(|line| [[line.name, line.summary], ["", line.paper]]);
    output::columns(&rows.map(|row| row.map(String::from)).collect::<Vec<_>>())
}
