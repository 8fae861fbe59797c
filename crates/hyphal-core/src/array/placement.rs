//! Arrays on cards.
//!
//! An array that is marked with a card is computed on there. Its values may still be in the host's memory,
//! and are then copied when a kernel first needs them. Indices always stay on the host.

use std::sync::Arc;

use super::{Array, Buffer, Layout};
use crate::cuda::{Block, Card};
use crate::error::ensure;
use crate::{DType, Result};

impl Array {
    pub fn on_card(card: Card, block: Block, shape: &[usize], dtype: DType) -> Self {
        let buffer = Buffer::on_card(block, shape.iter().product::<usize>() * dtype.size());
        Self { buffer: Arc::new(buffer), dtype, shape: shape.into(), layout: Layout::Dense, card: Some(card) }
    }

    pub fn card(&self) -> Option<Card> {
        self.card
    }

    /// Whether [`Self::values`] can be read.
    pub fn is_in_host_memory(&self) -> bool {
        self.buffer.block().is_none()
    }

    /// The same values for the CPU. This waits for a card that has them.
    pub fn fetched(&self) -> Result<Self> {
        let (Some(card), Some(block)) = (self.card, self.buffer.block()) else {
            return Ok(Self { card: None, ..self.clone() });
        };
        let mut values = Self::blank(&[self.stored_len()], self.dtype)?;
        card.fetch(Some((block, values.own_bytes().expect("it is new"))))?;
        Ok(self.with_stored(&values))
    }

    pub fn moved_to(&self, card: Option<Card>) -> Result<Self> {
        let card = card.filter(|_| self.dtype != DType::U32);
        let stays = card.zip(self.buffer.block()).is_some_and(|(card, block)| block.is_on(card));
        Ok(Self { card, ..if stays { self.clone() } else { self.fetched()? } })
    }

    fn with_block<R>(&self, card: Card, read: impl FnOnce(&Block) -> R) -> Result<R> {
        if let Some(block) = self.buffer.block() {
            ensure!(block.is_on(card), "cuda", "the operands are on two cards; use to_device()");
            return Ok(read(block));
        }
        let rows = if self.is_dense() { self.rows() } else { self.stored_len() };
        Ok(read(&*self.buffer.mirror(card, rows)?))
    }

    /// Where a card has the stored values, for as long as they live.
    pub fn address_on(&self, card: Card) -> Result<u64> {
        self.with_block(card, Block::address)
    }

    /// The entries that there is room for at that address.
    pub fn room_on(&self, card: Card) -> Result<usize> {
        self.with_block(card, |block| block.bytes() / self.dtype.size())
    }
}
