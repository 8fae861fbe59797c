//! `hyphal convert`.

use std::path::PathBuf;

use crate::data::Dataset;
use crate::task::Kind;
use crate::{Result, Summary};
use clap::Args;

use crate::cli::arguments::{Common, Data};
use crate::cli::{info, output};
use crate::flags::values;

#[derive(Args)]
pub struct Flags {
    /// The folder to make
    #[arg(long, value_name = "FOLDER")]
    out: PathBuf,
    /// What will be predicted, which says where to look for targets [default: in any table]
    #[arg(long, ignore_case = true, value_parser = values::task())]
    task: Option<Kind>,
    #[command(flatten)]
    data: Data,
}

pub fn run(Flags { out, task, data }: Flags, common: &Common) -> Result<()> {
    Dataset::check_destination(&out)?;
    let dataset = Dataset::open(&data.source, &data.options_for(task, common.seed))?;
    let summary = Summary::of(&dataset)?;
    dataset.save(&out)?;
    info::print(&summary, None, common)?;
    if dataset.splits().is_empty() && dataset.has_columns() {
        output::remark(
            "note",
            "there is no split, so each run will encode the columns in memory by the one that it draws; \
             with --split-column or --time the features stay on disk",
        );
    }
    Ok(())
}
