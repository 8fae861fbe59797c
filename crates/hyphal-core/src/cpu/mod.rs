//! The CPU's kernels, which with `cuda` and `foreign` have all of the engine's `unsafe`.
//!
//! Kernels take arrays whose shapes and dtypes an operation has already checked, and know nothing
//! of the tape.

mod axis;
mod blocks;
mod chain;
mod copy;
mod crew;
mod elementwise;
mod heads;
mod lanes;
mod loss;
mod math;
mod message;
mod narrow_product;
mod product;
mod shuffle;
mod simd;
mod sparse_product;
mod tasks;
mod team;
mod update;
mod weighted_sum;

pub(crate) use axis::{dot, dot_gradients, max_over, softmax, softmax_gradient, sum_over};
pub(crate) use blocks::{block_product, block_weight_gradient};
pub(crate) use chain::{batch_moments, chain, chain_gradients};
pub(crate) use copy::{concat, drop_entries, narrow, sum_rows, take, take_rows, transpose};
pub(crate) use elementwise::{accumulate, binary, unary};
pub(crate) use loss::{cross_entropy, cross_entropy_gradient, loss, loss_gradient};
pub(crate) use message::{LARGEST_LOOKUP, edge_softmax, edge_softmax_gradient, run_pass};
pub use product::matrix_product_seconds;
pub(crate) use product::{linear, linear_gradients, matmul};
pub(crate) use simd::ARCH;
pub use simd::instruction_set;
pub use tasks::with_threads;
pub use team::{OpenMp, with_team};
pub(crate) use update::{clip, sum_of_squares, update};
