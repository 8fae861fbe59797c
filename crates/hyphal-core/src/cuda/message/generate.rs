//! Writes the CUDA C of a pass. A team of threads takes a piece of a node's edges, one edge after another.

use super::outline::{Index, Outline, Target, Value};
use super::seating::Seating;
use crate::Result;
use crate::cuda::OPERATION;
use crate::cuda::driver::THREADS;
use crate::error::ensure;
use crate::message::{Combine, Id};

/// What every card gives a block without being asked.
const SHARED_BYTES: usize = 48 << 10;

const GRAPH_PARAMETERS: &str = "const Id* __restrict__ starts, const Id* __restrict__ rows, \
    const Id* __restrict__ slots, const Id* __restrict__ columns, const Id* __restrict__ positions, \
    const Id* __restrict__ ids, Size first_piece, Size pieces";

/// The statements of a kernel, by how often they run.
#[derive(Default)]
struct Statements {
    parameters: Vec<String>,
    at_start: Vec<String>,
    before_edges: Vec<String>,
    on_each_edge: Vec<String>,
    after_edges: Vec<String>,
    at_end: Vec<String>,
    /// The widest row that a team shows to all its threads.
    shared_width: usize,
}

pub(super) fn combine_name(combine: Combine) -> &'static str {
    match combine {
        Combine::Sum => "Sum",
        Combine::Min => "Min",
        Combine::Max => "Max",
        Combine::Product => "Product",
    }
}

fn row_at(index: Index, value: Id) -> String {
    match index {
        Index::Near => "near".into(),
        Index::Far => "columns[entry]".into(),
        Index::Entry => "entry".into(),
        Index::Listed => "entry - starts[first_piece]".into(),
        Index::Position => "position".into(),
        Index::Id => "id".into(),
        Index::Shared => "0".into(),
        Index::Lookup => format!("index{value}[id]"),
    }
}

impl Statements {
    /// Value `n` is `vn`, and its argument `pn`.
    fn compute(&mut self, outline: &Outline, seating: &Seating, n: Id, varies: bool) {
        let (value, width) = outline.values[n];
        let statements = if varies { &mut self.on_each_edge } else { &mut self.before_edges };
        let mut shared = |x: Id| {
            self.shared_width = self.shared_width.max(outline.width(x));
            statements.push(format!("v{x}.share(team, seat, shared);"));
            outline.width(x)
        };
        let (array, number) = (Some("const Real* __restrict__"), Some("Real"));
        let (parameter, formula) = match value {
            Value::Load(index) => (array, format!("Row{width}::load(seat, p{n}, {})", row_at(index, n))),
            Value::Constant => (number, format!("Row{width}::full(p{n})")),
            Value::Apply(function, a, b) => (number, format!("v{a}.apply<{function}>(v{b}, p{n})")),
            Value::Resize(x) if !seating.is_among_neighbours(width.min(outline.width(x))) => {
                (None, format!("Row{width}::resized<{}>(seat, shared)", shared(x)))
            }
            Value::Resize(x) if outline.width(x) < width => {
                (None, format!("Row{width}::full(v{x}.entry[0])"))
            }
            Value::Resize(x) => (None, format!("v{x}.folded<Row{width}>(team, seat)")),
            Value::Dropout(x) => {
                self.at_start.push(format!("const Dropout dropout{n}(p{n});"));
                (Some("const Size*"), format!("v{x}.dropped(seat, dropout{n}, id)"))
            }
            Value::Matmul { x, transposed } => {
                (array, format!("Row{width}::product<{}, {transposed}>(seat, shared, p{n})", shared(x)))
            }
        };
        statements.push(format!("const Row{width} v{n} = {formula};"));
        if value == Value::Load(Index::Lookup) {
            self.parameters.push(format!("const Id* __restrict__ index{n}"));
        }
        self.parameters.extend(parameter.map(|kind| format!("{kind} p{n}")));
    }

