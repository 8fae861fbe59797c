//! Bias, normalisation, activation, dropout and residual in one pass.

use super::Card;
use super::axis::Columns;
use super::launch::{Argument, Launch, activation_name, blocks_for, launch, team_for};
use crate::Result;
use crate::array::Array;
use crate::autodiff::{Chain, ChainOperands, NORM_MOMENTUM, Normalization};

pub(crate) fn batch_moments(
    card: Card,
    x: &Array,
    bias: Option<&Array>,
    [mean, variance]: &[Array; 2],
) -> Result<(Array, [Array; 2])> {
    let (rows, width, dtype) = (x.rows(), x.width(), x.dtype());
    let columns @ Columns { x: across, tiles, splits } = Columns::for_summing(rows, width);
    let partials = card.blank(&[splits, 2, width], dtype)?;
    launch!(card, dtype, "moment_sums<{across}>", columns.blocks(); &partials, x, rows, width, tiles)?;
    let moments = card.blank(&[2, width], dtype)?;
    let running = [card.blank(&[width], dtype)?, card.blank(&[width], dtype)?];
    launch!(
        card, dtype, "batch_moments<{across}>", tiles;
        &moments, &running[0], &running[1], &partials, x, bias, mean, variance, NORM_MOMENTUM, splits, rows, width, tiles,
    )?;
    Ok((moments, running))
}

/// What the kernels of one chain have in common.
struct Kernels<'a> {
    card: Card,
    chain: &'a Chain,
    operands: &'a ChainOperands<&'a Array>,
    moments: Option<Array>,
}

impl<'a> Kernels<'a> {
    fn new(card: Card, chain: &'a Chain, operands: &'a ChainOperands<&'a Array>) -> Result<Self> {
        let moments = match &chain.normalization {
            Some(Normalization::Layer) => {
                let (x, bias) = (operands.x, operands.bias);
                let (rows, width, team) = (x.rows(), x.width(), team_for(x.width()));
                let moments = card.blank(&[rows, 2], x.dtype())?;
                launch!(card, x.dtype(), "row_moments<{team}>", blocks_for(rows, team); &moments, x, bias, rows, width)?;
                Some(moments)
            }
            _ => chain.moments().cloned(),
        };
        Ok(Self { card, chain, operands, moments })
    }

    /// `size` is the template's last parameter, and `rest` what follows `OPERANDS`.
    fn run(&self, template: &str, size: usize, blocks: usize, rest: &[Argument]) -> Result<()> {
        let ChainOperands { x, bias, scale, shift, .. } = *self.operands;
        let (activation, number) = activation_name(self.chain.activation);
        let normalization = match self.chain.normalization {
            None => "UNNORMALIZED",
            Some(Normalization::Batch(_)) => "BATCH",
            Some(Normalization::Fixed(_)) => "FIXED",
            Some(Normalization::Layer) => "LAYER",
        };
        Launch::new(self.card, x.dtype(), format!("{template}<{normalization}, {activation}, {size}>"))
            .with(&[Some(x), bias, scale, shift, self.moments.as_ref()].map(Into::into))?
            .with(&[self.chain.dropout.into(), number.into(), x.rows().into(), x.width().into()])?
            .with(rest)?
            .queue(blocks)
    }

    /// Writes the input's gradient, or the sums for the other operands', or both.
    fn gradient(
        &self,
        columns: &Columns,
        [out, partials, gradient, corrections]: [Option<&Array>; 4],
    ) -> Result<()> {
        let rest = [out.into(), partials.into(), gradient.into(), corrections.into(), columns.tiles.into()];
        self.run("chain_gradient", columns.x, columns.blocks(), &rest)
    }
}

pub(crate) fn chain(card: Card, chain: &Chain, operands: &ChainOperands<&Array>) -> Result<Array> {
    let x = operands.x;
    let (out, columns) = (card.blank(x.shape(), x.dtype())?, Columns::for_writing(x.rows(), x.width()));
    let rest = [(&out).into(), operands.residual.into(), columns.tiles.into()];
    Kernels::new(card, chain, operands)?.run("chain", columns.x, columns.blocks(), &rest).map(|()| out)
}

pub(crate) fn chain_gradients(
    card: Card,
    chain: &Chain,
    operands: &ChainOperands<&Array>,
    gradient: Array,
) -> Result<ChainOperands<Array>> {
    let (rows, width, dtype) = (gradient.rows(), gradient.width(), gradient.dtype());
    let kernels = Kernels::new(card, chain, operands)?;
    let like = |operand: Option<&Array>| operand.map(|like| card.blank(like.shape(), dtype)).transpose();
    let found = ChainOperands {
        x: card.blank(gradient.shape(), dtype)?,
        bias: like(operands.bias)?,
        scale: like(operands.scale)?,
        shift: like(operands.shift)?,
        residual: None,
    };
    let (out, gradient, writing) = (Some(&found.x), Some(&gradient), Columns::for_writing(rows, width));
    if operands.bias.is_none() && chain.normalization.is_none() {
        return kernels.gradient(&writing, [out, None, gradient, None]).map(|()| found);
    }
    let summing = Columns::for_summing(rows, width);
    let partials = card.blank(&[summing.splits, 3, width], dtype)?;
    let totals = |corrections: Option<&Array>| {
        let arrays =
            [found.bias.as_ref(), found.scale.as_ref(), found.shift.as_ref(), corrections, Some(&partials)];
        let rest = [&arrays.map(Into::into)[..], &[summing.splits.into(), summing.tiles.into()]].concat();
        kernels.run("chain_totals", summing.x, summing.tiles, &rest)
    };
    match chain.normalization {
        // Each row's gradient needs sums over all rows, so it waits for a second pass.
        Some(Normalization::Batch(_)) => {
            let corrections = card.blank(&[width, 2], dtype)?;
            kernels.gradient(&summing, [None, Some(&partials), gradient, None])?;
            totals(Some(&corrections))?;
            kernels.gradient(&writing, [out, None, gradient, Some(&corrections)])?;
        }
        Some(Normalization::Layer) => {
            let (corrections, team) = (card.blank(&[rows, 2], dtype)?, team_for(width));
            kernels.run(
                "row_corrections",
                team,
                blocks_for(rows, team),
                &[(&corrections).into(), gradient.into()],
            )?;
            kernels.gradient(&summing, [out, Some(&partials), gradient, Some(&corrections)])?;
            totals(None)?;
        }
        _ => {
            kernels.gradient(&summing, [out, Some(&partials), gradient, None])?;
            totals(None)?;
        }
    }
    Ok(found)
}
