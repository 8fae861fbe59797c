//! Runs a pass as a kernel that is generated for it.
//!
//! [`outline`] keeps what the kernel depends on, [`seating`] shares its columns out among threads, and
//! [`generate`] writes it. [`edges`] cuts the hubs' rows, so that no team has much more to do than another.

mod edges;
mod generate;
mod outline;
mod seating;

use std::hash::{DefaultHasher, Hash, Hasher};
use std::ops::Range;
use std::sync::Arc;

use super::Card;
use super::axis::reduce;
use super::driver::THREADS;
use super::entries::full;
use super::launch::{Argument, Launch, MOST_SUMMING_BLOCKS, blocks_for, launch};
use super::product::multiply;
use crate::Result;
use crate::array::{Array, Csr, Pattern};
use crate::function::Binary;
use crate::graph::{End, Structure};
use crate::message::{Combine, Formula, Id, Output, Pass, Place, Sink, Term};
pub(super) use edges::Edges;
use edges::Grouping;
pub(crate) use edges::Mirrors;
use generate::{combine_name, generate};
use outline::{Call, Index, Outline, Target};
use seating::Seating;

/// A message reads a table of up to this many entries in place, and each team sums a gradient for it.
pub(crate) const LARGEST_LOOKUP: usize = 2048;
/// Of all teams' sums, and of the rows that are listed for one outer product.
const MOST_SCRATCH_ENTRIES: usize = 4 << 20;

struct Plan {
    seating: Seating,
    name: String,
    definition: String,
}

/// The kernels that have been generated.
#[derive(Default)]
pub(super) struct Plans(Vec<(Outline, Arc<Plan>)>);

impl Plans {
    fn get(&mut self, outline: &Outline) -> Result<Arc<Plan>> {
        if let Some((_, plan)) = self.0.iter().find(|(known, _)| known == outline) {
            return Ok(plan.clone());
        }
        let (seating, mut hasher) = (Seating::new(outline), DefaultHasher::new());
        generate("", outline, &seating)?.hash(&mut hasher);
        let name = format!("message{}", hasher.finish());
        let plan = Arc::new(Plan { definition: generate(&name, outline, &seating)?, name, seating });
        self.0.push((outline.clone(), plan.clone()));
        Ok(plan)
    }
}

struct Sweep<'a> {
    card: Card,
    edges: Edges<'a>,
    pass: &'a Pass<'a>,
    inputs: &'a [Array],
}

impl<'a> Sweep<'a> {
    fn prepare(&self, targets: &[(Target, Id)]) -> Result<(Call<'a>, Arc<Plan>)> {
        let Pass { formula, grouped_by, .. } = *self.pass;
        let weights = |kind| {
            self.edges.graph.expect("only a graph's messages read weights").weights(
                kind,
                grouped_by,
                formula.dtype,
            )
        };
        let mut call =
            Call::new(formula, grouped_by, targets.iter().map(|&(_, term)| term), self.inputs, weights)?;
        targets.iter().for_each(|&(target, term)| call.aim(target, term));
        let plan = self.card.plans().get(&call.outline)?;
        Ok((call, plan))
    }

    fn launch(
        &self,
        (call, plan): &(Call, Arc<Plan>),
        pieces: Range<usize>,
        blocks: usize,
        targets: &[Argument],
    ) -> Result<()> {
        let grouping = &*self.edges.grouping;
        let ids = if call.outline.needs_ids() { self.edges.ids(self.card)? } else { None };
        let slots = grouping.hubs.as_ref().map(|hubs| &hubs.slots);
        let (starts, columns) = (Some(grouping.starts()), Some(&grouping.columns));
        let graph = [starts, grouping.rows(), slots, columns, grouping.positions.as_ref(), ids.as_deref()];
        Launch::new(self.card, call.outline.dtype, plan.name.clone())
            .defined_by(&plan.definition)
            .with(&graph.map(Into::into))?
            .with(&[pieces.start.into(), pieces.len().into()])?
            .with(&call.arguments())?
            .with(targets)?
            .queue(blocks)
    }

