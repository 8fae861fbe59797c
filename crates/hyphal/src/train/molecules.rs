//! How HIMP's recipe follows the targets.

use hyphal_data::TargetKind;
use hyphal_nn::model::{Recipe, Settings};
use hyphal_nn::optim::{Method, Schedule};

use super::Options;
use crate::task::{Kind, Task};

pub(super) const HIMP: &str = "himp";

/// Its authors fit quantities without dropout, and assays, whose answers are few and noisy, with it.
pub(super) fn adapt(model: &str, task: &Task, asked: &Options, settings: &mut Settings, recipe: &mut Recipe) {
    if !model.eq_ignore_ascii_case(HIMP) || task.kind() != Kind::Graph {
        return;
    }
    if task.targets().kind() != TargetKind::Numbers {
        settings.dropout.get_or_insert(0.2);
        settings.pool.get_or_insert_with(|| "mean".into());
        recipe.epochs = 60;
        return;
    }
    (recipe.rate, recipe.schedule, recipe.batch_size) = (0.002, Schedule::Cosine { warm_up: 10 }, 64);
    // As part of the gradient, which it is to any other optimiser, so strong a decay would stop all learning.
    if asked.optimizer.is_none_or(|method| method == Method::AdamW) {
        (recipe.method, recipe.weight_decay) = (Method::AdamW, 0.1);
    }
}
