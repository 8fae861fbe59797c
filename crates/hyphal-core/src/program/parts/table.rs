//! A row for each node of a large graph, in memory or in a file.

use std::fs::File;
use std::io;
use std::ops::Range;
use std::path::{Path, PathBuf};

use rayon::prelude::*;

use crate::array::{Array, Shape, stacked};
use crate::error::ensure;
use crate::{DType, Error, Result, Tensor, cpu};

/// Rows that start as zeros.
///
/// A file is read and written, not mapped: mapped pages would count as the process's memory, and a full disk
/// would be a crash.
pub struct Table {
    store: Store,
    shape: Shape,
    dtype: DType,
}

enum Store {
    Memory(Array),
    /// It has no name, so it goes when the process does.
    File {
        file: File,
        folder: PathBuf,
    },
}

fn failure(folder: &Path, cause: io::Error) -> Error {
    Error::new(format!("scratch folder {}", folder.display()), cause.to_string())
}

impl Table {
    /// `rows` rows like those of `like`: in a file in `folder`, if there is one.
    pub fn new(rows: usize, like: &Tensor, folder: Option<&Path>) -> Result<Self> {
        let (shape, dtype) = (stacked(rows, like.row_shape()), like.dtype());
        let store = match folder {
            None => Store::Memory(Array::lasting_zeros(&shape, dtype)?),
            Some(folder) => {
                let bytes = rows as u64 * (like.width() * dtype.size()) as u64;
                let file = tempfile::tempfile_in(folder).and_then(|file| file.set_len(bytes).map(|()| file));
                Store::File { file: file.map_err(|cause| failure(folder, cause))?, folder: folder.into() }
            }
        };
        Ok(Self { store, shape, dtype })
    }

    /// The number of rows.
    pub fn rows(&self) -> usize {
        self.shape[0]
    }

    fn row_bytes(&self) -> usize {
        self.shape[1..].iter().product::<usize>() * self.dtype.size()
    }

    fn fitting(&self, rows: &Tensor) -> Result<Array> {
        let fits = rows.dims().get(1..) == Some(&self.shape[1..]) && rows.dtype() == self.dtype;
        ensure!(fits, "table", "its shape is {:?}, which {rows:?} doesn't fit", self.shape);
        rows.value()?.array.fetched()?.to_dense()
    }

    /// Replaces the rows from `start` on.
    pub fn write(&mut self, start: usize, rows: &Tensor) -> Result<()> {
        let array = self.fitting(rows)?;
        self.write_bytes(start, array.rows(), array.bytes())
    }

    /// Adds `rows` to those at these `places`, which differ.
    pub fn add(&mut self, places: &[u32], rows: &Tensor) -> Result<()> {
        let sums = self.read(places)?.add(&Tensor::constant(self.fitting(rows)?))?;
        self.write_rows(&sums, places.iter().map(|&place| place as usize).enumerate())
    }

    /// Copies each pair's first row of `rows` to its second row here.
    pub(super) fn write_rows(
        &mut self,
        rows: &Tensor,
        mut pairs: impl Iterator<Item = (usize, usize)>,
    ) -> Result<()> {
        let (array, size) = (self.fitting(rows)?, self.row_bytes());
        pairs.try_for_each(|(from, to)| self.write_bytes(to, 1, &array.bytes()[from * size..][..size]))
    }

    fn write_bytes(&mut self, start: usize, count: usize, bytes: &[u8]) -> Result<()> {
        ensure!(start + count <= self.rows(), "table", "it has only {} rows", self.rows());
        let offset = start * self.row_bytes();
        match &mut self.store {
            Store::Memory(array) => array.bytes_mut()[offset..][..bytes.len()].copy_from_slice(bytes),
            Store::File { file, folder } => {
                write_at(file, bytes, offset as u64).map_err(|cause| failure(folder, cause))?
            }
        }
        Ok(())
    }