    /// A matrix for each output.
    fn run(&self) -> Result<Vec<Array>> {
        let Pass { outputs, grouped_by, .. } = *self.pass;
        let direct: Vec<_> =
            outputs.iter().filter_map(|output| Some((Target::of(output, grouped_by)?, *output))).collect();
        let mut results = if direct.is_empty() { Vec::new() } else { self.collect(&direct)? }.into_iter();
        let result = |output: &Output| match output.sink {
            Sink::Outer(left) => self.outer_product([left, output.term]),
            _ => Ok(results.next().expect("each of the others has a result")),
        };
        outputs.iter().map(result).collect()
    }

    fn collect(&self, outputs: &[(Target, Output)]) -> Result<Vec<Array>> {
        let (card, formula, grouping) = (self.card, self.pass.formula, &*self.edges.grouping);
        let targets: Vec<_> = outputs.iter().map(|&(target, output)| (target, output.term)).collect();
        let prepared = self.prepare(&targets)?;
        let Seating { team, tiles, .. } = prepared.1.seating;
        let summed_rows = |target| match target {
            Target::Total => 1,
            Target::Table(rows) => rows,
            _ => 0,
        };
        let summed: usize =
            targets.iter().map(|&(target, term)| summed_rows(target) * formula.width(term)).sum();
        let mut blocks = blocks_for(grouping.count(), team * tiles);
        if let Some(teams) = MOST_SCRATCH_ENTRIES.checked_div(summed) {
            blocks = blocks.min(MOST_SUMMING_BLOCKS).min(teams * team / THREADS).max(1);
        }
        let teams = blocks * THREADS / team;

        let mut arrays = Vec::new();
        for &(target, term) in &targets {
            let rows = |count| card.blank(&[count, formula.width(term)], formula.dtype);
            arrays.push(match target {
                Target::Nodes(_) => (
                    rows(grouping.row_count)?,
                    grouping.hubs.as_ref().map(|hubs| rows(hubs.slot_count)).transpose()?,
                ),
                Target::Edges(_) => (rows(grouping.edge_count())?, None),
                Target::Total | Target::Table(_) => (rows(teams * summed_rows(target))?, None),
            });
        }
        let mut arguments: Vec<Argument> = Vec::new();
        for ((out, pieces), (_, output)) in arrays.iter().zip(outputs) {
            arguments.push(out.into());
            match output.sink {
                Sink::Nodes(_) => arguments.push(pieces.as_ref().into()),
                Sink::Table { index, .. } => arguments.push((&self.inputs[index]).into()),
                _ => {}
            }
        }
        self.launch(&prepared, 0..grouping.count(), blocks, &arguments)?;

        let finish = |((out, pieces), (target, _)): ((Array, Option<Array>), (Target, Id))| {
            let (rows, width) = (summed_rows(target), out.width());
            match (target, pieces.zip(grouping.hubs.as_ref())) {
                (Target::Nodes(combine), Some((pieces, hubs))) => {
                    let combine = combine_name(combine);
                    launch!(
                        card, out.dtype(), "join<{combine}, {width}>", blocks_for(hubs.count, width);
                        &out, &pieces, &hubs.own_rows, &hubs.first_slots, hubs.count,
                    )
                    .map(|()| out)
                }
                (Target::Nodes(_) | Target::Edges(_), _) => Ok(out),
                _ => reduce(card, "Sum", (&out, None), [1, teams, rows * width], &[rows, width]),
            }
        };
        arrays.into_iter().zip(targets).map(finish).collect()
    }

