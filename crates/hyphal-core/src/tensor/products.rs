//! Checks the operands of products and losses, and runs them.

use super::{Tensor, check_floats};
use crate::autodiff::{Step, Value};
use crate::error::{ensure, refuse};
use crate::{DType, Loss, Result};

pub(super) fn step(step: Step, inputs: &[&Tensor]) -> Result<Value> {
    Value::apply(step, &inputs.iter().map(|input| input.value()).collect::<Result<Vec<_>>>()?)
}

/// Inputs and weights by turns, and then perhaps a bias.
pub(super) fn linear(inputs: &[&Tensor]) -> Result<Value> {
    const OPERATION: &str = "linear";
    let (terms, bias) = inputs.as_chunks::<2>();
    let mut result = None;
    for [x, weight] in terms {
        let (shape, weight) = (x.dims(), weight.dims());
        let form = match (shape.split_last(), weight) {
            (Some((width, leading)), [rows, outputs]) if width == rows => (leading, *outputs),
            _ => refuse!(OPERATION, "an input of the shape {shape:?} doesn't fit a weight of {weight:?}"),
        };
        let first = *result.get_or_insert(form);
        ensure!(
            form == first,
            OPERATION,
            "the terms give {:?} rows of {} and {:?} rows of {}",
            first.0,
            first.1,
            form.0,
            form.1
        );
        if let Some(bias) = bias.first() {
            ensure!(
                bias.dims() == [form.1],
                OPERATION,
                "a bias of the shape {:?} doesn't fit a weight of {weight:?}",
                bias.dims()
            );
        }
    }
    step(Step::Linear, inputs)
}

pub(super) fn matmul(a: &Tensor, b: &Tensor) -> Result<Value> {
    let (left, right) = (a.dims(), b.dims());
    if left.len() >= 2 && right.len() == 2 && left.last() == right.first() {
        return step(Step::Linear, &[a, b]);
    }
    let fits = match (left.split_last_chunk::<2>(), right.split_last_chunk::<2>()) {
        (Some((stack, [_, depth])), Some((other_stack, [rows, _]))) => stack == other_stack && depth == rows,
        _ => false,
    };
    ensure!(fits, "matmul", "the shapes {left:?} and {right:?} don't fit");
    step(Step::Matmul, &[a, b])
}

pub(super) fn dot(x: &Tensor, vectors: &Tensor) -> Result<Value> {
    let row = x.form().row_shape();
    let fits = !row.is_empty() && !row.contains(&0) && row == vectors.dims();
    ensure!(fits, "dot", "the rows of the shape {:?} don't match vectors of {:?}", x.dims(), vectors.dims());
    step(Step::Dot, &[x, vectors])
}

pub(super) fn cross_entropy(logits: &Tensor, classes: &Tensor, weights: Option<&Tensor>) -> Result<Value> {
    const OPERATION: &str = "cross_entropy";
    let dtype = check_floats(OPERATION, &[logits])?;
    let &[rows, count @ (1..)] = logits.dims() else {
        refuse!(OPERATION, "it needs a row of scores for each example, not the shape {:?}", logits.dims());
    };
    let classes = super::shapes::indices(OPERATION, classes)?;
    ensure!(
        classes.rows() == rows,
        OPERATION,
        "there are {rows} rows of scores but {} classes",
        classes.rows()
    );
    // No label is the largest number, which this wraps to zero.
    let shifted = || classes.values::<u32>().iter().map(|class| class.wrapping_add(1) as usize);
    if shifted().max() > Some(count) {
        let row = shifted().position(|class| class > count).unwrap_or_default();
        refuse!(
            OPERATION,
            "row {row} has the class {}, but there are scores for only {count}",
            classes.number(row)
        );
    }
    let checked = |weights: &Tensor| {
        let Value { array, node } = weights.dense_value()?;
        let here = array.fetched()?;
        let usable = array.shape() == [count]
            && (0..count).all(|class| (0.0..f64::INFINITY).contains(&here.number(class)));
        ensure!(
            usable,
            OPERATION,
            "it needs a finite weight of zero or more for each of the {count} classes"
        );
        ensure!(node.is_none(), OPERATION, "class weights have no gradient; detach() them");
        array.cast(dtype)
    };
    step(Step::CrossEntropy { classes, weights: weights.map(checked).transpose()?, total: None }, &[logits])
}

pub(super) fn loss(kind: Loss, predictions: &Tensor, targets: &Tensor) -> Result<Value> {
    let dtype = check_floats("loss", &[predictions])?;
    let shapes = [predictions.dims(), targets.dims()];
    ensure!(
        shapes[0] == shapes[1],
        "loss",
        "the predictions have the shape {:?} and the targets {:?}",
        shapes[0],
        shapes[1]
    );
    ensure!(targets.dtype() != DType::U32, "loss", "the targets are u32; classes need cross_entropy()");
    let targets = targets.dense_value()?.then(Step::Cast(dtype))?;
    if kind == Loss::BinaryCrossEntropy {
        let here = targets.array.fetched()?;
        let mut numbers = (0..here.stored_len()).map(|index| here.number(index));
        if let Some(target) = numbers.find(|target| !target.is_nan() && !(0.0..=1.0).contains(target)) {
            refuse!("loss", "binary cross-entropy needs targets from 0 to 1, not {target}");
        }
    }
    Value::apply(Step::Loss { kind, total: None }, &[predictions.value()?, &targets])
}
