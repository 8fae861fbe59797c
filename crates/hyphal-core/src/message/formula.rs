//! What a device runs: terms on flat rows of known widths, and where their values go.

use crate::function::{Algebra, Binary, Unary};
use crate::graph::{EdgeWeight, End};
use crate::random::Dropout;
use crate::{DType, Result};

/// A term's place in its formula.
pub(crate) type Id = usize;

/// The row of an array that belongs to an edge.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Place {
    Node(End),
    /// By the user's number for the edge.
    Edge,
    /// By the edge's position, for what one stage keeps for the next.
    Position,
    Shared,
    /// The row that this input, an index for each edge, names.
    Lookup(usize),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Term {
    Load {
        input: usize,
        place: Place,
    },
    Constant(f64),
    Weight(EdgeWeight),
    Unary(Unary, Id),
    /// Of equal widths.
    Binary(Binary, Id, Id),
    /// Repeats each entry until the row has this term's width.
    Spread(Id),
    /// Sums runs of entries down to this term's width.
    Fold(Id),
    Dropout(Dropout, Id),
    Matmul {
        x: Id,
        input: usize,
        transposed: bool,
    },
}

impl Term {
    pub fn operands(self) -> impl Iterator<Item = Id> {
        match self {
            Self::Load { .. } | Self::Constant(_) | Self::Weight(_) => [None, None],
            Self::Binary(_, a, b) => [Some(a), Some(b)],
            Self::Unary(_, x)
            | Self::Spread(x)
            | Self::Fold(x)
            | Self::Dropout(_, x)
            | Self::Matmul { x, .. } => [Some(x), None],
        }
        .into_iter()
        .flatten()
    }

    /// The input whose numbers it reads.
    pub fn input(self) -> Option<usize> {
        match self {
            Self::Load { input, .. } | Self::Matmul { input, .. } => Some(input),
            _ => None,
        }
    }
}

/// Terms with their widths, each after its operands and none twice.
#[derive(Clone)]
pub(crate) struct Formula {
    terms: Vec<(Term, usize)>,
    pub dtype: DType,
}

impl Formula {
    pub fn new(dtype: DType) -> Self {
        Self { terms: Vec::new(), dtype }
    }

    pub fn len(&self) -> usize {
        self.terms.len()
    }

    pub fn term(&self, id: Id) -> Term {
        self.terms[id].0
    }

    pub fn width(&self, id: Id) -> usize {
        self.terms[id].1
    }

    pub fn push(&mut self, term: Term, width: usize) -> Id {
        match term {
            Term::Spread(x) | Term::Fold(x) if self.width(x) == width => x,
            Term::Spread(x) if let Term::Constant(_) = self.term(x) => self.push(self.term(x), width),
            _ => self.terms.iter().position(|known| *known == (term, width)).unwrap_or_else(|| {
                self.terms.push((term, width));
                self.terms.len() - 1
            }),
        }
    }

    pub fn apply(&mut self, function: Unary, x: Id) -> Id {
        self.push(Term::Unary(function, x), self.width(x))
    }

    /// Spreads the narrower operand.
    pub fn combine(&mut self, function: Binary, a: Id, b: Id) -> Id {
        let width = self.width(a).max(self.width(b));
        let [a, b] = [a, b].map(|x| self.push(Term::Spread(x), width));
        self.push(Term::Binary(function, a, b), width)
    }

    /// Whether each term is needed for any of `results`.
    pub fn reached(&self, results: impl IntoIterator<Item = Id>) -> Vec<bool> {
        let mut reached = vec![false; self.len()];
        results.into_iter().for_each(|id| reached[id] = true);
        for id in (0..self.len()).rev() {
            if reached[id] {
                self.term(id).operands().for_each(|operand| reached[operand] = true);
            }
        }
        reached
    }

    /// Whether any of the marked terms reads an input.
    pub fn reads(&self, marked: &[bool], input: usize) -> bool {
        let reads = |term: Term| {
            term.input() == Some(input)
                || matches!(term, Term::Load { place, .. } if place == Place::Lookup(input))
        };
        (0..marked.len()).any(|id| marked[id] && reads(self.term(id)))
    }
}

impl Algebra for Formula {
    type Value = Id;

    fn unary(&mut self, function: Unary, x: &Id) -> Result<Id> {
        Ok(self.apply(function, *x))
    }

    fn binary(&mut self, function: Binary, a: &Id, b: &Id) -> Result<Id> {
        Ok(self.combine(function, *a, *b))
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Combine {
    Sum,
    Min,
    Max,
    Product,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Sink {
    /// A row for each node at the end that the pass is grouped by.
    Nodes(Combine),
    /// A row for each edge, at [`Place::Edge`] or [`Place::Position`].
    Edges(Place),
    /// One row: the sum over all edges.
    Total,
    /// The sums over the edges for which the input `index` names each row.
    Table { index: usize, rows: usize },
    /// The sum over all edges of the outer product of this term and the output's.
    Outer(Id),
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Output {
    pub term: Id,
    pub sink: Sink,
}

impl Output {
    pub fn terms(&self) -> impl Iterator<Item = Id> + use<> {
        std::iter::once(self.term).chain(if let Sink::Outer(left) = self.sink { Some(left) } else { None })
    }
}

/// One sweep over all edges.
pub(crate) struct Pass<'a> {
    pub formula: &'a Formula,
    pub grouped_by: End,
    pub outputs: &'a [Output],
}
