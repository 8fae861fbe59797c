//! `hyphal recommend`.

use clap::Args;
use hyphal::Result;

use crate::arguments::Common;
use crate::output;
use crate::predict::Question;

#[derive(Args)]
pub struct Flags {
    /// Links for each node
    #[arg(long, value_name = "K", default_value_t = 10)]
    top: usize,
    /// Only for the node with this id (repeatable)
    #[arg(long, value_name = "ID", allow_hyphen_values = true)]
    node: Vec<String>,
    #[command(flatten)]
    question: Question,
}

pub fn run(Flags { top, node, question }: Flags, common: &Common) -> Result<()> {
    let (predictor, dataset) = question.open(common)?;
    let recommendations = if node.is_empty() {
        predictor.recommend(&dataset, top)?
    } else {
        predictor.recommend_for(&dataset, &node, top)?
    };
    recommendations.warnings().iter().for_each(|warning| output::remark("warning", warning));
    let table = recommendations.table();
    output::table(common, question.out.as_deref(), &table, &table)
}