    /// Lists both terms for some edges at a time, and has cuBLAS add their product.
    fn outer_product(&self, terms: [Id; 2]) -> Result<Array> {
        let (card, formula, bounds) = (self.card, self.pass.formula, &self.edges.grouping.bounds);
        let prepared = self.prepare(&terms.map(|term| (Target::Edges(Index::Listed), term)))?;
        let Seating { team, tiles, .. } = prepared.1.seating;
        let widths = terms.map(|term| formula.width(term));
        let out = full(card, 0.0, &widths, formula.dtype)?;
        let (mut first, most_edges) = (0, MOST_SCRATCH_ENTRIES / (widths[0] + widths[1]));
        while first + 1 < bounds.len() {
            let fitting =
                bounds[first + 1..].partition_point(|&end| ((end - bounds[first]) as usize) <= most_edges);
            let pieces = first..first + fitting.max(1);
            let count = (bounds[pieces.end] - bounds[first]) as usize;
            first = pieces.end;
            if count > 0 {
                let [left, right] = widths.map(|width| card.blank(&[count, width], formula.dtype));
                let (lists, blocks) = ([&left?, &right?], blocks_for(pieces.len(), team * tiles));
                self.launch(&prepared, pieces, blocks, &lists.map(Into::into))?;
                multiply(card, (&out, true), lists, [true, false], [1, widths[0], widths[1], count])?;
            }
        }
        Ok(out)
    }
}

pub(crate) fn run_pass(card: Card, graph: &Structure, pass: &Pass, inputs: &[Array]) -> Result<Vec<Array>> {
    Sweep { card, edges: Edges::of_graph(card, graph, pass.grouped_by)?, pass, inputs }.run()
}

/// For each node at one end, the sum of `x`'s rows at the other, each times its edge's weight if there are any.
fn weighted_sum(card: Card, edges: Edges, end: End, x: &Array, weights: Option<&Array>) -> Result<Array> {
    let mut formula = Formula::new(x.dtype());
    let other = if end == End::Source { End::Destination } else { End::Source };
    let mut term = formula.push(Term::Load { input: 0, place: Place::Node(other) }, x.width());
    if weights.is_some() {
        let weight = formula.push(Term::Load { input: 1, place: Place::Position }, 1);
        term = formula.combine(Binary::Mul, term, weight);
    }
    let pass = Pass {
        formula: &formula,
        grouped_by: end,
        outputs: &[Output { term, sink: Sink::Nodes(Combine::Sum) }],
    };
    let inputs: Vec<Array> = std::iter::once(x).chain(weights).cloned().collect();
    Ok(Sweep { card, edges, pass: &pass, inputs: &inputs }.run()?.remove(0))
}

/// A sparse matrix times a dense one or, by its sources, its transpose times one.
pub(super) fn sparse_product(
    card: Card,
    pattern: &Pattern,
    end: End,
    sparse: &Array,
    dense: &Array,
) -> Result<Array> {
    weighted_sum(card, Edges::of_pattern(card, pattern, end)?, end, dense, Some(sparse))
}

/// For each row of `csr`, the sum of the rows of `x` that it lists.
pub(crate) fn sum_rows(card: Card, csr: &Csr, x: &Array) -> Result<Array> {
    if x.width() == 0 {
        return card.blank(&[csr.rows(), 0], x.dtype());
    }
    let edges = Edges { grouping: Arc::new(Grouping::new(card, csr, None)?), graph: None };
    weighted_sum(card, edges, End::Destination, x, None)
}

/// Whether the card would wait on one warp in [`edge_softmax`], which does not cut rows.
pub(crate) fn has_giant_hub(card: Card, graph: &Structure) -> Result<bool> {
    Ok(Edges::of_graph(card, graph, End::Destination)?.grouping.longest_row > 4096)
}

fn softmax(card: Card, graph: &Structure, x: &Array, gradient: Option<&Array>) -> Result<Array> {
    let (grouping, out) =
        (Edges::of_graph(card, graph, End::Destination)?.grouping, card.blank(x.shape(), x.dtype())?);
    let (width, lanes, nodes) = (x.width(), x.width().next_power_of_two(), grouping.row_count);
    launch!(card, x.dtype(), "edge_softmax<{width}, {lanes}>", blocks_for(nodes, 32); &out, x, gradient, &grouping.offsets, nodes)?;
    Ok(out)
}

pub(crate) fn edge_softmax(card: Card, graph: &Structure, scores: &Array) -> Result<Array> {
    softmax(card, graph, scores, None)
}

pub(crate) fn edge_softmax_gradient(
    card: Card,
    graph: &Structure,
    weights: &Array,
    gradient: &Array,
) -> Result<Array> {
    softmax(card, graph, weights, Some(gradient))
}
