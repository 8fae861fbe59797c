//! Losses. Each gives its mean and the weight that it is over, and both stay on the card.

use super::Card;
use super::launch::{MOST_SUMMING_BLOCKS, blocks_for, launch, team_for};
use crate::array::Array;
use crate::{DType, Loss, Result};

/// `sums` leaves each of its blocks' sum and weight.
fn mean(
    card: Card,
    dtype: DType,
    blocks: usize,
    sums: impl FnOnce(&Array, usize) -> Result<()>,
) -> Result<[Array; 2]> {
    let blocks = blocks.min(MOST_SUMMING_BLOCKS);
    let partials = card.blank(&[blocks, 2], DType::F64)?;
    sums(&partials, blocks)?;
    let (mean, total) = (card.blank(&[], dtype)?, card.blank(&[], DType::F64)?);
    launch!(card, dtype, "mean", 1; &mean, &total, &partials, blocks).map(|()| [mean, total])
}

pub(crate) fn cross_entropy(
    card: Card,
    logits: &Array,
    classes: &Array,
    weights: Option<&Array>,
) -> Result<[Array; 2]> {
    let (rows, width, team, dtype) =
        (logits.rows(), logits.width(), team_for(logits.width()), logits.dtype());
    mean(
        card,
        dtype,
        blocks_for(rows, team),
        |partials, blocks| launch!(card, dtype, "cross_entropy<{team}>", blocks; partials, logits, classes, weights, rows, width),
    )
}

pub(crate) fn cross_entropy_gradient(
    card: Card,
    logits: &Array,
    classes: &Array,
    weights: Option<&Array>,
    [gradient, total]: [&Array; 2],
) -> Result<Array> {
    let (rows, width, team) = (logits.rows(), logits.width(), team_for(logits.width()));
    let out = card.blank(logits.shape(), logits.dtype())?;
    launch!(
        card, out.dtype(), "cross_entropy_gradient<{team}>", blocks_for(rows, team);
        &out, logits, classes, weights, gradient, total, rows, width,
    )?;
    Ok(out)
}

fn name(kind: Loss) -> &'static str {
    match kind {
        Loss::BinaryCrossEntropy => "BinaryCrossEntropy",
        Loss::Absolute => "Absolute",
        Loss::Squared => "Squared",
    }
}

pub(crate) fn loss(card: Card, kind: Loss, x: &Array, targets: &Array) -> Result<[Array; 2]> {
    let (kind, dtype) = (name(kind), x.dtype());
    mean(
        card,
        dtype,
        blocks_for(x.rows(), x.width()),
        |partials, blocks| launch!(card, dtype, "loss<{kind}>", blocks; partials, x, targets, x.stored_len()),
    )
}

pub(crate) fn loss_gradient(
    card: Card,
    kind: Loss,
    x: &Array,
    targets: &Array,
    [gradient, total]: [&Array; 2],
) -> Result<Array> {
    let (kind, out, blocks) =
        (name(kind), card.blank(x.shape(), x.dtype())?, blocks_for(x.rows(), x.width()));
    launch!(card, x.dtype(), "loss_gradient<{kind}>", blocks; &out, x, targets, gradient, total, x.stored_len())?;
    Ok(out)
}
