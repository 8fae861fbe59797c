//! A graph's edges on the card, cut into pieces of about equal work.

use std::sync::Arc;

use crate::Result;
use crate::array::{Csr, Pattern};
use crate::cuda::{Block, Card, PerCard};
use crate::graph::{End, Structure};

/// What cards hold of a graph or of a sparse matrix's pattern.
#[derive(Default)]
pub(crate) struct Mirrors {
    incoming: PerCard<Grouping>,
    outgoing: PerCard<Grouping>,
    ids: PerCard<Block>,
}

/// Compressed rows. A piece is a whole row, or some of a hub's.
pub(in crate::cuda) struct Grouping {
    pub offsets: Block,
    pub columns: Block,
    /// Of the entries, if the grouping reorders them.
    pub positions: Option<Block>,
    pub hubs: Option<Hubs>,
    /// Where each piece starts, and the last one ends.
    pub bounds: Vec<u32>,
    pub row_count: usize,
    pub longest_row: usize,
}

pub(in crate::cuda) struct Hubs {
    starts: Block,
    /// For each piece: its row, and its number among the hubs' pieces if it is one of them.
    rows: Block,
    pub slots: Block,
    /// For each hub: its row, and the slot of its first piece.
    pub own_rows: Block,
    pub first_slots: Block,
    pub count: usize,
    pub slot_count: usize,
}

impl Grouping {
    pub fn new(card: Card, csr: &Csr, positions: Option<&[u32]>) -> Result<Self> {
        // Short pieces keep a small graph from waiting on one team. A large one has work for all anyway.
        let longest_piece = (csr.columns.len() / 4096).next_power_of_two().clamp(32, 256);
        let longest_row = (0..csr.rows()).map(|row| csr.row(row).len()).max().unwrap_or(0);
        let (bounds, hubs) = match longest_row > longest_piece {
            true => Hubs::cut(card, csr, longest_piece).map(|(bounds, hubs)| (bounds, Some(hubs)))?,
            false => (csr.offsets.clone(), None),
        };
        Ok(Self {
            offsets: card.upload(&csr.offsets)?,
            columns: card.upload(&csr.columns)?,
            positions: positions.map(|positions| card.upload(positions)).transpose()?,
            hubs,
            bounds,
            row_count: csr.rows(),
            longest_row,
        })
    }

    /// Of pieces.
    pub fn count(&self) -> usize {
        self.bounds.len() - 1
    }

    pub fn edge_count(&self) -> usize {
        self.bounds[self.count()] as usize
    }

    pub fn starts(&self) -> &Block {
        self.hubs.as_ref().map_or(&self.offsets, |hubs| &hubs.starts)
    }

    /// Each piece's row, unless that is its own number.
    pub fn rows(&self) -> Option<&Block> {
        self.hubs.as_ref().map(|hubs| &hubs.rows)
    }
}

impl Hubs {
    fn cut(card: Card, csr: &Csr, longest_piece: usize) -> Result<(Vec<u32>, Self)> {
        const NO_SLOT: u32 = u32::MAX;
        let [mut bounds, mut rows, mut slots, mut own_rows] = [const { Vec::new() }; 4];
        let (mut first_slots, mut slot_count) = (vec![0], 0);
        for row in 0..csr.rows() {
            let pieces = csr.row(row).len().div_ceil(longest_piece).max(1);
            bounds.extend((0..pieces).map(|piece| (csr.row(row).start + piece * longest_piece) as u32));
            rows.resize(bounds.len(), row as u32);
            if pieces == 1 {
                slots.push(NO_SLOT);
                continue;
            }
            slots.extend(slot_count..slot_count + pieces as u32);
            slot_count += pieces as u32;
            own_rows.push(row as u32);
            first_slots.push(slot_count);
        }
        bounds.push(csr.columns.len() as u32);
        let hubs = Self {
            starts: card.upload(&bounds)?,
            rows: card.upload(&rows)?,
            slots: card.upload(&slots)?,
            own_rows: card.upload(&own_rows)?,
            first_slots: card.upload(&first_slots)?,
            count: own_rows.len(),
            slot_count: slot_count as usize,
        };
        Ok((bounds, hubs))
    }
}

/// What a pass sweeps over.
pub(in crate::cuda) struct Edges<'a> {
    pub grouping: Arc<Grouping>,
    /// For the edges' own numbers and weights.
    pub graph: Option<&'a Structure>,
}

impl Mirrors {
    fn by(&self, end: End) -> &PerCard<Grouping> {
        if end == End::Destination { &self.incoming } else { &self.outgoing }
    }
}

impl<'a> Edges<'a> {
    pub fn of_graph(card: Card, graph: &'a Structure, end: End) -> Result<Self> {
        let (csr, positions) = graph.grouped_by(end);
        let grouping = graph.mirrors.by(end).get_or_make(card, || Grouping::new(card, csr, positions))?;
        Ok(Self { grouping, graph: Some(graph) })
    }

    /// An entry is an edge from its column to its row.
    pub fn of_pattern(card: Card, pattern: &Pattern, end: End) -> Result<Self> {
        let grouping = pattern.mirrors.by(end).get_or_make(card, || match end {
            End::Destination => Grouping::new(card, &pattern.csr, None),
            End::Source => {
                let (csr, positions) = pattern.csr.transpose();
                Grouping::new(card, &csr, Some(&positions))
            }
        })?;
        Ok(Self { grouping, graph: None })
    }

    /// The user's number for each position, unless they are the same.
    pub fn ids(&self, card: Card) -> Result<Option<Arc<Block>>> {
        let Some((graph, ids)) = self.graph.and_then(|graph| Some((graph, graph.edges.ids.as_ref()?))) else {
            return Ok(None);
        };
        graph.mirrors.ids.get_or_make(card, || card.upload(ids)).map(Some)
    }
}
