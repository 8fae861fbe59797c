//! Functions of each entry, with NumPy's broadcasting.

use super::lanes::for_lanes;
use super::math::{self, specialize};
use super::simd::{Vector, dispatch};
use super::tasks::{row_runs, run, split};
use crate::Result;
use crate::array::{Array, Shape};
use crate::function::{Activation, Binary, Unary};

const RELU: Unary = Unary::Activate(Activation::Relu);

pub(crate) fn unary(function: Unary, x: &Array) -> Result<Array> {
    let mut out = Array::blank(x.shape(), x.dtype())?;
    dispatch!(x.dtype(), unary_kernel(function, x, &mut out));
    Ok(out)
}

fn unary_kernel<V: Vector>(zero: V, function: Unary, x: &Array, out: &mut Array) {
    let x = x.values();
    run!(zero, split(out.values_mut(), 1, &row_runs(x.len(), 1)), |(run, out)| {
        let (function, x) = (function, &x[run]);
        specialize!(function in [RELU] => for_lanes!(zero, x.len(), |at| at.store(out, math::unary(function, at.load(x)))));
    });
}

/// `total += addend`, in place if nothing else holds one of them.
pub(crate) fn accumulate(mut total: Array, mut addend: Array) -> Result<Array> {
    if !total.is_writable() {
        if !addend.is_writable() {
            return binary(Binary::Add, &total, &addend, total.shape());
        }
        std::mem::swap(&mut total, &mut addend);
    }
    dispatch!(total.dtype(), accumulate_kernel(&mut total, &addend));
    Ok(total)
}

fn accumulate_kernel<V: Vector>(zero: V, total: &mut Array, addend: &Array) {
    let addend = addend.values();
    run!(zero, split(total.values_mut(), 1, &row_runs(addend.len(), 1)), |(run, total)| {
        let addend = &addend[run];
        for_lanes!(zero, addend.len(), |at| at.add_to(total, at.load(addend)));
    });
}

/// An axis of the result, and how far a step along it moves in each operand.
#[derive(Clone, Copy)]
struct Axis {
    size: usize,
    strides: [usize; 2],
}

/// The result's axes, innermost first, with neighbours merged wherever both operands allow it. At least two.
fn merged_axes(operands: [&[usize]; 2], shape: &[usize]) -> Vec<Axis> {
    let mut axes: Vec<Axis> = Vec::new();
    let mut extents = [1, 1];
    for (depth, &size) in shape.iter().rev().enumerate().filter(|(_, size)| **size != 1) {
        let strides = [0, 1].map(|side| match operands[side].iter().nth_back(depth) {
            Some(&own) if own == size => {
                let extent = extents[side];
                extents[side] *= size;
                extent
            }
            _ => 0,
        });
        match axes.last_mut() {
            Some(inner) if inner.strides.map(|stride| stride * inner.size) == strides => inner.size *= size,
            _ => axes.push(Axis { size, strides }),
        }
    }
    axes.resize(axes.len().max(2), Axis { size: 1, strides: [1, 1] });
    axes
}

/// `shape` is the broadcast of the operands' shapes.
pub(crate) fn binary(function: Binary, a: &Array, b: &Array, shape: &[usize]) -> Result<Array> {
    let mut out = Array::blank(shape, a.dtype())?;
    if out.stored_len() > 0 {
        let axes = merged_axes([a.shape(), b.shape()], shape);
        dispatch!(a.dtype(), width axes[0].size, binary_kernel(function, a, b, &axes, &mut out));
    }
    Ok(out)
}

fn binary_kernel<V: Vector>(zero: V, function: Binary, a: &Array, b: &Array, axes: &[Axis], out: &mut Array) {
    let (a, b, out) = (a.values::<V::Real>(), b.values::<V::Real>(), out.values_mut());
    let runs = row_runs(out.len(), 1);
    run!(zero, split(out, 1, &runs), |(run, out)| {
        let (function, inner, second) = (function, axes[0], axes[1]);
        let mut remaining = run.start;
        let mut index: Shape = axes
            .iter()
            .map(|axis| {
                let along = remaining % axis.size;
                remaining /= axis.size;
                along
            })
            .collect();
        let (index, mut done) = (&mut index[..], 0);
        while done < out.len() {
            let start = |side: usize| {
                axes.iter().zip(&*index).map(|(axis, along)| axis.strides[side] * along).sum::<usize>()
            };
            let mut starts = [start(0), start(1)];
            // The second axis has a loop of its own, since the first may have only a few entries.
            specialize!(function in [Binary::Add, Binary::Mul, Binary::Slope(RELU)] => loop {
                let skipped = std::mem::take(&mut index[0]);
                let count = (inner.size - skipped).min(out.len() - done);
                let (a, b, rest) = (&a[starts[0]..], &b[starts[1]..], &mut out[done..]);
                for_lanes!(zero, count, |at| {
                    let a = if inner.strides[0] == 0 { zero.splat(a[0]) } else { at.load(a) };
                    let b = if inner.strides[1] == 0 { zero.splat(b[0]) } else { at.load(b) };
                    at.store(rest, math::binary(function, a, b));
                });
                done += count;
                if done == out.len() || index[1] + 1 == second.size {
                    break;
                }
                index[1] += 1;
                for (side, start) in starts.iter_mut().enumerate() {
                    *start = *start + second.strides[side] - skipped * inner.strides[side];
                }
            });
            for (along, axis) in index.iter_mut().zip(axes).skip(1) {
                *along += 1;
                if *along < axis.size {
                    break;
                }
                *along = 0;
            }
        }
    });
}
