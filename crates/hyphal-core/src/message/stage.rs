//! A formula that ends in one reduction, and the passes that give its gradients by recomputing it.

use super::lower::WIDEST_KEPT;
use super::{Combine, Formula, Id, Output, Pass, Place, Sink, Term};
use crate::array::Array;
use crate::function::{Algebra, Binary, Unary};
use crate::graph::{End, Structure};
use crate::{Result, execute};

pub(crate) struct Stage {
    pub formula: Formula,
    /// Its sink is [`Sink::Nodes`] or [`Sink::Edges`].
    pub output: Output,
}

const DESTINATION: Place = Place::Node(End::Destination);

fn by_destination(
    graph: &Structure,
    formula: &Formula,
    outputs: &[Output],
    inputs: &[Array],
) -> Result<Vec<Array>> {
    execute::run_pass(graph, &Pass { formula, grouped_by: End::Destination, outputs }, inputs)
}

/// A formula that is being extended with its gradient, and the arrays that it reads.
struct Derivation {
    formula: Formula,
    inputs: Vec<Array>,
}

impl Derivation {
    fn load(&mut self, array: Array, place: Place) -> Id {
        let term = self.formula.push(Term::Load { input: self.inputs.len(), place }, array.width());
        self.inputs.push(array);
        term
    }

    fn reduce(&self, graph: &Structure, term: Id, combine: Combine) -> Result<Array> {
        Ok(by_destination(
            graph,
            &self.formula,
            &[Output { term, sink: Sink::Nodes(combine) }],
            &self.inputs,
        )?
        .remove(0))
    }

    /// A term that gives each edge the reduction of `term` over its destination's edges.
    fn reduced(&mut self, graph: &Structure, term: Id, combine: Combine) -> Result<Id> {
        Ok(self.load(self.reduce(graph, term, combine)?, DESTINATION))
    }

    /// The gradient for each edge's message, from that for the stage's output.
    fn seed(
        &mut self,
        graph: &Structure,
        Output { term, sink }: Output,
        output: Array,
        gradient: Array,
    ) -> Result<Id> {
        if let Sink::Nodes(Combine::Min | Combine::Max) = sink {
            // Ties share the gradient, which is divided once for each node.
            let best = self.load(output, DESTINATION);
            let wins = self.formula.combine(Binary::Equal, term, best);
            let winners = self.reduce(graph, wins, Combine::Sum)?;
            let shares =
                execute::binary(Binary::Div, &gradient.reshaped(winners.shape()), &winners, winners.shape())?;
            let share = self.load(shares, DESTINATION);
            return Ok(self.formula.combine(Binary::Mul, wins, share));
        }
        let incoming = self.load(gradient, if let Sink::Edges(place) = sink { place } else { DESTINATION });
        let factor = match sink {
            Sink::Nodes(Combine::Product) => {
                // Dividing the product by a message fails at zero, so zeros are counted apart.
                let zero = self.formula.push(Term::Constant(0.0), 1);
                let is_zero = self.formula.combine(Binary::Equal, term, zero);
                let divisor = self.formula.combine(Binary::Add, term, is_zero);
                let (product, zeros) = (
                    self.reduced(graph, divisor, Combine::Product)?,
                    self.reduced(graph, is_zero, Combine::Sum)?,
                );
                let others = self.formula.combine(Binary::Div, product, divisor);
                let no_other_zero = self.formula.combine(Binary::Equal, zeros, is_zero);
                self.formula.combine(Binary::Mul, others, no_other_zero)
            }
            _ => return Ok(incoming),
        };
        Ok(self.formula.combine(Binary::Mul, incoming, factor))
    }
}

/// What to compute for an input's gradient, and the end whose pass must do it, if it matters.
struct Contribution {
    input: usize,
    end: Option<End>,
    output: Output,
}

/// Adds to `formula` the chain rule from `result`, whose gradient is `seed`, back to the needed inputs.
fn differentiate(
    formula: &mut Formula,
    result: Id,
    seed: Id,
    needed: &[bool],
    rows: impl Fn(usize) -> usize,
) -> Result<Vec<Contribution>> {
    let mut varies: Vec<bool> = Vec::new();
    for id in 0..=result {
        let term = formula.term(id);
        varies.push(
            term.input().is_some_and(|input| needed[input]) || term.operands().any(|operand| varies[operand]),
        );
    }
    let mut adjoints = vec![None; result + 1];
    adjoints[result] = Some(seed);
    let mut contributions = Vec::new();
    for id in (0..=result).rev() {
        let Some(adjoint) = adjoints[id].filter(|_| varies[id]) else { continue };
        let term = formula.term(id);
        if let Some(input) = term.input().filter(|&input| needed[input]) {
            let (end, sink) = match term {
                Term::Load { place: Place::Node(end), .. } => (Some(end), Sink::Nodes(Combine::Sum)),
                Term::Load { place: Place::Shared, .. } => (None, Sink::Total),
                Term::Load { place: Place::Lookup(index), .. } => {
                    (None, Sink::Table { index, rows: rows(input) })
                }
                Term::Load { place, .. } => (None, Sink::Edges(place)),
                Term::Matmul { x, .. } => (None, Sink::Outer(x)),
                _ => unreachable!("no other term reads an input"),
            };
            contributions.push(Contribution { input, end, output: Output { term: adjoint, sink } });
        }
        for (side, operand) in term.operands().enumerate().filter(|&(_, operand)| varies[operand]) {
            let width = formula.width(operand);
            let addend = match term {
                Term::Unary(function, x) => Some(unary_gradient(formula, function, [x, id], adjoint)?),
                // A square's two sides have one gradient.
                Term::Binary(Binary::Mul, a, b) if a == b => (side == 0).then(|| {
                    let doubled = formula.combine(Binary::Add, adjoint, adjoint);
                    formula.combine(Binary::Mul, a, doubled)
                }),
                Term::Binary(function, a, b) => formula.binary_gradient(function, side, &[a, b], &adjoint)?,
                Term::Spread(_) => Some(formula.push(Term::Fold(adjoint), width)),
                Term::Fold(_) => Some(formula.push(Term::Spread(adjoint), width)),
                Term::Dropout(dropout, _) => Some(formula.push(Term::Dropout(dropout, adjoint), width)),
                Term::Matmul { input, transposed, .. } => {
                    Some(formula.push(Term::Matmul { x: adjoint, input, transposed: !transposed }, width))
                }
                Term::Load { .. } | Term::Constant(_) | Term::Weight(_) => None,
            };
            adjoints[operand] = match (adjoints[operand], addend) {
                (Some(total), Some(addend)) => Some(formula.combine(Binary::Add, total, addend)),
                (total, addend) => total.or(addend),
            };
        }
    }
    Ok(contributions)
}

