//! The `hyphal` command, for the binary and for the Python package. Each subcommand is a thin call of the library.

mod arguments;
mod completions;
mod config;
mod convert;
mod device;
mod embed;
mod embedded;
mod explain;
mod info;
mod kernel;
mod list;
mod matching;
mod output;
mod predict;
mod progress;
mod recommend;
mod reproduce;
mod rows;
mod scale;
mod sweep;
mod tour;
mod train;

use std::ffi::OsString;

use crate::scale::Ranks;
use crate::{Error, Result};

use arguments::{Arguments, Command};
pub use embedded::{flags_of, main_embedded};

/// Runs a command line, and gives its exit status. Help and wrong usage end the process.
pub fn main(words: Vec<OsString>) -> u8 {
    match config::parse(words).and_then(|arguments| Ranks::run(|ranks| run_on(ranks, arguments))) {
        Ok(()) => 0,
        Err(error) => {
            output::remark("error", &error);
            1
        }
    }
}

/// A launcher ends the job when the first process fails, so an error is told before any rank can leave.
fn run_on(ranks: &Ranks, arguments: Arguments) -> Result<()> {
    ranks.together(|| run(arguments, ranks)).inspect_err(|error| {
        output::remark("error", error);
        output::fall_silent();
    })
}

fn run(Arguments { command, mut common }: Arguments, ranks: &Ranks) -> Result<()> {
    if !ranks.is_first() {
        output::fall_silent();
    }
    let trains_a_network = matches!(&command, Command::Train(flags) if flags.kernel().is_none());
    if ranks.count() > 1 && !trains_a_network && !matches!(command, Command::Sweep(_)) {
        return Err(Error::new(
            "ranks",
            "they share only a sweep or the training of a network; run this in one process",
        ));
    }
    common.ranks = ranks.clone();
    crate::with_threads(common.threads.or(ranks.threads()), || match command {
        Command::Info(flags) => info::run(&flags, &common),
        Command::Convert(flags) => convert::run(*flags, &common),
        Command::Train(flags) => train::run(*flags, &common),
        Command::Predict(flags) => predict::run(*flags, &common),
        Command::Recommend(flags) => recommend::run(*flags, &common),
        Command::Embed(flags) => embed::run(*flags, &common),
        Command::Pretrain(flags) => embed::run_pretrain(*flags, &common),
        Command::Explain(flags) => explain::run(*flags, &common),
        Command::Match(flags) => matching::run(*flags, &common),
        Command::Tour(flags) => tour::run(*flags, &common),
        Command::Sweep(flags) => sweep::run(*flags, &common),
        Command::Reproduce(flags) => reproduce::run(*flags, &common),
        Command::Doctor => device::doctor(&common),
        Command::Completions { shell } => completions::run(shell, &common),
        Command::List { kind } => list::run(kind, &common),
    })?
}
