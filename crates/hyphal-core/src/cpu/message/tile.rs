//! Walks some rows of a graph a tile of edges at a time, and points each slot at its edges' rows.

use std::ops::Range;

use super::compile::{Action, Home, Instruction, LARGEST_TILE, Plan};
use super::instruction::{Machine, Prepared, Segment};
use super::product;
use crate::Result;
use crate::array::{Array, Convert, Csr};
use crate::cpu::heads::Heads;
use crate::cpu::lanes::{Lead, prefetch};
use crate::cpu::simd::{MAX_LANES, Real, Vector};
use crate::graph::Structure;
use crate::message::{Pass, Place, Sink};

/// The start of an output, of which each task writes its own rows.
#[derive(Clone, Copy)]
pub(super) struct Address<T>(pub *mut T);

// SAFETY: it is only a number until `Sweep::run` is promised that tasks write different rows.
unsafe impl<T> Send for Address<T> {}

/// What all tasks of a pass share.
pub(super) struct Sweep<'a, V: Vector> {
    pass: &'a Pass<'a>,
    plan: &'a Plan,
    inputs: &'a [Array],
    csr: &'a Csr,
    positions: Option<&'a [u32]>,
    /// In the order of the pass, if anything goes by them and they don't count up from zero.
    ids: Option<&'a [u32]>,
    /// For the slots that read a weight of the graph.
    weights: Vec<Option<Array>>,
    prepared: Vec<Prepared<V>>,
}

/// Some consecutive edges, by each number that they go by.
struct Tile<'a> {
    edges: Range<usize>,
    far: &'a [u32],
    near: [u32; LARGEST_TILE + 8],
    positions: [u32; LARGEST_TILE],
    ids: [u32; LARGEST_TILE],
}

impl<'a, V: Vector> Sweep<'a, V> {
    /// Checks all that the unchecked reads rely on.
    pub fn new(
        zero: V,
        graph: &'a Structure,
        pass: &'a Pass,
        plan: &'a Plan,
        inputs: &'a [Array],
    ) -> Result<Self> {
        let (csr, positions) = graph.grouped_by(pass.grouped_by);
        let table_rows = |index: usize| {
            let index = inputs[index].values::<u32>();
            assert_eq!(index.len(), csr.columns.len());
            index.iter().max().map_or(0, |&last| last as usize + 1)
        };
        for output in pass.outputs {
            assert!(!matches!(output.sink, Sink::Table { index, rows } if table_rows(index) > rows));
        }
        let mut weights = vec![None; plan.slots.len()];
        for (slot, weights) in plan.slots.iter().zip(&mut weights) {
            match slot.home {
                Home::Weight(kind) => {
                    *weights = Some(graph.weights(kind, pass.grouped_by, pass.formula.dtype)?)
                }
                Home::Input { input, place } => {
                    let rows = match place {
                        Place::Node(end) if end == pass.grouped_by => csr.rows(),
                        Place::Node(_) => csr.column_count,
                        Place::Edge | Place::Position => csr.columns.len(),
                        Place::Shared => 1,
                        Place::Lookup(index) => table_rows(index),
                    };
                    assert!(inputs[input].is_dense() && inputs[input].stored_len() >= rows * slot.width);
                }
                _ => {}
            }
        }
        let prepare = |&Instruction { action, width, target }: &Instruction| Prepared {
            narrow: match action {
                Action::Spread(_) => Heads::narrow(zero, width, plan.slots[target].width),
                Action::Fold(_) => Heads::narrow(zero, plan.slots[target].width, width),
                _ => None,
            },
            weight: match action {
                Action::Matmul { input, transposed, .. } => {
                    assert_eq!(inputs[input].stored_len(), width * plan.slots[target].width);
                    product::padded(&inputs[input], transposed, plan.slots[target].stride)
                }
                _ => Vec::new(),
            },
        };
        Ok(Self {
            prepared: plan.code.iter().map(prepare).collect(),
            pass,
            plan,
            inputs,
            csr,
            positions,
            ids: plan.uses_ids.then(|| graph.ids_grouped_by(pass.grouped_by)).flatten(),
            weights,
        })
    }

