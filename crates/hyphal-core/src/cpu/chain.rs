//! Bias, normalisation, activation, dropout and residual in one pass over the rows.

use super::lanes::{Lanes, for_lanes};
use super::math::{activate, activation_gradient, specialize};
use super::simd::{Real, Vector, dispatch};
use super::tasks::{Partials, even_runs, row_runs, run, split, summing_task_count};
use crate::array::{Array, Convert};
use crate::autodiff::{Chain, ChainOperands, NORM_EPSILON, NORM_MOMENTUM, Normalization};
use crate::{Activation, Result};

/// Each column's mean and biased variance, as two rows; and the running ones with these blended in.
pub(crate) fn batch_moments(
    x: &Array,
    bias: Option<&Array>,
    running: &[Array; 2],
) -> Result<(Array, [Array; 2])> {
    let (rows, width) = (x.rows(), x.width());
    let moments = dispatch!(x.dtype(), moments_kernel(x))?;
    let blend = |old: &Array, new: &dyn Fn(usize) -> f64| {
        Array::from_fn(&[width], x.dtype(), |column| {
            (1.0 - NORM_MOMENTUM) * old.number(column) + NORM_MOMENTUM * new(column)
        })
    };
    let mean =
        blend(&running[0], &|column| moments.number(column) + bias.map_or(0.0, |bias| bias.number(column)))?;
    let variance =
        blend(&running[1], &|column| moments.number(width + column) * rows as f64 / (rows - 1) as f64)?;
    Ok((moments, [mean, variance]))
}

fn moments_kernel<V: Vector>(zero: V, x: &Array) -> Result<Array> {
    const SAMPLES: usize = 16;
    let (rows, width, values) = (x.rows(), x.width(), x.values::<V::Real>());
    // Sums taken around a rough mean lose nothing to cancellation, so one pass will do.
    let sampled = |column: usize| {
        (0..SAMPLES).map(|sample| values[sample * rows / SAMPLES * width + column].to_f64()).sum::<f64>()
    };
    let rough: Vec<_> =
        (0..width).map(|column| V::Real::from_f64(sampled(column) / SAMPLES as f64)).collect();
    let runs = even_runs(rows, summing_task_count(values.len(), width));
    let mut partials = Partials::new::<V::Real>(runs.len(), 2 * width)?;
    run!(zero, runs.into_iter().zip(partials.each()), |(run, sums)| {
        let (sums, squares) = sums.split_at_mut(width);
        for block in values[run.start * width..run.end * width].chunks(8 * width) {
            for_lanes!(zero, width, |at| {
                let (center, mut sum, mut square) = (at.load(&rough), zero, zero);
                for row in block.chunks(width) {
                    let offset = at.load(row) - center;
                    (sum, square) = (sum + offset, offset.mul_add(offset, square));
                }
                at.add_to(sums, sum);
                at.add_to(squares, square);
            });
        }
    });
    let totals = partials.total(zero, &[2, width])?;
    let average = |index: usize| totals.values::<V::Real>()[index].to_f64() / rows as f64;
    Array::from_fn(&[2, width], x.dtype(), |index| match index.checked_sub(width) {
        None => rough[index].to_f64() + average(index),
        Some(column) => (average(index) - average(column).powi(2)).abs(),
    })
}

/// What a chain does to each column before its activation: `(x + offset) * scale + shift`.
struct Columns<T> {
    offset: Vec<T>,
    scale: Vec<T>,
    shift: Vec<T>,
    inverse_deviation: Vec<f64>,
}

impl<T: Real> Columns<T> {
    fn new(chain: &Chain, operands: &ChainOperands<&Array>) -> Self {
        let width = operands.x.width();
        let entry = |array: Option<&Array>, index: usize, absent| {
            array.map_or(absent, |array| array.values::<T>()[index].to_f64())
        };
        let each =
            |value: &dyn Fn(usize) -> f64| (0..width).map(|column| T::from_f64(value(column))).collect();
        let (moments, bias) = match &chain.normalization {
            // The batch's own mean would take the bias out again.
            Some(Normalization::Batch(moments)) => (Some(moments), None),
            Some(Normalization::Fixed(moments)) => (Some(moments), operands.bias),
            _ => (None, operands.bias),
        };
        let deviation =
            |column| moments.map_or(1.0, |_| (entry(moments, width + column, 1.0) + NORM_EPSILON).sqrt());
        let inverse_deviation: Vec<f64> = (0..width).map(|column| deviation(column).recip()).collect();
        Self {
            offset: each(&|column| entry(bias, column, 0.0) - entry(moments, column, 0.0)),
            scale: each(&|column| entry(operands.scale, column, 1.0) * inverse_deviation[column]),
            shift: each(&|column| entry(operands.shift, column, 0.0)),
            inverse_deviation,
        }
    }
}