    /// Target `n` is `outn`.
    fn collect(&mut self, n: usize, target: Target, value: Id, width: usize) {
        self.parameters.push(format!("Real* __restrict__ out{n}"));
        match target {
            Target::Nodes(combine) => {
                let name = combine_name(combine);
                let start = match combine {
                    Combine::Min | Combine::Max => format!("begin == end ? 0 : {name}::start()"),
                    Combine::Sum | Combine::Product => format!("{name}::start()"),
                };
                self.parameters.push(format!("Real* __restrict__ hubs{n}"));
                self.before_edges.push(format!("Row{width} result{n} = Row{width}::full({start});"));
                self.on_each_edge.push(format!("result{n}.absorb<{name}>(v{value});"));
                self.after_edges.push(format!("if (slot == NONE) result{n}.store(seat, out{n}, near);"));
                self.after_edges.push(format!("else result{n}.store(seat, hubs{n}, slot);"));
            }
            Target::Edges(index) => {
                self.on_each_edge.push(format!("v{value}.store(seat, out{n}, {});", row_at(index, value)));
            }
            Target::Total => {
                self.at_start.push(format!("Row{width} result{n} = Row{width}::full(0);"));
                self.on_each_edge.push(format!("result{n}.absorb<Sum>(v{value});"));
                self.at_end.push(format!("result{n}.store(seat, out{n}, team.number);"));
            }
            Target::Table(rows) => {
                let first = format!("team.number * {rows}");
                self.parameters.push(format!("const Id* __restrict__ kinds{n}"));
                self.at_start.push(format!(
                    "for (Size row = 0; row < {rows}; ++row) Row{width}::full(0).store(seat, out{n}, {first} + row);"
                ));
                self.on_each_edge
                    .push(format!("v{value}.store<true>(seat, out{n}, {first} + kinds{n}[id]);"));
            }
        }
    }
}

/// The definition of a function `name`. It takes the graph, then the values' arguments, then the targets'.
pub(super) fn generate(name: &str, outline: &Outline, seating: &Seating) -> Result<String> {
    let (mut code, mut varies) = (Statements::default(), Vec::new());
    let mut widths: Vec<usize> = outline.values.iter().map(|&(_, width)| width).collect();
    widths.sort_unstable();
    widths.dedup();
    code.at_start.extend(widths.iter().map(|&width| format!("typedef {} Row{width};", seating.row(width))));
    for (n, &(value, _)) in outline.values.iter().enumerate() {
        varies.push(match value {
            Value::Load(index) => !matches!(index, Index::Near | Index::Shared),
            Value::Dropout(_) => true,
            _ => value.operands().any(|operand| varies[operand]),
        });
        code.compute(outline, seating, n, varies[n]);
    }
    for (n, &(target, value)) in outline.targets.iter().enumerate() {
        code.collect(n, target, value, outline.width(value));
    }
    let (team, tiles, tile, shared) = (seating.team, seating.tiles, seating.tile(), code.shared_width);
    if shared > 0 {
        let (teams, size) = (THREADS / team, outline.dtype.size());
        ensure!(
            teams * shared * size <= SHARED_BYTES,
            OPERATION,
            "a message can multiply or regroup rows of up to {} numbers on a card, not {shared}",
            SHARED_BYTES / teams / size
        );
        code.at_start.push(format!("__shared__ Real all_shared[{teams}][{shared}];"));
        code.at_start.push(format!("Real* shared = all_shared[threadIdx.x / {team}];"));
    }
    // Several edges' loads in flight hide their latency, where the registers allow it.
    let unrolled = if shared == 0 && tile <= 128 && outline.values.len() <= 16 { 4 } else { 1 };
    let lines = |statements: &[String], depth: usize| {
        statements.iter().map(|line| format!("{}{line}\n", "    ".repeat(depth))).collect::<String>()
    };
    let (parameters, at_start, at_end) =
        (code.parameters.join(", "), lines(&code.at_start, 1), lines(&code.at_end, 1));
    let (before_edges, after_edges) = (lines(&code.before_edges, 2), lines(&code.after_edges, 2));
    let on_each_edge = lines(&code.on_each_edge, 3);
    Ok(format!(
        "DEVICE void {name}({GRAPH_PARAMETERS}, {parameters}) {{
    const Team<{team}> team;
    Seat seat = {{team.lane, 0}};
{at_start}    for (Size item = team.number; item < pieces * {tiles}; item += team.count) {{
        const Size piece = first_piece + item / {tiles};
        const Id near = rows ? rows[piece] : Id(piece), slot = slots ? slots[piece] : NONE;
        const Id begin = starts[piece], end = starts[piece + 1];
        seat.first_column = int(item % {tiles}) * {tile};
{before_edges}#pragma unroll {unrolled}
        for (Id entry = begin; entry < end; ++entry) {{
            const Id position = positions ? positions[entry] : entry, id = ids ? ids[position] : position;
{on_each_edge}        }}
{after_edges}    }}
{at_end}}}"
    ))
}