    /// Some rows. A file gives those that rise faster.
    pub fn read(&self, rows: &[u32]) -> Result<Tensor> {
        const ROWS_A_TASK: usize = 4096;
        ensure!(
            rows.iter().all(|&row| (row as usize) < self.rows()),
            "table",
            "it has only {} rows",
            self.rows()
        );
        let (file, folder) = match &self.store {
            Store::Memory(array) => return cpu::take(array, rows).map(Tensor::constant),
            Store::File { file, folder } => (file, folder),
        };
        let (mut out, size) =
            (Array::blank(&stacked(rows.len(), &self.shape[1..]), self.dtype)?, self.row_bytes());
        let tasks =
            out.bytes_mut().par_chunks_mut((ROWS_A_TASK * size).max(1)).zip(rows.par_chunks(ROWS_A_TASK));
        tasks
            .try_for_each(|(out, rows)| gather(file, rows, size, out))
            .map_err(|cause| failure(folder, cause))?;
        Ok(Tensor::constant(out))
    }

    /// Consecutive rows.
    pub fn read_range(&self, rows: Range<usize>) -> Result<Tensor> {
        self.read(&Vec::from_iter(rows.start as u32..rows.end as u32))
    }

    pub(super) fn into_tensor(self) -> Tensor {
        let Store::Memory(array) = self.store else { unreachable!("outputs are kept in memory") };
        Tensor::constant(array)
    }
}

/// What a table gave, with newer `rows` from `start` on. It is changed in place if nothing else holds it.
pub fn overwritten(read: Tensor, start: usize, rows: &Tensor) -> Result<Tensor> {
    let mut array = read.value()?.array.fetched()?.to_dense()?;
    drop(read);
    array.make_writable()?;
    let mut table = Table { shape: array.shape().into(), dtype: array.dtype(), store: Store::Memory(array) };
    table.write(start, rows)?;
    Ok(table.into_tensor())
}

/// Rows that lie close together are read at once, since a call costs as much as copying a few kilobytes.
fn gather(file: &File, rows: &[u32], size: usize, mut out: &mut [u8]) -> io::Result<()> {
    const LARGEST_GAP: usize = 4 << 10;
    const MOST_ROWS: usize = 64;
    let mut span = Vec::new();
    let are_close = |a: &u32, b: &u32| a < b && (b - a - 1) as usize * size <= LARGEST_GAP;
    for run in rows.chunk_by(are_close).flat_map(|run| run.chunks(MOST_ROWS)) {
        let (first, count) = (run[0] as usize, (run[run.len() - 1] - run[0]) as usize + 1);
        let out = out.split_off_mut(..run.len() * size).expect("there is room for each row");
        if count == run.len() {
            read_at(file, out, (first * size) as u64)?;
            continue;
        }
        span.resize(span.len().max(count * size), 0);
        read_at(file, &mut span[..count * size], (first * size) as u64)?;
        for (out, &row) in out.chunks_mut(size).zip(run) {
            out.copy_from_slice(&span[(row as usize - first) * size..][..size]);
        }
    }
    Ok(())
}

#[cfg(unix)]
fn read_at(file: &File, bytes: &mut [u8], offset: u64) -> io::Result<()> {
    std::os::unix::fs::FileExt::read_exact_at(file, bytes, offset)
}

#[cfg(windows)]
fn read_at(file: &File, mut bytes: &mut [u8], mut offset: u64) -> io::Result<()> {
    while !bytes.is_empty() {
        match std::os::windows::fs::FileExt::seek_read(file, bytes, offset)? {
            0 => return Err(io::ErrorKind::UnexpectedEof.into()),
            count => (bytes, offset) = (&mut bytes[count..], offset + count as u64),
        }
    }
    Ok(())
}

fn write_at(file: &mut File, bytes: &[u8], offset: u64) -> io::Result<()> {
    io::Seek::seek(file, io::SeekFrom::Start(offset))?;
    io::Write::write_all(file, bytes)
}