/// One row on its way through a chain.
struct Row<'a, V: Vector> {
    x: &'a [V::Real],
    offset: &'a [V::Real],
    scale: &'a [V::Real],
    shift: &'a [V::Real],
    /// The mean and the inverse deviation, under layer normalisation.
    moments: Option<(V, V)>,
    /// The row's key, the threshold and the factor of dropout.
    dropout: Option<(u32, u32, V)>,
}

impl<'a, V: Vector> Row<'a, V> {
    #[inline(always)]
    fn new(
        zero: V,
        chain: &Chain,
        by_layer: bool,
        columns: &'a Columns<V::Real>,
        x: &'a [V::Real],
        index: usize,
    ) -> Self {
        let width = columns.offset.len();
        let mut row = Self {
            x: &x[index * width..][..width],
            offset: &columns.offset,
            scale: &columns.scale[..width],
            shift: &columns.shift[..width],
            moments: None,
            dropout: None,
        };
        if let Some(dropout) = chain.dropout {
            row.dropout =
                Some((dropout.row_key(index as u32), dropout.threshold(), zero.constant(dropout.scale())));
        }
        if by_layer {
            let (mut sum, mut squares) = (zero, zero);
            for_lanes!(zero, width, |at| sum = sum + row.centered(at));
            let mean = zero.constant(sum.sum().to_f64() / width as f64);
            for_lanes!(zero, width, |at| {
                let offset = at.padded(row.centered(at) - mean, zero);
                squares = offset.mul_add(offset, squares);
            });
            let variance = squares.sum().to_f64() / width as f64;
            row.moments = Some((mean, zero.constant((variance + NORM_EPSILON).sqrt().recip())));
        }
        row
    }

    /// What the column's scale multiplies.
    #[inline(always)]
    fn centered(&self, at: Lanes<V>) -> V {
        let value = at.load(self.x) + at.load(self.offset);
        match self.moments {
            Some((mean, inverse_deviation)) => (value - mean) * inverse_deviation,
            None => value,
        }
    }

    #[inline(always)]
    fn before_activation(&self, at: Lanes<V>) -> V {
        self.centered(at).mul_add(at.load(self.scale), at.load(self.shift))
    }

    #[inline(always)]
    fn dropped(&self, at: Lanes<V>, value: V) -> V {
        match self.dropout {
            // Multiplying by zero, unlike selecting it, lets NaN through.
            Some((key, threshold, factor)) => {
                value * at.zero.select(at.zero.dropped(key, at.column, threshold), factor)
            }
            None => value,
        }
    }
}

pub(crate) fn chain(chain: &Chain, operands: &ChainOperands<&Array>) -> Result<Array> {
    let mut out = Array::blank(operands.x.shape(), operands.x.dtype())?;
    dispatch!(out.dtype(), forward(chain, operands, &mut out));
    Ok(out)
}

fn forward<V: Vector>(zero: V, chain: &Chain, operands: &ChainOperands<&Array>, out: &mut Array) {
    let (x, columns) = (operands.x.values::<V::Real>(), Columns::new(chain, operands));
    let (width, residual) = (out.width(), operands.residual.map(Array::values::<V::Real>));
    let runs = row_runs(out.rows(), width);
    run!(zero, split(out.values_mut(), width, &runs), |(run, out)| {
        let kind = (chain.activation, chain.normalizes_rows());
        specialize!(kind in [(Activation::Relu, false), (Activation::Identity, false)] => for index in run.clone() {
            let row = Row::new(zero, chain, kind.1, &columns, x, index);
            let residual = residual.map(|residual| &residual[index * width..][..width]);
            let rest = &mut out[(index - run.start) * width..];
            for_lanes!(zero, row.x.len(), |at| {
                let value = row.dropped(at, activate(kind.0, row.before_activation(at)));
                at.store(rest, if let Some(residual) = residual { value + at.load(residual) } else { value });
            });
        });
    });
}

/// The gradients for every operand but the residual, whose gradient is the output's.
pub(crate) fn chain_gradients(
    chain: &Chain,
    operands: &ChainOperands<&Array>,
    gradient: Array,
) -> Result<ChainOperands<Array>> {
    dispatch!(gradient.dtype(), backward(chain, operands, gradient))
}

