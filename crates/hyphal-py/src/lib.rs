//! `hyphal._native`: the command line, and message passing on another framework's tensors.

#[allow(unsafe_code)]
mod dlpack;
#[allow(unsafe_code)]
mod host;
mod message;
mod propagate;

use std::ffi::OsString;
use std::path::PathBuf;

use hyphal::Predictor;
use hyphal::events::EventModel;
use hyphal::knowledge::KnowledgeModel;
use hyphal::store::Holds;
use hyphal::wl::Classifier;
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;

/// Runs a command line, and gives its exit status.
#[pyfunction]
fn run(py: Python<'_>, words: Vec<OsString>, embedded: bool) -> u8 {
    py.detach(|| if embedded { hyphal::cli::main_embedded(words) } else { hyphal::cli::main(words) })
}

/// A command's flags, as JSON.
#[pyfunction]
fn flags(command: &str) -> Option<String> {
    hyphal::cli::flags_of(command)
}

/// Refuses a file that is no whole model.
#[pyfunction]
fn check_model(py: Python<'_>, path: PathBuf) -> PyResult<()> {
    let load = || match Holds::of(&path) {
        Holds::Kernel => Classifier::load(&path).map(drop),
        Holds::Triples => KnowledgeModel::load(&path).map(drop),
        Holds::Events => EventModel::load(&path).map(drop),
        _ => Predictor::load(&path).map(drop),
    };
    py.detach(load).map_err(refusal)
}

/// Whether a model was trained on many graphs. Of a file that is no model, the command that reads it tells.
#[pyfunction]
fn is_of_many(py: Python<'_>, path: PathBuf) -> bool {
    let names_graphs = || Predictor::load(&path).is_ok_and(|model| model.names_graphs());
    py.detach(|| matches!(Holds::of(&path), Holds::Kernel) || names_graphs())
}

/// Whether the readers take this text for no value.
#[pyfunction]
fn is_blank(text: &str) -> bool {
    hyphal::data::is_blank(text)
}

fn refusal(cause: hyphal::Error) -> PyErr {
    PyValueError::new_err(cause.to_string())
}

#[pymodule]
mod _native {
    #[pymodule_export]
    use super::host::Host;
    #[pymodule_export]
    use super::propagate::{Graph, Tape};
    #[pymodule_export]
    use super::{check_model, flags, is_blank, is_of_many, run};

    #[pymodule_export]
    const VERSION: &str = env!("CARGO_PKG_VERSION");
}
