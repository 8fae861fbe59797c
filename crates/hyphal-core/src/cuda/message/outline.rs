//! A pass without its numbers and arrays: all that its kernel's source depends on.

use crate::array::Array;
use crate::cuda::launch::{Argument, Function};
use crate::graph::{EdgeWeight, End};
use crate::message::{Combine, Formula, Id, Output, Place, Sink, Term};
use crate::{DType, Result};

/// The row of an array that an edge reads or writes. The kernel has a variable of each name.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Index {
    /// The node at the end that the pass is grouped by, and the one at the other.
    Near,
    Far,
    /// The edge's place in the pass, and the same from the first edge of the launch on.
    Entry,
    Listed,
    Position,
    Id,
    Shared,
    /// Through an array of its own.
    Lookup,
}

/// Its number is also that of the kernel's parameter for it, if it has one.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Value {
    Load(Index),
    Constant,
    Apply(Function, Id, Id),
    Resize(Id),
    Dropout(Id),
    Matmul { x: Id, transposed: bool },
}

impl Value {
    pub fn operands(self) -> impl Iterator<Item = Id> {
        match self {
            Self::Load(_) | Self::Constant => [None, None],
            Self::Apply(_, a, b) => [Some(a), Some(b)],
            Self::Resize(x) | Self::Dropout(x) | Self::Matmul { x, .. } => [Some(x), None],
        }
        .into_iter()
        .flatten()
    }
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Target {
    Nodes(Combine),
    Edges(Index),
    /// Each team sums into a table of its own: by the rows that an index names, or all into one.
    Table(usize),
    Total,
}

#[derive(Clone, PartialEq)]
pub(super) struct Outline {
    pub dtype: DType,
    /// With their widths.
    pub values: Vec<(Value, usize)>,
    pub targets: Vec<(Target, Id)>,
}

/// An outline, and the arguments for its values.
pub(super) struct Call<'a> {
    pub outline: Outline,
    arguments: Vec<Argument<'a>>,
    /// The graph's weights, each with its place among the arguments.
    weights: Vec<(usize, Array)>,
    /// Each term's number among the values.
    numbers: Vec<Id>,
}

impl<'a> Call<'a> {
    /// Takes the terms that `results` need.
    pub fn new(
        formula: &Formula,
        near: End,
        results: impl IntoIterator<Item = Id>,
        inputs: &'a [Array],
        weights: impl Fn(EdgeWeight) -> Result<Array>,
    ) -> Result<Self> {
        let outline = Outline { dtype: formula.dtype, values: Vec::new(), targets: Vec::new() };
        let mut call = Self { outline, arguments: Vec::new(), weights: Vec::new(), numbers: Vec::new() };
        for (id, is_reached) in formula.reached(results).into_iter().enumerate() {
            call.numbers.push(call.outline.values.len());
            if !is_reached {
                continue;
            }
            let number = |id: Id| call.numbers[id];
            let applied =
                |(function, own): (Function, f64), a, b| (Value::Apply(function, a, b), Some(own.into()));
            let (value, argument) = match formula.term(id) {
                Term::Load { input, place } => {
                    if let Place::Lookup(index) = place {
                        call.arguments.push((&inputs[index]).into());
                    }
                    (Value::Load(Index::of(place, near)), Some((&inputs[input]).into()))
                }
                Term::Weight(kind) => {
                    call.weights.push((call.arguments.len(), weights(kind)?));
                    (Value::Load(Index::Entry), Some(Argument::Nothing))
                }
                Term::Constant(constant) => (Value::Constant, Some(constant.into())),
                Term::Unary(function, x) => applied(Function::of_one(function), number(x), number(x)),
                Term::Binary(function, a, b) => applied(Function::of_two(function), number(a), number(b)),
                Term::Spread(x) | Term::Fold(x) => (Value::Resize(number(x)), None),
                Term::Dropout(dropout, x) => (Value::Dropout(number(x)), Some(dropout.into())),
                Term::Matmul { x, input, transposed } => {
                    (Value::Matmul { x: number(x), transposed }, Some((&inputs[input]).into()))
                }
            };
            call.arguments.extend(argument);
            call.outline.values.push((value, formula.width(id)));
        }
        Ok(call)
    }

    pub fn aim(&mut self, target: Target, term: Id) {
        self.outline.targets.push((target, self.numbers[term]));
    }

    pub fn arguments(&self) -> Vec<Argument<'_>> {
        let mut arguments: Vec<Argument> = self.arguments.clone();
        self.weights.iter().for_each(|(place, weights)| arguments[*place] = weights.into());
        arguments
    }
}

impl Index {
    fn of(place: Place, near: End) -> Self {
        match place {
            Place::Node(end) if end == near => Self::Near,
            Place::Node(_) => Self::Far,
            Place::Edge => Self::Id,
            Place::Position => Self::Position,
            Place::Shared => Self::Shared,
            Place::Lookup(_) => Self::Lookup,
        }
    }
}

impl Target {
    /// `None` for outer products, which cuBLAS sums.
    pub fn of(output: &Output, near: End) -> Option<Self> {
        match output.sink {
            Sink::Nodes(combine) => Some(Self::Nodes(combine)),
            Sink::Edges(place) => Some(Self::Edges(Index::of(place, near))),
            Sink::Total => Some(Self::Total),
            Sink::Table { rows, .. } => Some(Self::Table(rows)),
            Sink::Outer(_) => None,
        }
    }
}

impl Outline {
    pub fn width(&self, value: Id) -> usize {
        self.values[value].1
    }

    pub fn needs_ids(&self) -> bool {
        let reads = |value| matches!(value, Value::Load(Index::Id | Index::Lookup) | Value::Dropout(_));
        self.values.iter().any(|&(value, _)| reads(value))
            || self
                .targets
                .iter()
                .any(|(target, _)| matches!(target, Target::Edges(Index::Id) | Target::Table(_)))
    }
}
