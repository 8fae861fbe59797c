//! Checks a message against its graph and tensors, and runs it as stages.

use std::sync::Arc;

use super::median::medians;
use super::relational::lower_relational;
use super::spline::lower_splines;
use super::{Combine, Expression, Formula, Id, Message, Output, Place, Reduce, Role, Sink, Stage, Term};
use crate::array::{Array, Shape, entry_count, stacked};
use crate::autodiff::{Step, Value};
use crate::error::{ensure, refuse};
use crate::function::{Binary, Unary};
use crate::graph::{EdgeWeight, End, Fact, Structure};
use crate::tensor::{check_floats, destination_rows};
use crate::{DType, Error, Graph, Result, Rows, Scope, Tensor, cuda, execute};

/// Up to this width a softmax keeps its result for each edge. Wider ones keep two rows for each
/// node and recompute it.
pub(super) const WIDEST_KEPT: usize = 16;

/// A term, and the shape that the user sees it in.
#[derive(Clone)]
struct Shaped {
    id: Id,
    shape: Shape,
}

struct Lowering<'a> {
    operation: &'static str,
    graph: &'a Arc<Structure>,
    formula: Formula,
    inputs: Vec<Value>,
}

/// Runs a message, reduced or with a row for each edge.
pub(crate) fn lower(
    operation: &'static str,
    graph: &Graph,
    message: &Message,
    reduce: Option<Reduce>,
    tensors: &[&Tensor],
    scope: Option<&Scope>,
) -> Result<Value> {
    ensure!(message.roles.len() == tensors.len(), operation, "the message has the wrong number of inputs");
    if !message.bases.is_empty() {
        return lower_splines(operation, graph, message, reduce, tensors, scope);
    }
    if let Some(relational) = message.relational {
        return lower_relational(operation, graph, (message, relational), reduce, tensors, scope);
    }
    let dtype = if tensors.is_empty() {
        scope.map_or(DType::F32, Scope::dtype)
    } else {
        check_floats(operation, tensors)?
    };
    let mut lowering =
        Lowering { operation, graph: &graph.structure, formula: Formula::new(dtype), inputs: Vec::new() };
    let loads = tensors
        .iter()
        .zip(&message.roles)
        .map(|(tensor, &role)| lowering.input(graph, tensor, role))
        .collect::<Result<Vec<_>>>()?;
    let mut values = Vec::with_capacity(message.expressions.len());
    for &expression in &message.expressions {
        values.push(lowering.expression(expression, &message.shapes, &values, &loads, scope)?);
    }
    let Shaped { id, shape } = lowering.earlier(&values, message.result)?;
    let value = match reduce {
        Some(reduce) => lowering.reduce(reduce, id)?,
        None => lowering.stage(id, Sink::Edges(Place::Edge))?,
    };
    let shape = stacked(value.array.rows(), &shape);
    if value.array.shape() == &shape[..] { Ok(value) } else { value.then(Step::Reshape(shape)) }
}

