//! Histories of gradients, after Shi, Liang and Wang 2023: what a part's loss asks of its halo waits for the halo's own
//! parts, and flows on from there. Without them, the weights learn only from the edges inside parts.

use std::sync::{Arc, Mutex};

use hyphal_core::{Gradients, Input, Layer, Result, Scope, Tensor};

use super::histories::Histories;
use super::pass::{Visit, lock};

/// A visit that takes over the gradients which have been waiting for its part.
pub(super) struct Relay {
    visit: Arc<Visit>,
    /// For each history, in the units of this part's loss.
    waiting: Vec<Tensor>,
    halos: Mutex<Vec<Tensor>>,
}

impl Relay {
    /// The part's loss will be multiplied by `share`, as those that left the gradients were by theirs.
    pub fn new(visit: Arc<Visit>, gradients: &mut Histories, share: f64) -> Result<Self> {
        let waiting = gradients.take_all(visit.part.own())?;
        let waiting = waiting.iter().map(|rows| rows.scale(1.0 / share)).collect::<Result<_>>()?;
        Ok(Self { visit, waiting, halos: Mutex::default() })
    }

    /// Leaves the halo's gradients for its own parts.
    pub fn pass_on(&self, found: &Gradients, gradients: &mut Histories) -> Result<()> {
        let halos = std::mem::take(&mut *lock(&self.halos));
        let mut found =
            halos.iter().enumerate().filter_map(|(history, halo)| Some((history, found.of(halo)?)));
        found.try_for_each(|(history, rows)| gradients.add(history, self.visit.part.halo(), &rows))
    }
}

impl Layer for Relay {
    fn forward(&self, scope: &Scope, input: &Input) -> Result<Tensor> {
        let mut halos = lock(&self.halos);
        halos.clear();
        self.visit.run(scope, input, |own, halo| {
            // A term of value 0, whose gradient is the waiting one.
            let waiting = self.waiting[halos.len()].to_device(scope.device())?;
            scope.add_loss(&own.sub(&own.detach()?)?.mul(&waiting)?.sum_all()?)?;
            let halo = halo.to_device(scope.device())?.tracked();
            halos.push(halo.clone());
            Ok(halo)
        })
    }
}
