//! Compressed rows: the index structure of graphs and sparse matrices.

use std::ops::Range;

/// Row `r` holds `columns[offsets[r]..offsets[r + 1]]`.
///
/// Kernels read through these indices unchecked, so whoever builds one makes sure that the offsets
/// rise from 0 to `columns.len()` and that every column is below `column_count`.
pub(crate) struct Csr {
    pub offsets: Vec<u32>,
    pub columns: Vec<u32>,
    pub column_count: usize,
}

impl Csr {
    /// Row `r` lists the positions at which `keys` holds `r`, in ascending order.
    pub fn group(keys: &[u32], rows: usize) -> Self {
        let mut offsets = vec![0u32; rows + 1];
        for &key in keys {
            offsets[key as usize + 1] += 1;
        }
        // Each row's start sits one slot late, so that filling the row turns it into the next row's start.
        let mut total = 0;
        for slot in &mut offsets[1..] {
            total += std::mem::replace(slot, total);
        }
        let mut columns = vec![0; keys.len()];
        for (position, &key) in keys.iter().enumerate() {
            let next = &mut offsets[key as usize + 1];
            columns[*next as usize] = position as u32;
            *next += 1;
        }
        Self { offsets, columns, column_count: keys.len() }
    }

    /// The transpose, and for each of its entries the entry's position here.
    pub fn transpose(&self) -> (Self, Vec<u32>) {
        let Self { offsets, columns: positions, .. } = Self::group(&self.columns, self.column_count);
        let mut next = offsets.clone();
        let mut columns = vec![0; self.columns.len()];
        for (row, position) in self.entries() {
            let slot = &mut next[self.columns[position] as usize];
            columns[*slot as usize] = row as u32;
            *slot += 1;
        }
        (Self { offsets, columns, column_count: self.rows() }, positions)
    }

    #[inline(always)]
    pub fn rows(&self) -> usize {
        self.offsets.len() - 1
    }

    #[inline(always)]
    pub fn row(&self, row: usize) -> Range<usize> {
        self.span(row..row + 1)
    }

    /// The positions of the entries of some consecutive rows.
    #[inline(always)]
    pub fn span(&self, rows: Range<usize>) -> Range<usize> {
        self.offsets[rows.start] as usize..self.offsets[rows.end] as usize
    }

    /// Each entry's row and position.
    pub fn entries(&self) -> impl Iterator<Item = (usize, usize)> {
        (0..self.rows()).flat_map(|row| self.row(row).map(move |position| (row, position)))
    }

    /// Cuts the rows into at most `count` runs of about equal work, counting entries and rows.
    pub fn balanced(&self, count: usize) -> Vec<Range<usize>> {
        let total = self.columns.len() + self.rows();
        let mut runs = Vec::with_capacity(count);
        let mut start = 0;
        for run in 1..=count {
            let (mut low, mut high) = (start, self.rows());
            while low < high {
                let middle = low.midpoint(high);
                if (self.offsets[middle] as usize + middle) * count < total * run {
                    low = middle + 1;
                } else {
                    high = middle;
                }
            }
            if low > start {
                runs.push(start..low);
                start = low;
            }
        }
        runs
    }
}
