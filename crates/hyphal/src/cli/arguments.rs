//! The commands, and the flags that they share.

use crate::scale::Ranks;
use clap::builder::RangedU64ValueParser;
use clap::{Args, Parser, Subcommand};

use crate::cli::{
    convert, device, embed, explain, info, list, matching, predict, recommend, reproduce, sweep, tour, train,
};
pub use crate::flags::data::Data;

/// Fast, repeatable graph neural networks
#[derive(Parser)]
#[command(name = "hyphal", version, max_term_width = 120)]
pub struct Arguments {
    #[command(subcommand)]
    pub command: Command,
    #[command(flatten)]
    pub common: Common,
}

#[derive(Subcommand)]
pub enum Command {
    /// Say what is in a dataset, how it was read, and what looks wrong
    Info(Box<info::Flags>),
    /// Write a dataset as a folder that opens at once, and whose features stay on disk
    Convert(Box<convert::Flags>),
    /// Train a model, and score it beside baselines
    #[command(allow_negative_numbers = true)]
    Train(Box<train::Flags>),
    /// Predict for each node, edge or graph, or for given pairs, with a saved model
    Predict(Box<predict::Flags>),
    /// List the likeliest missing links of each node, with a saved model of links
    Recommend(Box<recommend::Flags>),
    /// Learn a vector for each node or graph without labels, and score a linear probe on any targets
    #[command(allow_negative_numbers = true, mut_args = crate::flags::scale::hidden)]
    Embed(Box<embed::Flags>),
    /// Train a network by masking its nodes' features, to be fine-tuned on few labels
    #[command(allow_negative_numbers = true, mut_args = crate::flags::scale::hidden)]
    Pretrain(Box<embed::PretrainFlags>),
    /// Find the edges and features behind one prediction
    Explain(Box<explain::Flags>),
    /// Find which node of one graph, or which point of one set, is which of another
    Match(Box<matching::Flags>),
    /// Find a short tour through the cities of a TSPLIB file, by search or by a saved model
    Tour(Box<tour::Flags>),
    /// Train many configurations on several seeds, and rank them on validation
    Sweep(Box<sweep::Flags>),
    /// Run a published table, and print our figures beside it
    Reproduce(Box<reproduce::Flags>),
    /// Say which CPU, cards and libraries there are, and check every operation on them
    Doctor,
    /// List the names that other commands take
    List {
        /// What to list
        #[arg(ignore_case = true)]
        kind: list::Kind,
    },
    /// Print the script with which a shell completes commands and flags
    Completions {
        /// The shell
        #[arg(ignore_case = true)]
        shell: clap_complete::Shell,
    },
}

#[derive(Args)]
#[command(next_help_heading = "Every command")]
pub struct Common {
    /// Print one JSON value, and nothing else, on standard output
    #[arg(long, global = true)]
    pub json: bool,
    /// Seed the weights, splits, batches and generated data
    #[arg(long, global = true, value_name = "N", default_value_t = 0)]
    pub seed: u64,
    /// Threads to use; the results are the same for any number [default: one for each core]
    #[arg(long, global = true, value_name = "N", value_parser = RangedU64ValueParser::<usize>::new().range(1..))]
    pub threads: Option<usize>,
    /// Where to compute: auto, cpu, cuda or cuda:N
    #[arg(long, global = true, value_name = "NAME", default_value = "auto", value_parser = device::parse)]
    pub device: device::Choice,
    /// What a card may round the operands of matrix products to
    #[arg(long, global = true, value_name = "NAME", ignore_case = true, default_value = "f32")]
    pub precision: device::Precision,
    /// Whether `seed` is the user's, and not the default.
    #[arg(skip)]
    pub is_seeded: bool,
    #[arg(skip)]
    pub ranks: Ranks,
}
