//! An experiment of whichever kind the flags call for.

use crate::events::EventExperiment;
use crate::knowledge::KnowledgeExperiment;
use crate::train::{Experiment, KernelExperiment};

pub enum AnyExperiment {
    Network(Box<Experiment>),
    Kernel(Box<KernelExperiment>),
    Triples(Box<KnowledgeExperiment>),
    Events(Box<EventExperiment>),
}
