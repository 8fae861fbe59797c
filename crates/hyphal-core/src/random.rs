//! Random numbers that are a function of a key and a counter, so that no thread or order of work changes them.

pub(crate) const GOLDEN: u64 = 0x9e37_79b9_7f4a_7c15;

/// SplitMix64's finaliser.
fn scramble(mut bits: u64) -> u64 {
    bits = (bits ^ (bits >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    bits = (bits ^ (bits >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
    bits ^ (bits >> 31)
}

/// A counter-based generator: its n-th number depends on its key and on n alone.
///
/// ```
/// use hyphal_core::Random;
///
/// let mut first = Random::new(7).stream(3);
/// let mut again = Random::new(7).stream(3);
/// assert_eq!(first.next_u64(), again.next_u64());
/// ```
#[derive(Clone, Debug)]
pub struct Random {
    key: u64,
    counter: u64,
}

impl Random {
    /// The generator for a seed.
    pub fn new(seed: u64) -> Self {
        Self { key: scramble(seed.wrapping_add(GOLDEN)), counter: 0 }
    }

    /// An independent generator, the same for the same `number` however much `self` has been used.
    pub fn stream(&self, number: u64) -> Self {
        Self::new(self.key ^ scramble(number ^ !GOLDEN))
    }

    pub(crate) fn named(&self, name: &str) -> Self {
        name.bytes().fold(self.clone(), |random, byte| random.stream(byte.into()))
    }

    /// The next 64 bits.
    pub fn next_u64(&mut self) -> u64 {
        self.counter = self.counter.wrapping_add(GOLDEN);
        scramble(self.key.wrapping_add(self.counter))
    }

    /// A whole number in `0..bound`, or 0 if `bound` is 0.
    pub fn below(&mut self, bound: usize) -> usize {
        ((u128::from(self.next_u64()) * bound as u128) >> 64) as usize
    }

    /// A number in `[0, 1)`.
    pub fn uniform(&mut self) -> f64 {
        (self.next_u64() >> 11) as f64 / (1u64 << 53) as f64
    }

    /// A number from the standard normal distribution.
    pub fn normal(&mut self) -> f64 {
        let radius = (-2.0 * libm::log(1.0 - self.uniform())).sqrt();
        radius * libm::cos(std::f64::consts::TAU * self.uniform())
    }

    /// Puts `items` in a random order.
    pub fn shuffle<T>(&mut self, items: &mut [T]) {
        for last in (1..items.len()).rev() {
            items.swap(last, self.below(last + 1));
        }
    }
}

/// One use of dropout. Whether an entry is kept depends on the key, its row and its column alone.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Dropout {
    pub key: u64,
    pub probability: f64,
}

impl Dropout {
    /// The multipliers of [`mix`], which vector code repeats.
    pub const MULTIPLIERS: [u32; 2] = [0x7feb_352d, 0x846c_a68b];
    pub const COLUMN_STEP: u32 = (GOLDEN >> 32) as u32;

    /// An entry is dropped if its bits are below this.
    #[inline(always)]
    pub fn threshold(self) -> u32 {
        (self.probability * (1u64 << 32) as f64) as u32
    }

    /// The factor for kept entries.
    #[inline(always)]
    pub fn scale(self) -> f64 {
        1.0 / (1.0 - self.probability)
    }

    #[inline(always)]
    pub fn row_key(self, row: u32) -> u32 {
        mix(row.wrapping_add(self.key as u32)) ^ (self.key >> 32) as u32
    }

    #[inline(always)]
    pub fn bits(row_key: u32, column: u32) -> u32 {
        mix(row_key.wrapping_add(column.wrapping_mul(Self::COLUMN_STEP)))
    }
}

/// Wellons's `lowbias32`: 32-bit multiplications are what SIMD units have.
#[inline(always)]
fn mix(mut bits: u32) -> u32 {
    bits = (bits ^ (bits >> 16)).wrapping_mul(Dropout::MULTIPLIERS[0]);
    bits = (bits ^ (bits >> 15)).wrapping_mul(Dropout::MULTIPLIERS[1]);
    bits ^ (bits >> 16)
}
