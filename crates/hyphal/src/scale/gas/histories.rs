//! The vectors that each node had when its part was last computed.

use std::io::{Read, Write};
use std::ops::Range;
use std::path::PathBuf;

use hyphal_core::parts::Table;
use hyphal_core::{Error, Result, Tensor};

use super::shard::Shard;

/// Staleness is measured on this many rows of each part.
const WATCHED_ROWS: usize = 64;
const SAVED_AT_ONCE: usize = 4096;

/// Tables in the order in which a pass asks for them, each made when it is first pushed to.
pub(super) struct Histories {
    tables: Vec<Table>,
    /// For each table, the sums of the squares of the changes and of the new values.
    drifts: Vec<[f64; 2]>,
    shard: Shard,
    folder: Option<PathBuf>,
}

impl Histories {
    pub fn new(shard: Shard, folder: Option<PathBuf>) -> Self {
        Self { tables: Vec::new(), drifts: Vec::new(), shard, folder }
    }

    pub fn push(&mut self, history: usize, start: usize, rows: &Tensor) -> Result<()> {
        let (own, start) = (self.shard.places(), start - self.shard.places().start);
        if history == self.tables.len() {
            self.tables.push(Table::new(own.len(), rows, self.folder.as_deref())?);
            self.drifts.push([0.0; 2]);
        }
        let (table, watched) = (&mut self.tables[history], start..start + rows.rows().min(WATCHED_ROWS));
        let old = table.read_range(watched.clone())?;
        table.write(start, rows)?;
        let (new, [change, size]) = (table.read_range(watched)?, &mut self.drifts[history]);
        for (sum, values) in [(change, new.sub(&old)?), (size, new)] {
            *sum += values.mul(&values)?.sum_all()?.item()?;
        }
        Ok(())
    }

    pub fn pull(&self, history: usize, places: &[u32]) -> Result<Tensor> {
        self.shard.fetch(&self.tables[history], places)
    }

    pub fn pull_all(&self, places: &[u32]) -> Result<Vec<Tensor>> {
        self.tables.iter().map(|table| table.read(places)).collect()
    }

    /// As many tables of the same shapes, for one rank's gradients.
    pub fn zeros_like(&self) -> Result<Self> {
        let zeros = |table: &Table| Table::new(table.rows(), &table.read(&[])?, self.folder.as_deref());
        let tables = self.tables.iter().map(zeros).collect::<Result<_>>()?;
        Ok(Self { tables, ..Self::new(self.shard.clone(), self.folder.clone()) })
    }

    pub fn add(&mut self, history: usize, places: &[u32], rows: &Tensor) -> Result<()> {
        self.tables[history].add(places, rows)
    }

    /// These rows of every table, where zeros take their place.
    pub fn take_all(&mut self, places: Range<usize>) -> Result<Vec<Tensor>> {
        let take = |table: &mut Table| {
            let rows = table.read_range(places.clone())?;
            table.write(places.start, &rows.scale(0.0)?).map(|()| rows)
        };
        self.tables.iter_mut().map(take).collect()
    }

    /// For each history, how far its rows were from those that replaced them since [`Self::watch_afresh`], as a share
    /// of their length.
    pub fn staleness(&self) -> Vec<f64> {
        self.drifts.iter().map(|&[change, size]| (change / size.max(f64::MIN_POSITIVE)).sqrt()).collect()
    }

    pub fn watch_afresh(&mut self) {
        self.drifts.fill([0.0; 2]);
    }

    fn pieces(&self) -> impl Iterator<Item = (usize, Range<usize>)> + use<> {
        let (count, rows) = (self.tables.len(), self.shard.all_places());
        let of_table = move |table| {
            (0..rows).step_by(SAVED_AT_ONCE).map(move |at| (table, at..rows.min(at + SAVED_AT_ONCE)))
        };
        (0..count).flat_map(of_table)
    }

    /// The first rank writes every rank's rows.
    pub fn save(&self, file: &mut dyn Write) -> Result<()> {
        self.pieces().try_for_each(|(table, rows)| {
            let end = if self.shard.ranks.is_first() { rows.end } else { rows.start };
            self.pull(table, &Vec::from_iter(rows.start as u32..end as u32))?
                .for_each_piece(|bytes| file.write_all(bytes).map_err(failure))
        })
    }

    /// Replaces the tables, which a pass must have made, by what [`Self::save`] wrote.
    pub fn restore(&mut self, file: &mut dyn Read) -> Result<()> {
        self.pieces().try_for_each(|(table, rows)| {
            let (table, own) = (&mut self.tables[table], self.shard.places());
            let like = table.read(&[])?;
            let mut values = vec![0.0_f32; rows.len() * like.width()];
            file.read_exact(bytemuck::cast_slice_mut(&mut values)).map_err(failure)?;
            let (start, end) = (rows.start.max(own.start), rows.end.min(own.end));
            if start >= end {
                return Ok(());
            }
            let all = Tensor::new(values, &[&[rows.len()], like.row_shape()].concat())?;
            table.write(start - own.start, &all.narrow(0, start - rows.start, end - start)?)
        })
    }
}

fn failure(cause: std::io::Error) -> Error {
    Error::new("histories", cause.to_string())
}
