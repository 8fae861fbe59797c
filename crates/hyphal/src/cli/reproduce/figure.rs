//! What a cell prints: a test score, or another figure of its command.

use std::fmt;

use crate::metric::Metric;
use crate::train::Report;
use crate::wl::Separation;

use super::job::Findings;

#[derive(Clone, Copy)]
pub enum Figure {
    Score(Metric),
    Cost(&'static str, fn(&Report) -> Option<f64>),
    /// With its decimals.
    Separation(&'static str, usize, fn(&Separation) -> f64),
}

/// All but the scores.
const OTHERS: [Figure; 6] = [
    Figure::Cost("seconds", |own| Some(own.seconds_per_epoch * own.epochs as f64)),
    Figure::Cost("part_ms", |own| Some(1e3 * own.seconds_per_epoch / own.parts as f64)),
    Figure::Cost("step_mb", |own| Some(own.working_memory? as f64 / 1e6)),
    Figure::Cost("step_gb", |own| Some(own.working_memory? as f64 / 1e9)),
    Figure::Separation("separated", 6, |own| own.separated),
    Figure::Separation("confused_pairs", 0, |own| own.confused_pairs as f64),
];

impl Figure {
    /// Those that `command` gives beside any scores.
    pub fn others(command: &str) -> impl Iterator<Item = Self> {
        OTHERS.into_iter().filter(move |figure| match figure {
            Self::Separation(..) => command == "info",
            _ => command == "train",
        })
    }

    /// Where no published figure settles them.
    pub fn decimals(self, is_percent: bool) -> usize {
        match self {
            Self::Separation(_, decimals, _) => decimals,
            _ if is_percent => 1,
            _ => 3,
        }
    }

    /// A value for each run, or one for all of them.
    pub fn values(self, findings: &Findings, class: Option<&str>) -> Option<Vec<f64>> {
        match (self, class) {
            (Self::Score(metric), Some(class)) => Some(vec![*findings.classes.get(class)?.get(&metric)?]),
            (Self::Score(metric), None) => {
                findings.runs.iter().map(|run| run.get(&metric).copied()).collect()
            }
            (Self::Cost(_, of), _) => Some(vec![of(findings.report.as_ref()?)?]),
            (Self::Separation(_, _, of), _) => Some(vec![of(findings.separation.as_ref()?)]),
        }
    }
}

impl fmt::Display for Figure {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Score(metric) => metric.fmt(formatter),
            Self::Cost(name, _) | Self::Separation(name, ..) => formatter.write_str(name),
        }
    }
}
