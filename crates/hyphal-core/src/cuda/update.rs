//! The norm of the gradients, and the optimiser's step. A model's parameters share one launch.

use super::Card;
use super::driver::THREADS;
use super::launch::{Argument, Launch, blocks_for, launch};
use crate::array::{Array, Layout};
use crate::parameter::{Rule, Update};
use crate::{DType, Result};

/// Numbers whose sum is that of the squares of all stored entries.
fn squares(card: Card, arrays: &[&Array]) -> Result<Array> {
    let longest = arrays.iter().map(|array| array.stored_len()).max().unwrap_or(0);
    let blocks = longest.div_ceil(16 * THREADS).next_power_of_two().min(256);
    let partials = card.blank(&[arrays.len(), blocks], DType::F64)?;
    let starts = (partials.address_on(card)?..).step_by(blocks * size_of::<f64>());
    for (&array, start) in arrays.iter().zip(starts) {
        Launch::new(card, array.dtype(), "squares".into())
            .with(&[Argument::Address(start), array.into(), array.stored_len().into()])?
            .beside_others()
            .queue(blocks)?;
    }
    Ok(partials)
}

pub(crate) fn sum_of_squares(card: Card, arrays: &[&Array]) -> Result<f64> {
    Ok(squares(card, arrays)?.fetched()?.values::<f64>().iter().sum())
}

pub(crate) fn clip(card: Card, arrays: &[&Array], factor: Option<&Array>, limit: f64) -> Result<Array> {
    let (partials, out) = (squares(card, arrays)?, card.blank(&[], DType::F64)?);
    let (fault, limit) = (Argument::Address(card.fault()), [limit.to_bits()]);
    launch!(card, DType::F32, "clip", 1; &out, fault, &partials, partials.stored_len(), factor, &limit[..])?;
    Ok(out)
}

pub(crate) fn update(
    card: Card,
    update: &Update,
    step: u64,
    (gradient, factor): (&Array, Option<&Array>),
    state: [&mut Array; 3],
) -> Result<()> {
    let (adam, rule) = match update.rule {
        Rule::Adam { beta1, beta2, epsilon } => (true, [beta1, 1.0 - beta1, beta2, 1.0 - beta2, epsilon]),
        Rule::Sgd { momentum } => (false, [momentum, 1.0, 0.0, 0.0, 0.0]),
    };
    let corrections = update.rule.corrections(step);
    let kept = 1.0 - update.rate * update.decoupled_decay;
    let numbers = [update.rate / corrections[0], update.weight_decay, kept, corrections[1].sqrt().recip()];
    let rows = if let Layout::SomeRows(rows) = gradient.layout() { Some(card.upload(rows)?) } else { None };
    let count = gradient.stored_len();
    Launch::new(card, gradient.dtype(), format!("update<{adam}>"))
        .with(&state.map(|array| Argument::Array(array)))?
        .with(&[gradient.into(), rows.as_ref().into(), factor.into(), Argument::Address(card.fault())])?
        .with(&[count.into(), gradient.width().into()])?
        .with(&numbers.map(Into::into))?
        .with(&rule.map(Into::into))?
        .beside_others()
        .queue(blocks_for(count.div_ceil(4), 1).min(512))
}
