//! Walking along rows a vector at a time, whatever their width.

use super::simd::{MAX_LANES, Real, Vector};

/// One vector's worth of columns.
#[derive(Clone, Copy)]
pub(super) struct Lanes<V> {
    pub zero: V,
    pub column: usize,
    pub count: usize,
    /// `count == V::LANES`, in a form that the compiler can fold away.
    pub full: bool,
}

impl<V: Vector> Lanes<V> {
    #[inline(always)]
    pub fn full(zero: V, column: usize) -> Self {
        Self { zero, column, count: V::LANES, full: true }
    }

    #[inline(always)]
    pub fn partial(zero: V, column: usize, count: usize) -> Self {
        Self { zero, column, count, full: false }
    }

    #[inline(always)]
    pub fn shifted(self, columns: usize) -> Self {
        Self { column: self.column + columns, ..self }
    }

    /// # Safety
    /// `row` must be readable up to the last of these columns.
    #[inline(always)]
    pub unsafe fn read(self, row: *const V::Real) -> V {
        // SAFETY: the caller's promise.
        unsafe {
            let from = row.add(self.column);
            if self.full { self.zero.read(from) } else { self.zero.read_first(from, self.count) }
        }
    }

    /// Writes these columns, and perhaps junk after them but before `limit`: a masked store is
    /// many times slower than a whole one on some CPUs.
    /// # Safety
    /// `row` must be writable up to the last of these columns, and up to `limit`.
    #[inline(always)]
    pub unsafe fn write(self, row: *mut V::Real, limit: *mut V::Real, value: V) {
        // SAFETY: the caller's promise.
        unsafe {
            let to = row.add(self.column);
            if self.full || to.wrapping_add(V::LANES) <= limit {
                value.write(to)
            } else {
                value.write_first(to, self.count)
            }
        }
    }

    /// Writes just these columns. Unlike a masked store, it touches no cache line past them if they are 4 or 8.
    /// # Safety
    /// `row` must be writable up to the last of these columns.
    #[inline(always)]
    pub unsafe fn write_scattered(self, row: *mut V::Real, value: V) {
        let mut lanes = [V::Real::ZERO; MAX_LANES];
        // SAFETY: the caller's promise; and `lanes` has room for any vector.
        unsafe {
            let to = row.add(self.column);
            value.write(lanes.as_mut_ptr());
            match self.count {
                4 => to.copy_from_nonoverlapping(lanes.as_ptr(), 4),
                8 => to.copy_from_nonoverlapping(lanes.as_ptr(), 8),
                count => value.write_first(to, count),
            }
        }
    }

    #[inline(always)]
    pub fn load(self, row: &[V::Real]) -> V {
        assert!(self.column + self.count <= row.len());
        // SAFETY: checked above.
        unsafe { self.read(row.as_ptr()) }
    }

    /// May leave junk in the rest of `rest`, which suits rows that are written in order.
    #[inline(always)]
    pub fn store(self, rest: &mut [V::Real], value: V) {
        assert!(self.column + self.count <= rest.len());
        let range = rest.as_mut_ptr_range();
        // SAFETY: checked above.
        unsafe { self.write(range.start, range.end, value) }
    }

    /// `row += value`, for a slice that ends where the row does.
    #[inline(always)]
    pub fn add_to(self, row: &mut [V::Real], value: V) {
        self.store(row, self.load(row) + value);
    }

    /// `value` in these columns, and `filler` in the lanes past the row's end.
    #[inline(always)]
    pub fn padded(self, value: V, filler: V) -> V {
        if self.full { value } else { value.select(self.zero.first_lanes(self.count), filler) }
    }
}

/// Runs `$body` for each vector of a row. A macro, since a closure might not be inlined.
macro_rules! for_lanes {
    ($zero:expr, $width:expr, |$at:ident| $body:expr) => {{
        let (zero, width): (V, usize) = ($zero, $width);
        let (mut column, whole) = (0, width - width % V::LANES);
        while column < whole {
            let $at = $crate::cpu::lanes::Lanes::full(zero, column);
            $body;
            column += V::LANES;
        }
        if column < width {
            let $at = $crate::cpu::lanes::Lanes::partial(zero, column, width - column);
            $body;
        }
    }};
}
pub(super) use for_lanes;

/// Asks for the cache lines of `count` values at `from`, which need not be a valid address.
#[inline(always)]
pub(super) fn prefetch<T>(from: *const T, count: usize) {
    #[cfg(target_arch = "x86_64")]
    for offset in (0..count * size_of::<T>()).step_by(64) {
        use std::arch::x86_64::{_MM_HINT_T0, _mm_prefetch};
        // SAFETY: every x86-64 has SSE, and a prefetch never faults.
        unsafe { _mm_prefetch::<_MM_HINT_T0>(from.cast::<i8>().wrapping_add(offset)) }
    }
    #[cfg(not(target_arch = "x86_64"))]
    let _ = (from, count);
}

/// For rows that are read in order, the entries from each to the one that takes its place in the next tile. The processor
/// stops fetching ahead by itself while a loop only computes.
#[derive(Clone, Copy)]
pub(super) struct Lead(pub usize);

impl Lead {
    pub const NONE: Self = Self(0);

    #[inline(always)]
    pub fn ask<T>(self, row: *const T, width: usize) {
        if self.0 > 0 {
            prefetch(row.wrapping_add(self.0), width);
        }
    }
}