    /// # Safety
    /// `targets` point at arrays of the outputs' shapes, and nothing else uses the parts of them that
    /// belong to these rows and their edges.
    #[inline(always)]
    pub unsafe fn run(&self, zero: V, rows: Range<usize>, targets: &[Address<V::Real>]) {
        let (plan, span) = (self.plan, self.csr.span(rows.clone()));
        let constants =
            |slot: &super::compile::Slot| if let Home::Constant(_) = slot.home { slot.stride } else { 0 };
        let mut memory =
            vec![
                V::Real::ZERO;
                plan.scratch * plan.tile + plan.slots.iter().map(constants).sum::<usize>() + MAX_LANES
            ];
        let aligned = memory.as_ptr().align_offset(size_of::<V>());
        let (registers, mut free) = memory[aligned..].split_at_mut(plan.scratch * plan.tile);
        let registers = registers.as_mut_ptr();

        let mut table = vec![std::ptr::null_mut(); plan.slots.len() * plan.tile];
        let mut limits = vec![std::ptr::null_mut(); plan.slots.len()];
        let mut leads = vec![Lead::NONE; plan.slots.len()];
        // The slots whose rows differ from tile to tile, and their row 0.
        let mut moving = Vec::new();
        for (id, (slot, pointers)) in plan.slots.iter().zip(table.chunks_mut(plan.tile)).enumerate() {
            let start = |array: &Array| array.values::<V::Real>().as_ptr().cast_mut();
            match slot.home {
                Home::Register => {
                    let start = registers.wrapping_add(slot.offset * plan.tile);
                    point(pointers, start, slot.stride, 0..plan.tile);
                    limits[id] = start.wrapping_add(slot.stride * plan.tile);
                }
                Home::Constant(value) => {
                    let row = free.split_off_mut(..slot.stride).expect("counted above");
                    row.fill(V::Real::from_f64(value));
                    pointers.fill(row.as_mut_ptr());
                }
                Home::Input { input, place: Place::Shared } => pointers.fill(start(&self.inputs[input])),
                Home::Input { input, place } => {
                    moving.push((id, start(&self.inputs[input]), Some(place)));
                    if self.is_in_order(place) && slot.width >= V::LANES {
                        leads[id] = Lead(plan.tile * slot.width);
                    }
                }
                Home::Weight(_) => {
                    moving.extend(self.weights[id].as_ref().map(|weights| (id, start(weights), None)))
                }
                Home::Output { output, place } => {
                    moving.push((id, targets[output].0, Some(place)));
                    if self.is_in_order(place) {
                        limits[id] = targets[output].0.wrapping_add(span.end * slot.width);
                    }
                }
            }
        }

        let mut tile =
            Tile { edges: span.start..span.start, far: &[], near: [0; _], positions: [0; _], ids: [0; _] };
        let (mut segments, mut others) = (Vec::with_capacity(plan.tile), Vec::with_capacity(plan.tile));
        let mut row = rows.start;
        while row < rows.end {
            self.advance(&mut tile, span.end);
            row = self.cut_into_rows(&mut tile, row..rows.end, &mut segments);
            let count = tile.edges.len();
            for &(id, start, place) in &moving {
                self.point_at(
                    &mut table[id * plan.tile..][..count],
                    start,
                    plan.slots[id].width,
                    place,
                    &tile,
                );
            }
            let ids = &tile.ids[..count];
            let machine = Machine { zero, plan, table: &table, limits: &limits, leads: &leads, ids };
            for (instruction, prepared) in plan.code.iter().zip(&self.prepared) {
                // SAFETY: `new` checked the inputs, the caller answers for the outputs, and the
                // registers have room for a whole tile.
                unsafe {
                    if instruction.action.writes_slot() {
                        machine.compute(instruction, prepared);
                        continue;
                    }
                    let (start, sink) =
                        (targets[instruction.target].0, self.pass.outputs[instruction.target].sink);
                    let (segments, limit) = match sink {
                        Sink::Nodes(_) => (&segments, start.add(rows.end * instruction.width)),
                        _ => (self.cut_by_sink(&tile, sink, &mut others), std::ptr::null_mut()),
                    };
                    machine.collect(instruction, segments, start, limit);
                }
            }
        }
    }

    /// Whether the pass meets these rows one after the other.
    fn is_in_order(&self, place: Place) -> bool {
        self.positions.is_none() && (place == Place::Position || place == Place::Edge && self.ids.is_none())
    }

