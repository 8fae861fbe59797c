//! Moving numbers between the lanes of a vector, which `pulp` offers only for each instruction set apart.

use bytemuck::cast;
use pulp::Simd;

pub(crate) trait Shuffle: Simd {
    /// Lane `i` of the result is lane `picks[i]` of `values`.
    fn shuffle(self, values: Self::f32s, picks: Self::u32s) -> Self::f32s;

    /// Reads `count` values and zeros, if a shorter register holds just that many.
    /// # Safety
    /// `from` has `count` values.
    #[inline(always)]
    unsafe fn read_short(self, _from: *const f32, _count: usize) -> Option<Self::f32s> {
        None
    }
}

#[cfg(target_arch = "x86_64")]
impl Shuffle for pulp::x86::V4 {
    #[inline(always)]
    fn shuffle(self, values: Self::f32s, picks: Self::u32s) -> Self::f32s {
        cast(self.avx512f._mm512_permutexvar_ps(cast(picks), cast(values)))
    }

    #[inline(always)]
    unsafe fn read_short(self, from: *const f32, count: usize) -> Option<Self::f32s> {
        // SAFETY: the caller's promise.
        unsafe {
            match count {
                4 => Some(cast(self.avx512f._mm512_zextps128_ps512(self.sse._mm_loadu_ps(from)))),
                8 => Some(cast(self.avx512f._mm512_zextps256_ps512(self.avx._mm256_loadu_ps(from)))),
                _ => None,
            }
        }
    }
}

#[cfg(target_arch = "x86_64")]
impl Shuffle for pulp::x86::V3 {
    #[inline(always)]
    fn shuffle(self, values: Self::f32s, picks: Self::u32s) -> Self::f32s {
        cast(self.avx2._mm256_permutevar8x32_ps(cast(values), cast(picks)))
    }
}

macro_rules! lane_by_lane {
    ($simd:ty) => {
        impl Shuffle for $simd {
            #[inline(always)]
            fn shuffle(self, values: Self::f32s, picks: Self::u32s) -> Self::f32s {
                let (values, picks): ([f32; 4], [u32; 4]) = (cast(values), cast(picks));
                cast(picks.map(|lane| values[lane as usize % 4]))
            }
        }
    };
}
lane_by_lane!(pulp::Scalar128b);
#[cfg(target_arch = "aarch64")]
lane_by_lane!(pulp::aarch64::Neon);