fn backward<V: Vector>(
    zero: V,
    chain: &Chain,
    operands: &ChainOperands<&Array>,
    mut gradient: Array,
) -> Result<ChainOperands<Array>> {
    let (x, columns) = (operands.x.values::<V::Real>(), Columns::new(chain, operands));
    let (rows, width, dtype) = (gradient.rows(), gradient.width(), gradient.dtype());
    // Writing over the gradient saves a third of the memory traffic, but narrow rows would need masked stores.
    let (mut for_x, kept) = if width.is_multiple_of(V::LANES) && gradient.is_writable() {
        (gradient, None)
    } else {
        (Array::blank(gradient.shape(), dtype)?, Some(gradient))
    };
    let kept = kept.as_ref().map(Array::values::<V::Real>);
    let runs = even_runs(rows, summing_task_count(x.len(), width));
    let stride = width.next_multiple_of(V::LANES);
    let mut partials = Partials::new::<V::Real>(runs.len(), 3 * stride)?;
    run!(zero, split(for_x.values_mut(), width, &runs).zip(partials.each()), |((run, out), sums)| {
        let (shift_sums, sums) = sums.split_at_mut(stride);
        let (scale_sums, bias_sums) = sums.split_at_mut(stride);
        let kind = (chain.activation, chain.normalizes_rows());
        specialize!(kind in [(Activation::Relu, false), (Activation::Identity, false)] => for index in run.clone() {
            let row = Row::new(zero, chain, kind.1, &columns, x, index);
            let kept = kept.map(|kept| &kept[index * width..][..width]);
            let rest = &mut out[(index - run.start) * width..];
            let (mut sum, mut weighted_sum) = (zero, zero);
            for_lanes!(zero, row.x.len(), |at| {
                let incoming = row.dropped(at, at.load(kept.unwrap_or(rest)));
                let (centered, inner) = (row.centered(at), activation_gradient(kind.0, row.before_activation(at), incoming));
                let scaled = inner * at.load(row.scale);
                at.store(rest, scaled);
                at.add_to(shift_sums, inner);
                at.add_to(scale_sums, inner * centered);
                (sum, weighted_sum) = (sum + scaled, scaled.mul_add(centered, weighted_sum));
            });
            if let Some((_, inverse_deviation)) = row.moments {
                let share = zero.constant(1.0 / width as f64);
                let (mean, weighted_mean) = (zero.splat(sum.sum()) * share, zero.splat(weighted_sum.sum()) * share);
                for_lanes!(zero, width, |at| {
                    let value = (at.load(rest) - mean - row.centered(at) * weighted_mean) * inverse_deviation;
                    at.store(&mut rest[..width], value);
                    at.add_to(bias_sums, value);
                });
            }
        });
    });
    let totals = partials.total(zero, &[3, stride])?;
    let total = |which: usize, column: usize| totals.values::<V::Real>()[which * stride + column].to_f64();
    let scale = |column: usize| columns.scale[column].to_f64();
    if let Some(Normalization::Batch(_)) = chain.normalization {
        // Every row also moved the batch's mean and variance.
        let through = |which: usize, power: i32| -> Vec<V::Real> {
            let each = |column| {
                -scale(column) * columns.inverse_deviation[column].powi(power) * total(which, column)
                    / rows as f64
            };
            (0..width).map(each).map(V::Real::from_f64).collect()
        };
        let (through_mean, through_variance) = (through(0, 0), through(1, 2));
        run!(zero, split(for_x.values_mut(), width, &runs), |(run, out)| {
            let (offset, through_mean, through_variance) =
                (&columns.offset[..width], &through_mean[..width], &through_variance[..width]);
            for (x, out) in x[run.start * width..].chunks_exact(width).zip(out.chunks_exact_mut(width)) {
                for_lanes!(zero, width, |at| {
                    at.add_to(
                        out,
                        (at.load(x) + at.load(offset))
                            .mul_add(at.load(through_variance), at.load(through_mean)),
                    );
                });
            }
        });
    }
    let like = |operand: Option<&Array>, entry: &dyn Fn(usize) -> f64| {
        operand.map(|like| Array::from_fn(like.shape(), dtype, entry)).transpose()
    };
    Ok(ChainOperands {
        x: for_x,
        bias: like(operands.bias, &|column| match chain.normalization {
            Some(Normalization::Batch(_)) => 0.0,
            Some(Normalization::Layer) => total(2, column),
            _ => total(0, column) * scale(column),
        })?,
        scale: like(operands.scale, &|column| total(1, column) * columns.inverse_deviation[column])?,
        shift: like(operands.shift, &|column| total(0, column))?,
        residual: None,
    })
}
