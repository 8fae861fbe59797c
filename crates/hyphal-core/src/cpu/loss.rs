//! Losses, as means over the entries that have a target.

use super::axis::softmax_parts;
use super::lanes::for_lanes;
use super::simd::{Real, Vector, dispatch};
use super::tasks::{row_runs, run, split};
use crate::array::{Array, Convert};
use crate::{DType, Loss, Result};

/// The class of a row that has no label.
const UNLABELLED: u32 = u32::MAX;

/// The mean, and the total weight that it is over, from each task's sum and weight.
fn mean(totals: &[[f64; 2]], dtype: DType) -> Result<[Array; 2]> {
    let [sum, weight] = [0, 1].map(|which| totals.iter().map(|total| total[which]).sum::<f64>());
    let (mean, weight) = if weight == 0.0 { (0.0, 1.0) } else { (sum / weight, weight) };
    Ok([Array::full(mean, &[], dtype)?, Array::full(weight, &[], DType::F64)?])
}

fn class_weight<T: Real>(weights: Option<&Array>, class: u32) -> f64 {
    weights.map_or(1.0, |weights| weights.values::<T>()[class as usize].to_f64())
}

pub(crate) fn cross_entropy(logits: &Array, classes: &Array, weights: Option<&Array>) -> Result<[Array; 2]> {
    mean(&dispatch!(logits.dtype(), cross_entropy_kernel(logits, classes.values(), weights)), logits.dtype())
}

fn cross_entropy_kernel<V: Vector>(
    zero: V,
    logits: &Array,
    classes: &[u32],
    weights: Option<&Array>,
) -> Vec<[f64; 2]> {
    let (width, logits) = (logits.width(), logits.values::<V::Real>());
    let runs = row_runs(classes.len(), width);
    let mut totals = vec![[0.0; 2]; runs.len()];
    run!(zero, runs.into_iter().zip(&mut totals), |(run, total)| {
        let (mut sum, mut total_weight) = (0.0, 0.0);
        for index in run.filter(|&index| classes[index] != UNLABELLED) {
            let (row, class) = (&logits[index * width..][..width], classes[index]);
            let (largest, exponentials) = softmax_parts(zero, row);
            let shortfall = largest - row[class as usize];
            let weight = class_weight::<V::Real>(weights, class);
            sum += weight * (shortfall.to_f64() + exponentials.to_f64().ln());
            total_weight += weight;
        }
        *total = [sum, total_weight];
    });
    totals
}

pub(crate) fn cross_entropy_gradient(
    logits: &Array,
    classes: &Array,
    weights: Option<&Array>,
    [gradient, total]: [&Array; 2],
) -> Result<Array> {
    let (classes, factor) = (classes.values(), gradient.number(0) / total.number(0));
    let mut out = Array::blank(logits.shape(), logits.dtype())?;
    dispatch!(logits.dtype(), cross_entropy_gradient_kernel(logits, classes, weights, factor, &mut out));
    Ok(out)
}

fn cross_entropy_gradient_kernel<V: Vector>(
    zero: V,
    logits: &Array,
    classes: &[u32],
    weights: Option<&Array>,
    factor: f64,
    out: &mut Array,
) {
    let (width, logits) = (logits.width(), logits.values::<V::Real>());
    run!(zero, split(out.values_mut::<V::Real>(), width, &row_runs(classes.len(), width)), |(run, out)| {
        out.fill(V::Real::ZERO);
        for index in run.clone().filter(|&index| classes[index] != UNLABELLED) {
            let (row, class) = (&logits[index * width..][..width], classes[index]);
            let (largest, exponentials) = softmax_parts(zero, row);
            let factor = V::Real::from_f64(factor * class_weight::<V::Real>(weights, class));
            let out = &mut out[(index - run.start) * width..][..width];
            for_lanes!(zero, width, |at| at
                .store(out, (at.load(row) - zero.splat(largest)).exp() * zero.splat(factor / exponentials)));
            out[class as usize] += -factor;
        }
    });
}

/// Targets that are NaN are missing.
pub(crate) fn loss(kind: Loss, predictions: &Array, targets: &Array) -> Result<[Array; 2]> {
    mean(&dispatch!(predictions.dtype(), loss_kernel(kind, predictions, targets)), predictions.dtype())
}

fn loss_kernel<V: Vector>(zero: V, kind: Loss, predictions: &Array, targets: &Array) -> Vec<[f64; 2]> {
    let (predictions, targets) = (predictions.values::<V::Real>(), targets.values::<V::Real>());
    let runs = row_runs(targets.len(), 1);
    let mut totals = vec![[0.0; 2]; runs.len()];
    run!(zero, runs.into_iter().zip(&mut totals), |(run, total)| {
        let pairs = run.map(|index| (predictions[index].to_f64(), targets[index].to_f64()));
        *total = pairs.filter(|(_, target)| !target.is_nan()).fold([0.0; 2], |[sum, count], (x, target)| {
            let loss = match kind {
                Loss::BinaryCrossEntropy => x.max(0.0) - x * target + (-x.abs()).exp().ln_1p(),
                Loss::Absolute => (x - target).abs(),
                Loss::Squared => (x - target).powi(2),
            };
            [sum + loss, count + 1.0]
        });
    });
    totals
}

pub(crate) fn loss_gradient(
    kind: Loss,
    predictions: &Array,
    targets: &Array,
    [gradient, total]: [&Array; 2],
) -> Result<Array> {
    let factor = gradient.number(0) / total.number(0);
    let mut out = Array::blank(predictions.shape(), predictions.dtype())?;
    dispatch!(predictions.dtype(), loss_gradient_kernel(kind, predictions, targets, factor, &mut out));
    Ok(out)
}

fn loss_gradient_kernel<V: Vector>(
    zero: V,
    kind: Loss,
    predictions: &Array,
    targets: &Array,
    factor: f64,
    out: &mut Array,
) {
    let (predictions, targets) = (predictions.values::<V::Real>(), targets.values::<V::Real>());
    run!(zero, split(out.values_mut(), 1, &row_runs(targets.len(), 1)), |(run, out)| {
        let (predictions, targets) = (&predictions[run.clone()], &targets[run]);
        for_lanes!(zero, targets.len(), |at| {
            let (x, target, one) = (at.load(predictions), at.load(targets), zero.constant(1.0));
            let slope = match kind {
                Loss::BinaryCrossEntropy => super::math::sigmoid(x) - target,
                Loss::Absolute => one.select(target.less(x), (-one).select(x.less(target), zero)),
                Loss::Squared => (x - target) * zero.constant(2.0),
            };
            at.store(out, (slope * zero.constant(factor)).select(target.equal(target), zero));
        });
    });
}