    #[inline(always)]
    fn advance(&self, tile: &mut Tile<'a>, end: usize) {
        tile.edges = tile.edges.end..end.min(tile.edges.end + self.plan.tile);
        tile.far = &self.csr.columns[tile.edges.clone()];
        let positions = &mut tile.positions[..tile.far.len()];
        match self.positions {
            Some(all) => positions.copy_from_slice(&all[tile.edges.clone()]),
            None => positions
                .iter_mut()
                .zip(tile.edges.start as u32..)
                .for_each(|(slot, position)| *slot = position),
        }
        tile.ids[..positions.len()]
            .copy_from_slice(self.ids.map_or(positions, |ids| &ids[tile.edges.clone()]));
    }

    /// Lists the rows that have edges in the tile, or none at all. Returns the first unfinished row.
    #[inline(always)]
    fn cut_into_rows(&self, tile: &mut Tile, rows: Range<usize>, segments: &mut Vec<Segment>) -> usize {
        segments.clear();
        for row in rows.clone() {
            let all = self.csr.row(row);
            if all.start == tile.edges.end && !all.is_empty() {
                return row;
            }
            let (start, end) = (
                all.start.max(tile.edges.start) - tile.edges.start,
                all.end.min(tile.edges.end) - tile.edges.start,
            );
            segments.push(Segment {
                row: row as u32,
                start: start as u32,
                end: end as u32,
                continues: all.start < tile.edges.start,
            });
            // Whole blocks, which the next row overwrites: a short row then costs no mispredicted branch.
            for block in (start..end).step_by(8) {
                tile.near[block..block + 8].fill(row as u32);
            }
            if all.end > tile.edges.end {
                return row;
            }
        }
        rows.end
    }

    /// The segments for sums that a task keeps for itself.
    #[inline(always)]
    fn cut_by_sink<'s>(&self, tile: &Tile, sink: Sink, segments: &'s mut Vec<Segment>) -> &'s Vec<Segment> {
        let count = tile.edges.len() as u32;
        segments.clear();
        if let Sink::Table { index, .. } = sink {
            let index = self.inputs[index].values::<u32>();
            let each = |(edge, &id): (u32, &u32)| Segment {
                row: index[id as usize],
                start: edge,
                end: edge + 1,
                continues: true,
            };
            segments.extend((0..count).zip(&tile.ids).map(each));
        } else {
            segments.push(Segment { row: 0, start: 0, end: count, continues: true });
        }
        segments
    }

    /// Without a place, the rows are in the order of the pass.
    #[inline(always)]
    fn point_at<T>(
        &self,
        pointers: &mut [*mut T],
        start: *mut T,
        width: usize,
        place: Option<Place>,
        tile: &Tile,
    ) {
        let rows = match place {
            Some(Place::Node(end)) if end == self.pass.grouped_by => &tile.near[..],
            Some(Place::Node(_)) => tile.far,
            Some(Place::Position) => &tile.positions,
            Some(Place::Edge) => &tile.ids,
            Some(Place::Lookup(index)) => {
                let index = self.inputs[index].values::<u32>();
                return point(pointers, start, width, tile.ids.iter().map(|&id| index[id as usize] as usize));
            }
            Some(Place::Shared) | None => return point(pointers, start, width, tile.edges.clone()),
        };
        point(pointers, start, width, rows.iter().map(|&row| row as usize));
        let scattered = match place {
            Some(Place::Node(end)) => end != self.pass.grouped_by,
            Some(Place::Position) => self.positions.is_some(),
            _ => self.positions.is_some() || self.ids.is_some(),
        };
        if scattered {
            // Asking for all of a tile's rows at once overlaps their cache misses.
            pointers.iter().for_each(|&row| prefetch(row, width));
            if width > V::LANES && !width.is_multiple_of(V::LANES) {
                // Such a row starts within a line, and its last, masked load waits for a whole vector's lines.
                let last = width.next_multiple_of(V::LANES) - 1;
                pointers.iter().for_each(|&row| prefetch(row.wrapping_add(last), 1));
            }
        }
    }
}

#[inline(always)]
fn point<T>(pointers: &mut [*mut T], start: *mut T, width: usize, rows: impl Iterator<Item = usize>) {
    for (pointer, row) in pointers.iter_mut().zip(rows) {
        *pointer = start.wrapping_add(row * width);
    }
}
