//! A sparse input times a weight matrix, or its transpose times a gradient.
//!
//! Bags of words are far fuller than adjacency matrices. Their columns are taken a band at a time,
//! so that the dense rows that a band picks stay in the first-level cache.

use super::lanes::for_lanes;
use super::simd::{Real, Vector, dispatch};
use super::tasks::{even_runs, run, split};
use super::weighted_sum::{PANEL_VECTORS, Sweep, weighted_sum};
use crate::Result;
use crate::array::{Array, Csr, Pattern};

/// The rows of a band, from one that fits the first-level cache to one that fits the second; and the entries
/// that a sparse row must have in it, or starting and ending its loop costs more than the cache saves.
const BANDS: [(usize, usize); 5] = [(48, 14), (96, 14), (384, 40), (768, 40), (1536, 40)];

pub(super) fn sparse_product(pattern: &Pattern, values: &Array, dense: &Array) -> Result<Array> {
    let csr = &pattern.csr;
    let pays = |&(size, least_entries): &(usize, usize)| {
        let bands = csr.column_count.div_ceil(size);
        bands > 1 && dense.width() >= 32 && csr.columns.len() > least_entries * bands * csr.rows()
    };
    let Some((size, _)) = BANDS.into_iter().find(pays) else { return weighted_sum(csr, Some(values), dense) };
    assert!(dense.rows() == csr.column_count && values.stored_len() == csr.columns.len());
    let offsets = pattern.band_offsets.get_or_init(|| band_offsets(csr, size));
    let mut out = Array::blank(&[csr.rows(), dense.width()], dense.dtype())?;
    dispatch!(dense.dtype(), kernel(csr, size, offsets, values, dense, &mut out));
    Ok(out)
}

/// Entry `[band, row]` is the position of the row's first entry in that band or a later one.
fn band_offsets(csr: &Csr, size: usize) -> Vec<u32> {
    let mut offsets = csr.offsets[..csr.rows()].to_vec();
    for band in 0..csr.column_count.div_ceil(size) {
        for row in 0..csr.rows() {
            let start = offsets[band * csr.rows() + row];
            let rest = &csr.columns[start as usize..csr.row(row).end];
            offsets.push(
                start
                    + rest.iter().take_while(|&&column| (column as usize) < (band + 1) * size).count() as u32,
            );
        }
    }
    offsets
}

fn kernel<V: Vector>(
    zero: V,
    csr: &Csr,
    size: usize,
    offsets: &[u32],
    values: &Array,
    dense: &Array,
    out: &mut Array,
) {
    const ROWS_PER_TASK: usize = 192;
    let (width, dense, weights) =
        (dense.width(), dense.values::<V::Real>(), Some(values.values::<V::Real>()));
    let panel = (PANEL_VECTORS * V::LANES).min(width.next_multiple_of(V::LANES));
    let runs = even_runs(csr.rows(), csr.rows().div_ceil(ROWS_PER_TASK).next_power_of_two());
    run!(zero, split(out.values_mut(), width, &runs), |(rows, out)| {
        out.fill(V::Real::ZERO);
        let mut memory = vec![V::Real::ZERO; size * panel + 16];
        let aligned = memory.as_ptr().align_offset(64);
        let packed = &mut memory[aligned..];
        for (band, picked) in dense.chunks(size * width).enumerate() {
            let bounds = |band: usize| &offsets[band * csr.rows()..][rows.clone()];
            for column in (0..width).step_by(panel) {
                let len = panel.min(width - column);
                for (from, to) in picked.chunks(width).zip(packed.chunks_mut(panel)) {
                    for_lanes!(zero, len, |at| at.store(to, at.load(&from[column..])));
                }
                let x = packed.as_ptr().wrapping_sub(band * size * panel);
                let sweep = Sweep { columns: &csr.columns, weights, x, stride: panel, lookahead: None };
                let entries = bounds(band)
                    .iter()
                    .zip(bounds(band + 1))
                    .map(|(&start, &end)| start as usize..end as usize);
                // SAFETY: these entries' columns are in the band, whose rows are packed, and `out` has these rows.
                unsafe {
                    sweep.rows::<V, true>(
                        zero,
                        entries,
                        len,
                        out.as_mut_ptr().add(column),
                        width,
                        std::ptr::null_mut(),
                    )
                }
            }
        }
    });
}
