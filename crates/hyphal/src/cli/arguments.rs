//! The commands, and the flags that they share.

use std::path::PathBuf;

use clap::builder::RangedU64ValueParser;
use clap::{Args, Parser, Subcommand, ValueEnum};
use hyphal::data::{AtomFeatures, ReadOptions, TargetKind};

use crate::{list, train};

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
    Info(Data),
    /// Train a model, and score it beside baselines
    #[command(allow_negative_numbers = true)]
    Train(Box<train::Flags>),
    /// List the names that other commands take
    List {
        /// What to list
        #[arg(ignore_case = true)]
        kind: list::Kind,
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
    /// Where to compute; this build has only the CPU
    #[arg(long, global = true, ignore_case = true, default_value = "auto")]
    pub device: Device,
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
pub enum Device {
    Auto,
    Cpu,
    Cuda,
}

/// A dataset, and how to read it.
#[derive(Args)]
pub struct Data {
    /// A folder, archive or table, or the name of a generated dataset (see `hyphal list datasets`)
    #[arg(value_name = "DATA")]
    pub source: PathBuf,
    /// A column to predict (repeatable)
    #[arg(long, value_name = "COLUMN", help_heading = "Data")]
    target: Vec<String>,
    /// What the targets are: classes, labels or numbers [default: told from their values]
    #[arg(long, value_name = "KIND", help_heading = "Data")]
    target_kind: Option<TargetKind>,
    /// The column of SMILES
    #[arg(long, value_name = "COLUMN", help_heading = "Data")]
    smiles: Option<String>,
    /// The column that puts each row in train, validation or test
    #[arg(long, value_name = "COLUMN", help_heading = "Data")]
    pub split_column: Option<String>,
    /// A column, or a file of a TU dataset, to leave out (repeatable)
    #[arg(long, value_name = "COLUMN", help_heading = "Data")]
    ignore: Vec<String>,
    /// ogb (nine categories for an atom) or type (one, as in the ZINC benchmark) [default: ogb]
    #[arg(long, value_name = "KIND", help_heading = "Data")]
    atom_features: Option<AtomFeatures>,
}

impl Data {
    /// Holds only what the user gave, since an option that a layout has no use for is an error.
    pub fn options(&self, common: &Common) -> ReadOptions {
        let options = ReadOptions::new().seed(common.seed);
        let options = self.target.iter().fold(options, ReadOptions::target);
        let options = self.target_kind.into_iter().fold(options, ReadOptions::target_kind);
        let options = self.smiles.iter().fold(options, ReadOptions::smiles);
        let options = self.split_column.iter().fold(options, ReadOptions::split_column);
        let options = self.ignore.iter().fold(options, ReadOptions::ignore);
        self.atom_features.into_iter().fold(options, ReadOptions::atom_features)
    }
}
