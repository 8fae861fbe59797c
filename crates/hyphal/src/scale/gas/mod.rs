//! GNNAutoScale (Fey et al. 2021) as a source of batches: which parts make a step, and when histories are renewed.

mod backward;
mod histories;
mod pass;
mod shard;

use std::io::{Read, Write};
use std::sync::{Arc, Mutex, OnceLock};

use hyphal_core::parts::Gas;
use hyphal_core::{DType, Error, Gradients, Parameters, Random, Result, Tensor};
use hyphal_data::UNLABELLED;

use super::cutting::Cutting;
use super::probe::record;
use super::{Job, Method, Scale};
use crate::train::{Batch, Feed, Portion};
use backward::Relay;
use histories::Histories;
use pass::{Pass, lock};
pub(super) use shard::outputs;
use shard::{Features, Shard};

/// A part's labels are few and alike, so the gradients of several are added up until they are of this many nodes.
const USUAL_BATCH_SIZE: usize = 1024;
const MOST_READERS: usize = 4;
/// Keeps the order of the parts apart from other draws from the same seed.
const ORDER: u64 = u64::from_le_bytes(*b"gasorder");

pub(super) struct Feeder {
    pass: Pass,
    shard: Shard,
    /// Whether histories are far away: on disk, or off the card.
    stages: bool,
    parameters: Parameters,
    /// A row for each node, with gaps where it is not trained on.
    targets: Tensor,
    /// The training nodes in each part.
    examples: Vec<usize>,
    batch_size: usize,
    refresh: Option<usize>,
    random: Random,
    filled: OnceLock<()>,
    /// If they are kept. They have no tables until the histories are filled.
    gradients: Option<Arc<Mutex<Histories>>>,
}

impl Feeder {
    pub fn new(job: &Job, scale: &Scale, cutting: &Cutting, parameters: &Parameters) -> Result<Self> {
        let Batch { input, targets, .. } = job.sets.whole()?;
        let gas = Gas::new(&record(job.model, parameters, &input, true)?, scale.lipschitz.unwrap_or(0.0))?;
        let (shard, (features, parts)) =
            (Shard::new(cutting), Features::with_parts(cutting, &input, gas.reach())?);
        let is_shared = cutting.ranks.are_several();
        let stages = !is_shared && (cutting.folder.is_some() || !parameters.device().is_cpu());
        let readers = (stages || !cutting.keeps_parts).then(|| {
            let threads =
                rayon::ThreadPoolBuilder::new().num_threads(rayon::current_num_threads().min(MOST_READERS));
            threads.build().map_err(|cause| Error::new("threads", cause.to_string()))
        });
        let is_known = known_rows(&targets)?;
        let examples = |nodes: &Vec<u32>| nodes.iter().filter(|&&node| is_known[node as usize]).count();
        let examples = Vec::from_iter(cutting.lists.iter().map(examples));
        if scale.gradient_histories && examples.contains(&0) {
            let cause = "`gradient-histories` needs a training node in every part; try fewer --parts";
            return Err(job.refusal(Method::Gas, cause));
        }
        let histories = || Arc::new(Mutex::new(Histories::new(shard.clone(), cutting.folder.clone())));
        Ok(Self {
            gradients: scale.gradient_histories.then(histories),
            pass: Pass {
                gas: Arc::new(gas),
                histories: histories(),
                parts,
                features: Arc::new(features),
                is_shared,
                readers: readers.transpose()?,
            },
            shard,
            stages,
            parameters: parameters.clone(),
            targets,
            examples,
            batch_size: scale.batch_size.unwrap_or(USUAL_BATCH_SIZE),
            refresh: scale.refresh,
            random: Random::new(job.seed).stream(ORDER),
            filled: OnceLock::new(),
        })
    }

    fn renew(&self, order: &[usize]) -> Result<()> {
        let stages = self.stages && self.filled.get().is_some();
        self.pass.over(order, stages, |_, visit| visit.refresh(&self.parameters.evaluation()))?;
        if let (Ok(()), Some(gradients)) = (self.filled.set(()), &self.gradients) {
            *lock(gradients) = lock(&self.pass.histories).zeros_like()?;
        }
        Ok(())
    }

