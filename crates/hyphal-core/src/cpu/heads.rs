//! Rows of several heads that are each narrower than a vector.
//!
//! Head by head, most lanes would idle. Shuffles spread and sum all the heads of a vector at once.

use super::lanes::Lanes;
use super::simd::Vector;

/// For each lane, the lane that it takes, if any.
#[derive(Clone, Copy)]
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
struct Shuffles<V: Vector> {
    spread: V::Picks,
    /// After these, each head's first lane has the sum of its lanes.
    doublings: [Route<V>; 4],
    gather: Route<V>,
}

pub(super) struct NarrowHeads<V: Vector> {
    vectors: Vec<Shuffles<V>>,
    doublings: usize,
    /// The lanes of a row that has one number for each head.
    pub heads: Lanes<V>,
}

impl<V: Vector> NarrowHeads<V> {
    /// For rows of `width` columns, if their heads are narrow and one number for each fits a vector.
    pub fn prepare(zero: V, heads: usize, width: usize) -> Option<Self> {
        zero.vectorize(
            #[inline(always)]
            || Self::new(zero, heads, width),
        )
    }

    #[inline(always)]
    fn new(zero: V, heads: usize, width: usize) -> Option<Self> {
        let run = width / heads.max(1);
        if !(2..=V::LANES).contains(&heads) || !(1..V::LANES).contains(&run) {
            return None;
        }
        let mut vectors = Vec::new();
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
            vectors.push(Shuffles {
                spread: zero.picks(|lane| head(lane).min(heads - 1)),
                doublings,
                gather,
            });
        }
        let doublings = run.next_power_of_two().ilog2() as usize;
        Some(Self { vectors, doublings, heads: Lanes::partial(zero, 0, heads) })
    }

    /// Each head's number in those of its columns that are `at`.
    #[inline(always)]
    pub fn spread(&self, numbers: V, at: Lanes<V>) -> V {
        numbers.shuffle(self.vectors[at.column / V::LANES].spread)
    }

    /// Adds to each head's sum those of its columns that are `at`.
    #[inline(always)]
    pub fn add(&self, sums: V, mut values: V, at: Lanes<V>) -> V {
        let shuffles = &self.vectors[at.column / V::LANES];
        for step in 0..shuffles.doublings.len() {
            if step < self.doublings {
                values = shuffles.doublings[step].add(values, values);
            }
        }
        shuffles.gather.add(sums, values)
    }
}
