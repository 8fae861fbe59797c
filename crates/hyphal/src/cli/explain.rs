//! `hyphal explain`.

use std::path::PathBuf;

use clap::{ArgGroup, Args, ValueEnum};
use hyphal::data::{Dataset, InputRow, Level};
use hyphal::explain::{Explainer, Explanation, Fidelity, Method, Subject};
use hyphal::task::Kind;
use hyphal::{Error, Result};

use crate::arguments::Common;
use crate::output;
use crate::predict::Question;

const FEATURES_SHOWN: usize = 8;

#[derive(Args)]
#[command(group = ArgGroup::new("subject").args(["node", "graph"]).required(true).multiple(true))]
pub struct Flags {
    /// The id of the node to explain
    #[arg(long, value_name = "ID", allow_hyphen_values = true)]
    node: Option<String>,
    /// The graph to explain, or that has the node: its id or SMILES, or else its row, counted from 0
    #[arg(long, value_name = "ID", allow_hyphen_values = true)]
    graph: Option<String>,
    /// How importance is found
    #[arg(long, ignore_case = true, default_value = "integrated-gradients")]
    method: MethodName,
    /// The class, label or quantity to explain [default: the likeliest class, or the only target]
    #[arg(long, value_name = "NAME")]
    output: Option<String>,
    /// Measure the fidelity of this many of the most important edges
    #[arg(long, value_name = "K", default_value_t = 10)]
    top: usize,
    /// Draw the explanation in this SVG file
    #[arg(long, value_name = "FILE.svg")]
    picture: Option<PathBuf>,
    #[command(flatten)]
    question: Question,
}

#[derive(Clone, Copy, ValueEnum)]
enum MethodName {
    IntegratedGradients,
    Gnnexplainer,
    Attention,
    Influence,
    Occlusion,
}

pub fn run(
    Flags { node, graph, method, output, top, picture, question }: Flags,
    common: &Common,
) -> Result<()> {
    output::check_destination(picture.as_deref(), question.inputs().chain(question.out.as_deref()))?;
    let (predictor, dataset) = question.open(common)?;
    let graph = graph.map(|id| find_graph(&dataset, &id)).transpose()?;
    let subject = match node {
        Some(id) if predictor.kind() == Kind::Node => Subject::Node(find_node(&dataset, &id, graph)?),
        Some(_) => Subject::Node(0),
        None => Subject::Graph(graph.unwrap_or_default()),
    };
    let method = match method {
        MethodName::IntegratedGradients => Method::IntegratedGradients,
        MethodName::Gnnexplainer => Method::GnnExplainer,
        MethodName::Attention => Method::Attention,
        MethodName::Influence => Method::Influence,
        MethodName::Occlusion => Method::Occlusion,
    };
    let explainer =
        output.into_iter().fold(Explainer::new(&predictor).method(method).top(top), Explainer::output);
    let explanation = explainer.explain(&dataset, subject)?;
    explanation.warnings.iter().for_each(|warning| output::remark("warning", warning));
    picture.iter().try_for_each(|path| explanation.save_picture(path))?;
    describe(&explanation);
    output::table(common, question.out.as_deref(), &explanation.table(), &explanation)
}

fn describe(Explanation { subject, output, value, fidelity, features, .. }: &Explanation) {
    let Fidelity { edges, plus, minus, .. } = fidelity;
    output::remark("note", format!("for {subject:?}, {output:?} is {value:.4}"));
    output::remark(
        "note",
        format!("fidelity of the top {edges} edges: {plus:.4} without them, {minus:.4} with only them"),
    );
    let shown = features
        .iter()
        .take(FEATURES_SHOWN)
        .map(|feature| format!("{:?} {:.4}", feature.name, feature.effect));
    if !features.is_empty() {
        output::remark(
            "note",
            format!("features: {} (--json has all)", shown.collect::<Vec<_>>().join(", ")),
        );
    }
}

fn find_graph(dataset: &Dataset, id: &str) -> Result<u32> {
    let by_id = [dataset.graph_ids()].into_iter().chain(dataset.smiles()).flat_map(|ids| ids.find(id)).next();
    let rows = dataset.input_rows(Level::Graph);
    let cause = match (by_id, id.parse().ok().and_then(|row: usize| rows.get(row))) {
        (Some(graph), _) | (None, Some(&InputRow::Read(graph))) => return Ok(graph),
        (None, Some(InputRow::Skipped { reason, .. })) => format!("row {id} could not be read: {reason}"),
        (None, None) => format!("{id:?} is no graph's id, and no row's number below {}", rows.len()),
    };
    Err(Error::new("--graph", cause))
}

/// Of two kinds of node, only the one that gets predictions is among the input's rows.
fn find_node(dataset: &Dataset, id: &str, graph: Option<u32>) -> Result<u32> {
    let (rows, offsets) = (dataset.input_rows(Level::Node), dataset.graph().member_offsets());
    let is_in_graph = |node: &u32| {
        graph.is_none_or(|graph| (offsets[graph as usize]..offsets[graph as usize + 1]).contains(node))
    };
    let mut found = dataset.node_ids().find(id);
    found.retain(|&node| is_in_graph(&node) && rows.contains(&InputRow::Read(node)));
    match found[..] {
        [node] => Ok(node),
        [] => Err(Error::new("--node", format!("no node that gets a prediction has the id {id:?}"))),
        _ => Err(Error::new(
            "--node",
            format!("{} nodes have the id {id:?}: name its graph with --graph", found.len()),
        )),
    }
}
