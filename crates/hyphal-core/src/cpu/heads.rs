//! Rows of several heads, with a vector that holds one number for each.
//!
//! Going head by head leaves most lanes idle where heads are narrow. Shuffles spread and sum all the heads
//! of a vector at once.

use super::lanes::Lanes;
use super::simd::Vector;

/// For each lane, the lane that it takes, if any.
#[derive(Clone, Copy)]
#[repr(C, align(64))]
struct Route<V: Vector> {
    picks: V::Picks,
    used: V::Mask,
}

impl<V: Vector> Route<V> {
    #[inline(always)]
    fn new(zero: V, from: impl Fn(usize) -> Option<usize>) -> Self {
        let picks = zero.picks(|lane| from(lane).unwrap_or(lane));
        let flags = zero.numbered(|lane| f64::from(u8::from(from(lane).is_some())));
        Self { picks, used: zero.less(flags) }
    }

    /// Adds the lanes that it takes from `values` to `sum`.
    #[inline(always)]
    fn add(self, sum: V, values: V) -> V {
        (sum + values.shuffle(self.picks)).select(self.used, sum)
    }
}

/// The shuffles for one vector of a row.
#[repr(C)]
struct Shuffles<V: Vector> {
    spread: V::Picks,
    /// Whether this vector and the next lie in one head, and so can be added before any shuffle.
    carries: bool,
    /// After these, each head's first lane has the sum of its lanes.
    doublings: [Route<V>; 4],
    gather: Route<V>,
}

pub(super) struct Heads<V: Vector> {
    vectors: Vec<Shuffles<V>>,
    doublings: usize,
    /// The lanes of a row that has one number for each head.
    pub each: Lanes<V>,
}

impl<V: Vector> Heads<V> {
    /// For rows of `width` columns, if one number for each head fits a vector.
    pub fn any(zero: V, count: usize, width: usize) -> Option<Self> {
        let fits = (1..=V::LANES).contains(&count) && width >= count;
        fits.then(|| {
            zero.vectorize(
                #[inline(always)]
                || Self::new(zero, count, width),
            )
        })
    }

    /// As [`Self::any`], if there are several and each is narrower than a vector.
    pub fn narrow(zero: V, count: usize, width: usize) -> Option<Self> {
        if count > 1 && width < count * V::LANES { Self::any(zero, count, width) } else { None }
    }

    #[inline(always)]
    fn new(zero: V, count: usize, width: usize) -> Self {
        let (run, mut vectors) = (width / count, Vec::new());
        for start in (0..width).step_by(V::LANES) {
            let end = width.min(start + V::LANES);
            let head = |lane: usize| (start + lane) / run;
            let in_head = |lane: usize, other: usize| {
                (start + other < end && head(other) == head(lane)).then_some(other)
            };
            let first_lane = |head: usize| {
                let column = start.max(head * run);
                (column < end.min((head + 1) * run)).then(|| column - start)
            };
            let gather = Route::new(zero, first_lane);
            let mut doublings = [gather; 4];
            for (step, route) in doublings.iter_mut().enumerate() {
                *route = Route::new(zero, |lane| in_head(lane, lane + (1 << step)));
            }
            let (spread, carries) =
                (zero.picks(|lane| head(lane).min(count - 1)), head(0) == head(2 * V::LANES - 1));
            vectors.push(Shuffles { spread, carries, doublings, gather });
        }
        let doublings = run.min(V::LANES).next_power_of_two().ilog2() as usize;
        Self { vectors, doublings, each: Lanes::partial(zero, 0, count) }
    }

    /// Each head's number in those of its columns that are `at`.
    #[inline(always)]
    pub fn spread(&self, numbers: V, at: Lanes<V>) -> V {
        numbers.shuffle(self.vectors[at.column / V::LANES].spread)
    }

    #[inline(always)]
    pub fn folding(&self) -> Folding<'_, V> {
        let zero = self.each.zero.constant(0.0);
        Folding { heads: self, sums: zero, carried: zero }
    }
}

/// Each head's sum over a row, which is given one vector after another.
pub(super) struct Folding<'a, V: Vector> {
    heads: &'a Heads<V>,
    sums: V,
    carried: V,
}

impl<V: Vector> Folding<'_, V> {
    #[inline(always)]
    pub fn add(&mut self, values: V, at: Lanes<V>) {
        self.add_until(values, at, false);
    }

    /// For a part of a row, which `ends` perhaps inside a head.
    #[inline(always)]
    pub fn add_until(&mut self, values: V, at: Lanes<V>, ends: bool) {
        let shuffles = &self.heads.vectors[at.column / V::LANES];
        self.carried = self.carried + values;
        if shuffles.carries && !ends {
            return;
        }
        let mut values = std::mem::replace(&mut self.carried, values.constant(0.0));
        for step in 0..shuffles.doublings.len() {
            if step < self.heads.doublings {
                values = shuffles.doublings[step].add(values, values);
            }
        }
        self.sums = shuffles.gather.add(self.sums, values);
    }

    #[inline(always)]
    pub fn sums(self) -> V {
        self.sums
    }
}
