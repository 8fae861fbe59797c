//! Takes the parts in turn, each with the histories of its halo.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use hyphal_core::parts::{Gas, Part, Parts, overwritten};
use hyphal_core::{Device, Input, Layer, Result, Scope, Tensor};
use rayon::ThreadPool;

use super::histories::Histories;
use super::shard::Features;

pub(super) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// A model on one part.
pub(super) struct Visit {
    gas: Arc<Gas>,
    pub part: Arc<Part>,
    features: Arc<Features>,
    access: Access,
}

enum Access {
    /// Each history is pushed and pulled when the pass comes to it.
    Direct(Arc<Mutex<Histories>>),
    /// So too among ranks. What was pulled is kept, since one rank may run a step again without the others.
    Shared(Arc<Mutex<Histories>>, Mutex<Vec<Tensor>>),
    /// All were pulled beforehand, and are pushed afterwards.
    Staged { pulled: Vec<Tensor>, pushed: Mutex<Vec<Tensor>> },
}

impl Visit {
    fn exchanging<T>(
        &self,
        run: impl FnOnce(&mut dyn FnMut(&Tensor) -> Result<Tensor>) -> Result<T>,
    ) -> Result<T> {
        let mut histories = 0..;
        run(&mut |own| match (&self.access, histories.next().unwrap_or(0)) {
            (Access::Direct(histories), history) => self.trade(histories, history, own),
            (Access::Shared(histories, pulled), history) => {
                let mut pulled = lock(pulled);
                if history == pulled.len() {
                    pulled.push(self.trade(histories, history, own)?);
                }
                Ok(pulled[history].clone())
            }
            (Access::Staged { pulled, pushed }, history) => {
                // A step that has gone wrong is run again, to find out where.
                lock(pushed).truncate(history);
                lock(pushed).push(own.detach()?);
                Ok(pulled[history].clone())
            }
        })
    }

    fn trade(&self, histories: &Mutex<Histories>, history: usize, own: &Tensor) -> Result<Tensor> {
        let mut histories = lock(histories);
        histories.push(history, self.part.own().start, own)?;
        histories.pull(history, self.part.halo())
    }

    pub fn input(&self) -> Result<Input> {
        self.features.input(&self.part)
    }

    /// The forward pass. `meet` gets each history's own rows and its halo's, and gives the halo's that are used.
    pub fn run(
        &self,
        scope: &Scope,
        input: &Input,
        mut meet: impl FnMut(&Tensor, Tensor) -> Result<Tensor>,
    ) -> Result<Tensor> {
        self.exchanging(|exchange| {
            self.gas.run(scope, &self.part, input, &mut |own| meet(own, exchange(own)?))
        })
    }

    pub fn refresh(&self, scope: &Scope) -> Result<()> {
        self.exchanging(|exchange| self.gas.refresh(scope, &self.part, &self.input()?, exchange))
    }

    /// The first place and the rows of what is yet to be pushed.
    fn unpushed(&self) -> Result<Pushes> {
        let Access::Staged { pushed, .. } = &self.access else { return Ok(Pushes::default()) };
        let rows = lock(pushed).drain(..).map(|rows| rows.to_device(Device::CPU)).collect::<Result<_>>()?;
        Ok(Pushes { start: self.part.own().start, rows })
    }
}

impl Layer for Visit {
    fn forward(&self, scope: &Scope, input: &Input) -> Result<Tensor> {
        self.run(scope, input, |_, halo| Ok(halo))
    }
}

#[derive(Default)]
struct Pushes {
    start: usize,
    rows: Vec<Tensor>,
}

impl Pushes {
    fn write(&self, histories: &mut Histories) -> Result<()> {
        self.rows.iter().enumerate().try_for_each(|(history, rows)| histories.push(history, self.start, rows))
    }

    /// What was pulled for `halo` before these were written, as if it had been afterwards.
    fn applied(&self, pulled: Vec<Tensor>, halo: &[u32]) -> Result<Vec<Tensor>> {
        let Some(count) = self.rows.first().map(Tensor::rows) else { return Ok(pulled) };
        let [first, end] =
            [self.start, self.start + count].map(|place| halo.partition_point(|&own| (own as usize) < place));
        let index = Tensor::new(
            halo[first..end].iter().map(|&place| place - self.start as u32).collect(),
            &[end - first],
        )?;
        pulled
            .into_iter()
            .zip(&self.rows)
            .map(|(old, new)| overwritten(old, first, &new.take(&index)?))
            .collect()
    }
}

pub(super) struct Pass {
    pub gas: Arc<Gas>,
    pub parts: Parts,
    pub features: Arc<Features>,
    pub is_shared: bool,
    pub histories: Arc<Mutex<Histories>>,
    /// The threads that get the next part ready while one is computed, unless there is nothing to get ready.
    pub readers: Option<ThreadPool>,
}

impl Pass {
    /// With `stages`, the readers also push the last part's histories and pull the next one's, which must all exist
    /// by then. Either way a part sees the pushes of all before it, so the bits are the same. `visit` is told its
    /// place in the order.
    pub fn over(
        &self,
        order: &[usize],
        stages: bool,
        mut visit: impl FnMut(usize, Arc<Visit>) -> Result<()>,
    ) -> Result<()> {
        let prepare = |index: Option<&usize>, pushes: &Pushes| {
            if !stages {
                return Ok(index.map(|&index| (self.parts.cut(index), Vec::new())));
            }
            let mut histories = lock(&self.histories);
            pushes.write(&mut histories)?;
            let part = index.map(|&index| self.parts.cut(index));
            part.map(|part| histories.pull_all(part.halo()).map(|pulled| (part, pulled))).transpose()
        };
        let mut pushes = Pushes::default();
        let mut ready: Result<_> = prepare(order.first(), &pushes);
        for at in 0..order.len() {
            let Some((part, pulled)) = std::mem::replace(&mut ready, Ok(None))? else { break };
            let access = match stages {
                true => {
                    Access::Staged { pulled: pushes.applied(pulled, part.halo())?, pushed: Mutex::default() }
                }
                false if self.is_shared => Access::Shared(self.histories.clone(), Mutex::default()),
                false => Access::Direct(self.histories.clone()),
            };
            let current =
                Arc::new(Visit { gas: self.gas.clone(), part, features: self.features.clone(), access });
            let mut get_ready = || ready = prepare(order.get(at + 1), &pushes);
            match &self.readers {
                Some(readers) => readers.in_place_scope(|scope| {
                    scope.spawn(|_| get_ready());
                    visit(at, current.clone())
                })?,
                None => visit(at, current.clone()).map(|()| get_ready())?,
            }
            pushes = current.unpushed()?;
        }
        ready.and_then(|_| pushes.write(&mut lock(&self.histories)))
    }
}
