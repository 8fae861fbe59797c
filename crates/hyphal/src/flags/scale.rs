//! The flags of `hyphal train` that fit a graph into memory.

use std::path::PathBuf;

use clap::{Arg, Args};

use super::values;
use crate::data::Draw;
use crate::scale::{Method, Partitioner, Saint, Scale, Size};

const HEADING: &str = "Large graphs";

/// For the help of a command that refuses these flags.
pub fn hidden(flag: Arg) -> Arg {
    if flag.get_help_heading() == Some(HEADING) { flag.hide(true) } else { flag }
}

#[derive(Args)]
#[group(id = "large-graphs")]
#[command(next_help_heading = HEADING)]
pub struct Flags {
    /// How a graph is fitted into memory (see `hyphal list scales`)
    #[arg(long, value_name = "NAME", ignore_case = true, default_value = values::AUTO, value_parser = values::scale())]
    scale: Method,
    /// The most memory to use, as in 4GiB [default: most of the machine's]
    #[arg(long, value_name = "SIZE")]
    memory: Option<Size>,
    /// The parts to cut the graph into
    #[arg(long, value_name = "N")]
    parts: Option<usize>,
    /// How to cut it [default: metis, or streaming where that would not fit]
    #[arg(long, value_name = "NAME", ignore_case = true, value_parser = values::partitioner())]
    partition: Option<Partitioner>,
    /// Under gas, cut this many clusters and deal them out among the parts
    #[arg(long, value_name = "N")]
    clusters: Option<usize>,
    /// Under neighbor or shadow, the neighbours that a node keeps in each hop, as in 15,10,5 or all [default: 10; shadow 10,5]
    #[arg(long, value_name = "N,..", value_delimiter = ',', value_parser = values::fanout)]
    fanout: Option<Vec<usize>>,
    /// Under neighbor, how they are drawn: alike, by the edges' weights, or from before the node's time [default: uniform]
    #[arg(long, value_name = "NAME", ignore_case = true, value_parser = values::draw())]
    draw: Option<Draw>,
    /// Under ladies, fastgcn or hgt, the nodes that each hop adds [default: 2048]
    #[arg(long, value_name = "N")]
    layer_size: Option<usize>,
    /// What saint draws: node, edge or walk[:STEPS] [default: walk:3]
    #[arg(long, value_name = "NAME", value_parser = values::saint)]
    saint: Option<Saint>,
    /// Under gas, renew the histories by a forward pass every so many epochs
    #[arg(long, value_name = "N")]
    refresh: Option<usize>,
    /// Under gas, the weight of a loss that keeps each layer from magnifying noise
    #[arg(long, value_name = "X")]
    lipschitz: Option<f64>,
    /// Under gas, let gradients cross the edges between parts too, through histories of their own
    #[arg(long)]
    gradient_histories: bool,
    /// Keep the histories in this folder [default: in memory if they fit, or else in the temporary folder]
    #[arg(long, value_name = "FOLDER")]
    scratch: Option<PathBuf>,
}

impl From<Flags> for Scale {
    fn from(flags: Flags) -> Self {
        let mut scale = Self::default();
        Flags {
            scale: scale.method,
            memory: scale.memory,
            parts: scale.parts,
            partition: scale.partitioner,
            clusters: scale.clusters,
            fanout: scale.fanout,
            draw: scale.draw,
            layer_size: scale.layer_size,
            saint: scale.saint,
            refresh: scale.refresh,
            lipschitz: scale.lipschitz,
            gradient_histories: scale.gradient_histories,
            scratch: scale.scratch,
        } = flags;
        scale
    }
}
