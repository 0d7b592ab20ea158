//! The vector instructions to use, chosen at run time.

use crate::error::{Error, Result};

/// The bytes that one [`prefetch`] brings.
pub const CACHE_LINE: usize = 64;

/// Each variant holds the proof that this processor has those instructions.
#[derive(Clone, Copy, Debug)]
pub enum Level {
    /// 64 bytes at a time, with the byte shuffles of VBMI.
    #[cfg(target_arch = "x86_64")]
    Avx512(fearless_simd::Avx512),
    /// 32 bytes at a time.
    #[cfg(target_arch = "x86_64")]
    Avx2(fearless_simd::Avx2),
    /// 16 bytes at a time.
    #[cfg(target_arch = "aarch64")]
    Neon(fearless_simd::Neon),
    /// No kernel: the automaton does every search.
    Portable,
}

/// Compiles `$body` once for each level, and runs the one for `$level`.
///
/// Only inlined code gets the level's instructions, so whatever `$body` calls is `#[inline(always)]`.
/// Without a `$simd` binding, the compiler does the vectorising and the portable level runs the same body.
macro_rules! vectorize {
    ($level:expr, $body:expr) => {
        $crate::vector::vectorize!($level, _simd => $body, else $body)
    };
    ($level:expr, $simd:ident => $body:expr, else $portable:expr) => {
        match $level {
            #[cfg(target_arch = "x86_64")]
            $crate::vector::Level::Avx512($simd) => fearless_simd::Simd::vectorize($simd, #[inline(always)] || $body),
            #[cfg(target_arch = "x86_64")]
            $crate::vector::Level::Avx2($simd) => fearless_simd::Simd::vectorize($simd, #[inline(always)] || $body),
            #[cfg(target_arch = "aarch64")]
            $crate::vector::Level::Neon($simd) => fearless_simd::Simd::vectorize($simd, #[inline(always)] || $body),
            $crate::vector::Level::Portable => $portable,
        }
    };
}
pub(crate) use vectorize;

impl Level {
    /// The levels that this processor has, fastest first.
    pub fn available() -> Vec<Self> {
        let levels = [
            #[cfg(target_arch = "x86_64")]
            fearless_simd::Level::new().as_avx512().map(Self::Avx512),
            #[cfg(target_arch = "x86_64")]
            fearless_simd::Level::new().as_avx2().map(Self::Avx2),
            #[cfg(target_arch = "aarch64")]
            fearless_simd::Level::new().as_neon().map(Self::Neon),
            Some(Self::Portable),
        ];
        levels.into_iter().flatten().collect()
    }

    /// The level that `TOKSPLIT_SIMD` names, or else the fastest.
    pub fn from_env() -> Result<Self> {
        let levels = Self::available();
        let wanted = std::env::var("TOKSPLIT_SIMD").unwrap_or_default();
        levels.iter().copied().find(|level| wanted.is_empty() || wanted == level.name()).ok_or_else(|| {
            let names: Vec<_> = levels.iter().map(|level| level.name()).collect();
            Error::Input(format!("TOKSPLIT_SIMD is {wanted:?}, but this processor has only: {}", names.join(", ")))
        })
    }

    /// What `TOKSPLIT_SIMD` calls it.
    pub fn name(self) -> &'static str {
        match self {
            #[cfg(target_arch = "x86_64")]
            Self::Avx512(_) => "avx512",
            #[cfg(target_arch = "x86_64")]
            Self::Avx2(_) => "avx2",
            #[cfg(target_arch = "aarch64")]
            Self::Neon(_) => "neon",
            Self::Portable => "portable",
        }
    }
}

/// Asks for the cache line at `address`, which need not be valid.
#[inline(always)]
pub fn prefetch<T>(_address: *const T) {
    #[cfg(target_arch = "x86_64")]
    // SAFETY: every x86-64 processor has this instruction, and it cannot fault.
    unsafe {
        use std::arch::x86_64::{_MM_HINT_T0, _mm_prefetch};
        _mm_prefetch::<_MM_HINT_T0>(_address.cast());
    }
}
