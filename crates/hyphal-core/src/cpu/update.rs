//! The norm of the gradients, and one optimiser step on one parameter, in place and in one pass.

use super::lanes::for_lanes;
use super::simd::{Vector, dispatch};
use super::tasks::{even_runs, row_runs, run, split, task_count};
use crate::array::{Array, Convert, Layout};
use crate::error::ensure;
use crate::parameter::{Rule, Update};
use crate::{DType, Result};

/// Summed in `f64`, so that an exploding gradient still has a finite norm to be clipped by.
pub(crate) fn sum_of_squares(arrays: &[&Array]) -> Result<f64> {
    Ok(arrays.iter().map(|x| dispatch!(x.dtype(), sum_of_squares_kernel(x))).sum())
}

fn sum_of_squares_kernel<V: Vector>(zero: V, x: &Array) -> f64 {
    let values = x.values::<V::Real>();
    let runs = even_runs(values.len(), task_count(values.len()));
    let mut totals = vec![0.0; runs.len()];
    run!(zero, runs.into_iter().zip(&mut totals), |(run, total)| {
        let mut sums = [0.0; 8];
        for block in values[run].chunks(sums.len()) {
            for (sum, x) in sums.iter_mut().zip(block) {
                *sum += x.to_f64() * x.to_f64();
            }
        }
        *total = sums.iter().sum();
    });
    totals.iter().sum()
}

/// The factor that brings the norm of the arrays within the limit, where they have a `factor` already.
pub(crate) fn clip(arrays: &[&Array], factor: Option<&Array>, limit: f64) -> Result<Array> {
    let before = factor.map_or(1.0, |factor| factor.number(0));
    let norm = sum_of_squares(arrays)?.sqrt() * before;
    ensure!(norm.is_finite(), "clip", "the norm of the gradients is {norm}");
    Array::full(if norm > limit { before * (limit / norm) } else { before }, &[], DType::F64)
}

/// `step` counts from one. A gradient that has only some rows changes only those.
pub(crate) fn update(
    update: &Update,
    step: u64,
    (gradient, factor): (&Array, Option<&Array>),
    state: [&mut Array; 3],
) -> Result<()> {
    let factor = factor.map_or(1.0, |factor| factor.number(0));
    dispatch!(gradient.dtype(), kernel(update, step, (gradient, factor), state));
    Ok(())
}

fn kernel<V: Vector>(
    zero: V,
    update: &Update,
    step: u64,
    (gradient, factor): (&Array, f64),
    state: [&mut Array; 3],
) {
    let [values, first, second] = state.map(Array::values_mut::<V::Real>);
    let corrections = update.rule.corrections(step);
    let slopes = gradient.values::<V::Real>();
    if let Layout::SomeRows(rows) = gradient.layout() {
        let width = gradient.width();
        run!(zero, [[values, first, second]], |mut state| {
            for (index, &row) in rows.iter().enumerate() {
                let state = state.each_mut().map(|values| &mut values[row as usize * width..][..width]);
                apply(zero, update, corrections, factor, &slopes[index * width..][..width], state);
            }
        });
    } else {
        // An entry costs a square root and a division, so tasks can be short.
        let runs = row_runs(slopes.len(), 2);
        let jobs = split(values, 1, &runs).zip(split(first, 1, &runs)).zip(split(second, 1, &runs));
        run!(zero, jobs, |(((run, values), (_, first)), (_, second))| {
            apply(zero, update, corrections, factor, &slopes[run], [values, first, second])
        });
    }
}

/// Weights that only decay end up as denormal numbers, which many CPUs multiply a hundred times slower.
#[inline(always)]
fn flushed<V: Vector>(x: V, below: f64) -> V {
    x.constant(0.0).select(x.abs().less(x.constant(below)), x)
}

#[inline(always)]
fn apply<V: Vector>(
    zero: V,
    update: &Update,
    corrections: [f64; 2],
    gradient_factor: f64,
    slopes: &[V::Real],
    state: [&mut [V::Real]; 3],
) {
    let [values, first, second] = state;
    let (rule, decay) = (update.rule, zero.constant(update.weight_decay));
    let kept = zero.constant(1.0 - update.rate * update.decoupled_decay);
    let (rate, second_correction) =
        (zero.constant(update.rate / corrections[0]), zero.constant(corrections[1].sqrt().recip()));
    for_lanes!(zero, slopes.len(), |at| {
        let value = at.load(values);
        let slope = value.mul_add(decay, at.load(slopes) * zero.constant(gradient_factor));
        let direction = match rule {
            Rule::Adam { beta1, beta2, epsilon } => {
                let mean = flushed(
                    at.load(first).mul_add(zero.constant(beta1), slope * zero.constant(1.0 - beta1)),
                    1e-30,
                );
                let slope = flushed(slope, 1e-15);
                let square = flushed(
                    at.load(second).mul_add(zero.constant(beta2), slope * slope * zero.constant(1.0 - beta2)),
                    1e-35,
                );
                at.store(first, mean);
                at.store(second, square);
                mean / square.sqrt().mul_add(second_correction, zero.constant(epsilon))
            }
            Rule::Sgd { momentum } => {
                let velocity = flushed(at.load(first).mul_add(zero.constant(momentum), slope), 1e-30);
                at.store(first, velocity);
                velocity
            }
        };
        at.store(values, flushed(value * kept - rate * direction, 1e-20));
    });
}