impl Lowering<'_> {
    fn earlier(&self, values: &[Shaped], index: usize) -> Result<Shaped> {
        values
            .get(index)
            .cloned()
            .ok_or_else(|| Error::new(self.operation, "the message refers to a value that it lacks"))
    }

    fn load(&mut self, value: Value, place: Place) -> Id {
        let width =
            if place == Place::Shared { value.array.shape().iter().product() } else { value.array.width() };
        self.inputs.push(value);
        self.formula.push(Term::Load { input: self.inputs.len() - 1, place }, width)
    }

    fn input(&mut self, graph: &Graph, tensor: &Tensor, role: Role) -> Result<Shaped> {
        let (operation, edges, shape) = (self.operation, &self.graph.edges, tensor.dims());
        let (method, kind, count, place) = match role {
            Role::Source => ("source", Rows::Nodes, edges.source_count(), Place::Node(End::Source)),
            Role::Destination => {
                ("destination", Rows::Nodes, edges.destination_count(), Place::Node(End::Destination))
            }
            Role::Edge => ("value", Rows::Edges, edges.count(), Place::Edge),
            Role::Shared => ("shared", Rows::Other, 0, Place::Shared),
        };
        let own = tensor.row_kind();
        ensure!(
            own == kind || own == Rows::Other,
            operation,
            "edge.{method}() was given a tensor whose rows are {own}"
        );
        let row_shape = if role == Role::Shared { shape } else { shape.get(1..).unwrap_or_default() };
        ensure!(
            !row_shape.contains(&0),
            operation,
            "edge.{method}() was given a tensor of the shape {shape:?}, which has no columns"
        );
        let narrowed = if role == Role::Destination { destination_rows(graph, tensor)? } else { None };
        ensure!(
            role == Role::Shared || narrowed.is_some() || shape.first() == Some(&count),
            operation,
            "edge.{method}() needs a row for each of {count} {kind}, but was given the shape {shape:?}"
        );
        let id = match (narrowed, tensor.pending_lookup().filter(|_| role == Role::Edge)) {
            (Some(value), _) => self.load(value, place),
            (_, Some((table, index))) => {
                self.inputs.push(Value::constant(index));
                self.load(table, Place::Lookup(self.inputs.len() - 1))
            }
            _ => self.load(tensor.value()?.clone(), place),
        };
        Ok(Shaped { id, shape: row_shape.into() })
    }

    fn expression(
        &mut self,
        expression: Expression,
        shapes: &[Vec<usize>],
        values: &[Shaped],
        loads: &[Shaped],
        scope: Option<&Scope>,
    ) -> Result<Shaped> {
        let single = |id| Shaped { id, shape: Shape::from([1].as_slice()) };
        Ok(match expression {
            Expression::Load { input } => self.earlier(loads, input)?,
            Expression::Constant(number) => {
                Shaped { id: self.formula.push(Term::Constant(number), 1), shape: Shape::new() }
            }
            Expression::Weight(kind) => single(self.formula.push(Term::Weight(kind), 1)),
            Expression::Unary(function, x) => {
                let x = self.earlier(values, x)?;
                Shaped { id: self.formula.apply(function, x.id), ..x }
            }
            Expression::Binary(function, a, b) => {
                self.binary(function.name(), function, self.earlier(values, a)?, self.earlier(values, b)?)?
            }
            Expression::Dot(a, b) => {
                let Shaped { id, mut shape } =
                    self.binary("dot", Binary::Mul, self.earlier(values, a)?, self.earlier(values, b)?)?;
                shape.pop();
                shape.push(1);
                Shaped { id: self.formula.push(Term::Fold(id), shape.iter().product()), shape }
            }
            Expression::Softmax(x) => {
                let x = self.earlier(values, x)?;
                Shaped { id: self.softmax(x.id)?, ..x }
            }
            Expression::Dropout(probability, x) => {
                let x = self.earlier(values, x)?;
                let Some(scope) = scope else { refuse!(self.operation, "dropout needs a scope") };
                match scope.draw_dropout(probability)? {
                    Some(dropout) => Shaped {
                        id: self.formula.push(Term::Dropout(dropout, x.id), self.formula.width(x.id)),
                        ..x
                    },
                    None => x,
                }
            }
            Expression::Reshape(x, place) => {
                let (x, shape) = (self.earlier(values, x)?, shapes.get(place).map_or(&[][..], Vec::as_slice));
                let fits = entry_count(shape)? == self.formula.width(x.id);
                ensure!(fits, self.operation, "a value of the shape {:?} can't become {shape:?}", x.shape);
                Shaped { shape: shape.into(), ..x }
            }
            Expression::ByRelation { .. } | Expression::OfRelation { .. } => {
                refuse!(self.operation, "the message reads relations, but is not marked so")
            }
            Expression::BySpline { .. } => refuse!(self.operation, "the message has a spline, but no basis"),
            Expression::Matmul { x, input } => {
                let (x, weight) = (self.earlier(values, x)?, self.earlier(loads, input)?);
                match (self.formula.term(weight.id), &weight.shape[..]) {
                    (Term::Load { input, place: Place::Shared }, &[inputs, outputs])
                        if inputs == self.formula.width(x.id) =>
                    {
                        let id =
                            self.formula.push(Term::Matmul { x: x.id, input, transposed: false }, outputs);
                        Shaped { id, shape: Shape::from([outputs].as_slice()) }
                    }
                    _ => refuse!(
                        self.operation,
                        "matmul can't multiply a value of the shape {:?} by a weight of {:?}",
                        x.shape,
                        weight.shape
                    ),
                }
            }
        })
    }

    fn binary(&mut self, name: &str, function: Binary, a: Shaped, b: Shaped) -> Result<Shaped> {
        let size = |value: &Shaped| (self.formula.width(value.id), value.shape.len());
        let (narrow, wide) = if size(&a) < size(&b) { (&a, &b) } else { (&b, &a) };
        // The narrow shape must be the start of the wide one, followed by ones.
        let start = narrow.shape.iter().rposition(|&size| size != 1).map_or(0, |last| last + 1);
        let fits = start == 0
            || narrow.shape.len() == wide.shape.len() && narrow.shape[..start] == wide.shape[..start];
        ensure!(
            fits,
            self.operation,
            "{name} can't combine values of the shapes {:?} and {:?} on an edge",
            a.shape,
            b.shape
        );
        Ok(Shaped { id: self.formula.combine(function, a.id, b.id), shape: wide.shape.clone() })
    }

    fn stage(&self, term: Id, sink: Sink) -> Result<Value> {
        let reached = self.formula.reached([term]);
        let used = |(input, value): (usize, &Value)| match self.formula.reads(&reached, input) {
            true => value.clone(),
            false => Value::constant(value.array.hollow()),
        };
        let mut inputs: Vec<Value> = self.inputs.iter().enumerate().map(used).collect();
        if inputs.is_empty() {
            inputs.push(Value::constant(Array::blank(&[0], self.formula.dtype)?));
        }
        let stage = Stage { formula: self.formula.clone(), output: Output { term, sink } };
        Value::apply(Step::Message(self.graph.clone(), stage), &inputs.iter().collect::<Vec<_>>())
    }

    /// A term for the row that each edge's destination has in `value`.
    fn at_destination(&mut self, value: Value) -> Id {
        self.load(value, Place::Node(End::Destination))
    }

    fn softmax(&mut self, score: Id) -> Result<Id> {
        let card = execute::card_of(self.inputs.iter().map(|input| &input.array));
        let is_lopsided = card.map_or(Ok(false), |card| cuda::has_giant_hub(card, self.graph))?;
        if self.formula.width(score) <= WIDEST_KEPT && !is_lopsided {
            let weights = self
                .stage(score, Sink::Edges(Place::Position))?
                .then(Step::EdgeSoftmax(self.graph.clone()))?;
            return Ok(self.load(weights, Place::Position));
        }
        let largest = self.at_destination(self.stage(score, Sink::Nodes(Combine::Max))?.detached());
        let shifted = self.formula.combine(Binary::Sub, score, largest);
        let exponential = self.formula.apply(Unary::Exp, shifted);
        let total = self.at_destination(self.stage(exponential, Sink::Nodes(Combine::Sum))?);
        Ok(self.formula.combine(Binary::Div, exponential, total))
    }

    /// A product as its one wide factor, and the narrow ones that are spread over it.
    fn factors(&self, term: Id) -> (Id, Vec<Id>) {
        let Term::Binary(Binary::Mul, a, b) = self.formula.term(term) else { return (term, Vec::new()) };
        let (wide, narrow) = match [a, b].map(|factor| self.formula.term(factor)) {
            [Term::Spread(narrow), _] => (b, narrow),
            [_, Term::Spread(narrow)] => (a, narrow),
            _ => return (term, Vec::new()),
        };
        let (wide, mut all) = self.factors(wide);
        all.push(narrow);
        (wide, all)
    }

    /// Keeps each edge's coefficients, if a message is just its source's row under a few of them. The sum and its
    /// gradients then take one pass over the wide rows each, as attention does.
    fn with_kept_coefficients(&mut self, message: Id) -> Result<Id> {
        let (wide, narrow) = self.factors(message);
        let is_kept = |id| matches!(self.formula.term(id), Term::Load { place: Place::Position, .. });
        let has_kernel = match narrow[..] {
            [] => true,
            [only] if let Term::Dropout(_, weights) = self.formula.term(only) => is_kept(weights),
            [only] => is_kept(only) || matches!(self.formula.term(only), Term::Weight(_)),
            _ => false,
        };
        let widths = || narrow.iter().map(|&id| self.formula.width(id));
        let most = widths().max().unwrap_or(0);
        let are_few = most <= WIDEST_KEPT && widths().all(|width| most.is_multiple_of(width));
        if has_kernel || !are_few || !self.is_source_row(wide) {
            return Ok(message);
        }
        let product = narrow[1..].iter().fold(narrow[0], |a, &b| self.formula.combine(Binary::Mul, a, b));
        let kept = self.load(self.stage(product, Sink::Edges(Place::Position))?, Place::Position);
        Ok(self.formula.combine(Binary::Mul, kept, wide))
    }

    fn is_source_row(&self, term: Id) -> bool {
        matches!(self.formula.term(term), Term::Load { place: Place::Node(End::Source), .. })
    }

    fn reduce(&mut self, reduce: Reduce, message: Id) -> Result<Value> {
        let (term, combine) = match reduce {
            Reduce::Sum => (self.with_kept_coefficients(message)?, Combine::Sum),
            Reduce::Min => (message, Combine::Min),
            Reduce::Max => (message, Combine::Max),
            Reduce::Product => (message, Combine::Product),
            Reduce::Mean if self.is_source_row(message) => {
                let share = self.formula.push(Term::Weight(EdgeWeight::Share), 1);
                (self.formula.combine(Binary::Mul, message, share), Combine::Sum)
            }
            Reduce::Mean => {
                let shares = Value::constant(self.graph.fact(Fact::Shares, self.formula.dtype)?);
                return Value::apply(
                    Step::Binary(Binary::Mul),
                    &[&self.reduce(Reduce::Sum, message)?, &shares],
                );
            }
            Reduce::Softmax => {
                let weight = self.softmax(message)?;
                (self.formula.combine(Binary::Mul, message, weight), Combine::Sum)
            }
            Reduce::Median => {
                // The messages that equal the median share it, and so its gradient.
                let all = self.stage(message, Sink::Edges(Place::Position))?.array;
                let middle = self.at_destination(Value::constant(medians(&self.graph.edges.incoming, &all)?));
                drop(all);
                let wins = self.formula.combine(Binary::Equal, message, middle);
                let winners = self.at_destination(self.stage(wins, Sink::Nodes(Combine::Sum))?.detached());
                let share = self.formula.combine(Binary::Div, wins, winners);
                (self.formula.combine(Binary::Mul, message, share), Combine::Sum)
            }
            Reduce::Std => {
                // Two passes: the mean square less the squared mean would cancel. The offsets sum to zero, so no
                // gradient flows through the mean.
                let mean = self.reduce(Reduce::Mean, message)?.detached();
                let less_mean = self.at_destination(mean.then(Step::Unary(Unary::Scale(-1.0)))?);
                let offset = self.formula.combine(Binary::Add, message, less_mean);
                let square = self.formula.combine(Binary::Mul, offset, offset);
                return self.reduce(Reduce::Mean, square)?.then(Step::Unary(Unary::Deviation));
            }
        };
        self.stage(term, Sink::Nodes(combine))
    }
}
