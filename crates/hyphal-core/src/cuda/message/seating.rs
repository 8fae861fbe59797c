//! Which thread of a team holds which columns of a message's rows.
//!
//! The order of a sum over columns follows from this. It depends only on the widths and on which are
//! spread or folded into which, so a gradient's pass recomputes a maximum's messages to the bit.

use super::outline::{Outline, Target, Value};

const WARP: usize = 32;
/// The columns that a warp takes of a row whose columns need nothing of each other.
const TILE: usize = 128;

pub(super) struct Seating {
    /// The narrow width that is spread and folded among neighbouring threads. 1 if there is none.
    heads: usize,
    pub team: usize,
    tile: usize,
    /// The teams that share a piece.
    pub tiles: usize,
}

/// The columns that one load takes.
fn vector(channels: usize) -> usize {
    1 << channels.trailing_zeros().min(2)
}

impl Seating {
    pub fn new(outline: &Outline) -> Self {
        let resized = || {
            outline.values.iter().filter_map(|&(value, width)| match value {
                Value::Resize(x) => Some([outline.width(x), width]),
                _ => None,
            })
        };
        let pairs = resized().map(|[from, to]| [from.max(to), from.min(to)]);
        let heads =
            pairs.filter(|[_, narrow]| (2..=WARP).contains(narrow)).max().map_or(1, |[_, narrow]| narrow);
        let widths = || outline.values.iter().map(|&(_, width)| width);
        let widest = widths().max().unwrap_or(1);
        let mut seating = Self { heads, team: 1, tile: widest, tiles: 1 };
        let threads = |width: usize| {
            let (heads, channels) = (seating.heads_of(width), width / seating.heads_of(width));
            heads.next_power_of_two() * (channels / vector(channels)).next_power_of_two()
        };
        seating.team = widths().map(threads).max().unwrap_or(1).min(WARP);
        let columns_meet = resized().any(|[from, _]| from > 1)
            || outline.values.iter().any(|(value, _)| matches!(value, Value::Matmul { .. }))
            || outline.targets.iter().any(|(target, _)| matches!(target, Target::Total | Target::Table(_)));
        if !columns_meet && heads == 1 && widest > TILE {
            (seating.tile, seating.tiles) = (TILE, widest.div_ceil(TILE));
        }
        seating
    }

    fn heads_of(&self, width: usize) -> usize {
        if width.is_multiple_of(self.heads) { self.heads } else { 1 }
    }

    pub fn tile(&self) -> usize {
        self.tile
    }

    /// Whether a row of this width is in the threads that hold the same head of any wider one.
    pub fn is_among_neighbours(&self, narrow: usize) -> bool {
        narrow == 1 || narrow == self.heads
    }

    /// The type of a row: `Row` in `row.cu`.
    pub fn row(&self, width: usize) -> String {
        let (heads, Self { team, tile, .. }) = (self.heads_of(width), self);
        let (lanes, vector) = (team / heads.next_power_of_two(), vector(width / heads));
        format!("Row<{width}, {heads}, {team}, {lanes}, {vector}, {tile}>")
    }
}
