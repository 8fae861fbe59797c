//! The commands that give a cell its figure.

use std::collections::BTreeMap;

use crate::flags::AnyExperiment;
use crate::metric::Metric;
use crate::train::{Report, Run, Scorecard};
use crate::wl::Separation;
use crate::{Device, Result};

use crate::cli::arguments::Common;
use crate::cli::progress::Bar;
use crate::cli::{info, matching, train};

type Scores = BTreeMap<Metric, f64>;

pub enum Job {
    Train(Box<train::Flags>),
    Match(Box<matching::Flags>),
    Info(Box<info::Flags>),
}

/// What a command gave.
#[derive(Default)]
pub struct Findings {
    /// Each run's test scores.
    pub runs: Vec<Scores>,
    /// Each class of keypoints' means over the runs.
    pub classes: BTreeMap<String, Scores>,
    /// Of a network.
    pub report: Option<Report>,
    pub separation: Option<Separation>,
    pub warnings: Vec<String>,
}

impl Job {
    /// Checks all that can be known without the data.
    pub fn check(self) -> Result<()> {
        match self {
            Self::Train(flags) => flags.request(0).check(),
            Self::Match(flags) => flags.options(0, Device::CPU).map(drop),
            Self::Info(_) => Ok(()),
        }
    }

    /// Reads the data, and holds the settings against it.
    pub fn read(self, common: &Common, device: Device) -> Result<()> {
        match self {
            Self::Train(flags) => experiment(*flags, common, device).map(drop),
            Self::Match(flags) => flags.benchmark(common.seed, device).map(drop),
            Self::Info(flags) => flags.open(common.seed).map(drop),
        }
    }

    pub fn run(self, common: &Common, device: Device) -> Result<Findings> {
        let mut findings = Findings::default();
        match self {
            Self::Train(flags) => findings = trained(experiment(*flags, common, device)?)?,
            Self::Match(flags) => {
                let report = flags.score(common.seed, device)?;
                findings.runs = report.runs.into_iter().map(|run| run.metrics).collect();
                findings.classes =
                    report.classes.into_iter().map(|(name, own)| (name, own.metrics)).collect();
                findings.warnings = report.warnings;
            }
            Self::Info(flags) => {
                let dataset = flags.open(common.seed)?;
                findings.separation = flags.separation(&dataset)?;
                findings.warnings = dataset.warnings().to_vec();
            }
        }
        Ok(findings)
    }
}

fn experiment(flags: train::Flags, common: &Common, device: Device) -> Result<AnyExperiment> {
    let request = flags.request(common.seed);
    request.experiment(request.reading()?.open()?, device)
}

fn trained(experiment: AnyExperiment) -> Result<Findings> {
    let scores = |runs: &[Run]| runs.iter().map(|run| run.metrics.clone()).collect();
    let of_card = |card: Scorecard| (scores(&card.runs), card.warnings, None);
    let (runs, warnings, report) = match experiment {
        AnyExperiment::Network(own) => {
            let report = own.run(Bar::new().observer())?;
            (scores(&report.runs), report.warnings.clone(), Some(report))
        }
        AnyExperiment::Triples(own) => of_card(own.train(Bar::new().observer())?.0),
        AnyExperiment::Events(own) => of_card(own.train(Bar::new().observer())?.0),
        AnyExperiment::Kernel(own) => {
            let report = own.run()?;
            (report.runs.into_iter().map(|run| run.metrics).collect(), report.warnings, None)
        }
    };
    Ok(Findings { runs, warnings, report, ..Findings::default() })
}