    /// This rank's portion of its step in each round, unless no rank trains in it. The steps have about equally many
    /// training nodes.
    fn portions(&self, rounds: &[usize]) -> Vec<Option<Portion>> {
        let (ranks, turns) = (&self.shard.ranks, 0..rounds.len());
        let of =
            |rank, turn: usize| self.shard.part(rank, rounds[turn]).map_or(0, |part| self.examples[part]);
        let all = Vec::from_iter(
            turns.clone().map(|turn| (0..ranks.count()).map(|rank| of(rank, turn)).sum::<usize>()),
        );
        let total: usize = all.iter().sum();
        let (steps, mut before) = ((total / self.batch_size).max(1), 0);
        let trained = turns.filter(|&turn| all[turn] > 0).map(|turn| {
            let middle = before + all[turn] / 2;
            before += all[turn];
            (turn, middle * steps / total)
        });
        let mut portions = vec![None; all.len()];
        for step in Vec::from_iter(trained).chunk_by(|a, b| a.1 == b.1) {
            let in_step: usize = step.iter().map(|&(turn, _)| all[turn]).sum();
            for (at, &(turn, _)) in step.iter().enumerate() {
                let (examples, ends_step) = (of(ranks.rank(), turn), at + 1 == step.len());
                portions[turn] =
                    Some(Portion { examples, share: examples as f64 / in_step as f64, ends_step });
            }
        }
        portions
    }
}

fn known_rows(targets: &Tensor) -> Result<Vec<bool>> {
    Ok(match targets.dtype() {
        DType::U32 => targets.to_vec::<u32>()?.into_iter().map(|class| class != UNLABELLED).collect(),
        _ => targets
            .to_vec::<f32>()?
            .chunks(targets.width())
            .map(|row| row.iter().any(|x| !x.is_nan()))
            .collect(),
    })
}

impl Feed for Feeder {
    fn batch_count(&self) -> usize {
        self.examples.iter().filter(|&&examples| examples > 0).count().min(self.shard.rounds())
    }

    fn for_each(&self, epoch: usize, train: &mut dyn FnMut(&Batch) -> Result<()>) -> Result<()> {
        let mut rounds = Vec::from_iter(0..self.shard.rounds());
        self.random.stream(epoch as u64).shuffle(&mut rounds);
        let order = Vec::from_iter(rounds.iter().map(|&round| self.shard.part_to_run(round)));
        if self.filled.get().is_none() || self.refresh.is_some_and(|every| (epoch - 1).is_multiple_of(every))
        {
            self.renew(&order)?;
        }
        lock(&self.pass.histories).watch_afresh();
        let portions = self.portions(&rounds);
        self.pass.over(&order, self.stages, |turn, visit| {
            let Some(portion) = portions[turn] else { return visit.refresh(&self.parameters.evaluation()) };
            let nodes = &self.pass.parts.nodes()[visit.part.own()];
            let batch = Batch::new(visit.input()?, self.targets.read_rows(nodes)?);
            let batch = Batch { portion: Some(portion), ..batch };
            let Some(gradients) = self.gradients.clone() else {
                return train(&Batch { model: Some(visit), ..batch });
            };
            let relay = Arc::new(Relay::new(visit, &mut lock(&gradients), portion.share)?);
            let batch = Batch { model: Some(relay.clone()), ..batch };
            let pass_on = move |found: &Gradients| relay.pass_on(found, &mut lock(&gradients));
            train(&Batch { reads_gradients: Some(Arc::new(pass_on)), ..batch })
        })
    }

    fn staleness(&self) -> Vec<f64> {
        lock(&self.pass.histories).staleness()
    }

    fn save(&self, file: &mut dyn Write) -> Result<()> {
        [&self.pass.histories].into_iter().chain(&self.gradients).try_for_each(|own| lock(own).save(file))
    }

    fn restore(&self, file: &mut dyn Read) -> Result<()> {
        self.renew(&[self.shard.parts().start])?;
        [&self.pass.histories].into_iter().chain(&self.gradients).try_for_each(|own| lock(own).restore(file))
    }
}