/// Where the slope follows from the function's value, the pass needs only one exponential for both.
fn unary_gradient(formula: &mut Formula, function: Unary, [x, value]: [Id; 2], adjoint: Id) -> Result<Id> {
    match function.slope_from_value() {
        Some(function) => Ok(formula.combine(function, value, adjoint)),
        None => formula.unary_gradient(function, &x, &adjoint),
    }
}

impl Stage {
    pub fn forward(&self, graph: &Structure, inputs: &[Array]) -> Result<Array> {
        Ok(by_destination(graph, &self.formula, &[self.output], inputs)?.remove(0))
    }

    pub fn gradient_reads_output(&self) -> bool {
        matches!(self.output.sink, Sink::Nodes(Combine::Min | Combine::Max))
    }

    /// For each input, whether the gradients need its values. Those of a weighted sum, for one, don't.
    pub fn gradient_reads(&self, needed: &[bool]) -> Result<Vec<bool>> {
        let mut formula = self.formula.clone();
        let result = self.output.term;
        let seed = match self.output.sink {
            Sink::Nodes(Combine::Sum) | Sink::Edges(_) => {
                // A stand-in for the gradient, which no other term can be.
                formula.push(Term::Load { input: needed.len(), place: Place::Edge }, formula.width(result))
            }
            _ => result,
        };
        let contributions = differentiate(&mut formula, result, seed, needed, |_| 0)?;
        let reached =
            formula.reached(contributions.iter().flat_map(|contribution| contribution.output.terms()));
        let indexes = |input| {
            contributions
                .iter()
                .any(|each| matches!(each.output.sink, Sink::Table { index, .. } if index == input))
        };
        Ok((0..needed.len())
            .map(|input| seed == result || indexes(input) || formula.reads(&reached, input))
            .collect())
    }

    pub fn backward(
        self,
        graph: &Structure,
        inputs: Vec<Array>,
        output: Array,
        gradient: Array,
        needed: &[bool],
        mut so_far: impl FnMut(usize) -> Option<Array>,
    ) -> Result<Vec<Option<Array>>> {
        let mut derivation = Derivation { formula: self.formula, inputs };
        let seed = derivation.seed(graph, self.output, output, gradient)?;
        let rows = |input: usize| derivation.inputs[input].rows();
        let mut contributions = differentiate(&mut derivation.formula, self.output.term, seed, needed, rows)?;
        // Adding wide rows of edges here saves a pass over all of them.
        for Contribution { input, output, .. } in &mut contributions {
            if matches!(output.sink, Sink::Edges(Place::Edge))
                && derivation.formula.width(output.term) > WIDEST_KEPT
                && let Some(total) = so_far(*input)
            {
                let total = derivation.load(total, Place::Edge);
                output.term = derivation.formula.combine(Binary::Add, total, output.term);
            }
        }
        let Derivation { formula, inputs } = derivation;

        // Sums into sources need a pass of their own, so that no two threads add to one row. What
        // can go with either pass goes with one that is needed anyway.
        let needs = |end| contributions.iter().any(|contribution| contribution.end == Some(end));
        let default =
            if needs(End::Source) && !needs(End::Destination) { End::Source } else { End::Destination };
        let mut gradients: Vec<Option<Array>> = vec![None; needed.len()];
        for end in [End::Destination, End::Source] {
            let (targets, outputs): (Vec<usize>, Vec<Output>) = contributions
                .iter()
                .filter(|each| each.end.unwrap_or(default) == end)
                .map(|each| (each.input, each.output))
                .unzip();
            if outputs.is_empty() {
                continue;
            }
            let arrays = execute::run_pass(
                graph,
                &Pass { formula: &formula, grouped_by: end, outputs: &outputs },
                &inputs,
            )?;
            for (input, array) in targets.into_iter().zip(arrays) {
                let addend = array.reshaped(inputs[input].shape());
                drop(array);
                gradients[input] = Some(match gradients[input].take() {
                    Some(total) => execute::accumulate(total, addend)?,
                    None => addend,
                });
            }
        }
        Ok(gradients)
    }
}
