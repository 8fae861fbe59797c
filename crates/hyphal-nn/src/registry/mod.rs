//! The one list of layers, models and pools. It gives `--model`, `--pool` and `hyphal list` their names,
//! `docs/layers.md` its tables, and the shared tests their cases.
//!
//! ```
//! let gcn = hyphal_nn::registry::model("gcn")?;
//! assert!(gcn.paper().starts_with("Kipf and Welling"));
//! # Ok::<(), hyphal_core::Error>(())
//! ```

mod layers;
mod pools;

use hyphal_core::{Activation, Error, Layer, Result};

use crate::Norm;
use crate::model::presets::Presets;

/// Every model. Each is a stack of one kind of layer, and has that layer's name, after `res-` if the stack is
/// residual and normalised whatever the task.
pub fn models() -> impl Iterator<Item = &'static LayerEntry> {
    std::iter::once(&layers::MLP).chain(layers()).chain(layers::RESIDUAL)
}

/// Every message-passing layer.
pub fn layers() -> impl Iterator<Item = &'static LayerEntry> {
    layers::LAYERS.iter()
}

/// Every pool.
pub fn pools() -> impl Iterator<Item = &'static PoolEntry> {
    pools::POOLS.iter()
}

/// The model of this name, or an error that lists the names.
pub fn model(name: &str) -> Result<&'static LayerEntry> {
    choose("model", name, models().map(|entry| (entry.name, entry)))
}

/// The pool of this name, or an error that lists the names.
pub fn pool(name: &str) -> Result<&'static PoolEntry> {
    choose("pool", name, pools().map(|entry| (entry.name, entry)))
}

/// Picks the choice called `name`, in any letter case.
pub(crate) fn choose<T>(
    kind: &str,
    name: &str,
    choices: impl IntoIterator<Item = (&'static str, T)>,
) -> Result<T> {
    let mut known = Vec::new();
    for (candidate, choice) in choices {
        if candidate.eq_ignore_ascii_case(name) {
            return Ok(choice);
        }
        known.push(candidate);
    }
    Err(Error::new(kind, format!("`{name}` is not one of {}", known.join(", "))))
}

/// Something that not every layer does.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Ability {
    /// It reads the graph's edge weights.
    EdgeWeights,
    /// It reads edge features, and cannot run without them.
    EdgeFeatures,
    /// It runs on bipartite graphs.
    Bipartite,
    /// It has attention heads, with dropout on the attention.
    Heads,
    /// It has a perceptron inside, which takes the model's norm and activation.
    InnerMlp,
}

/// What a model asks of one of its layers.
#[derive(Clone, Copy, Debug)]
pub(crate) struct LayerSettings {
    /// The width of the output, over all heads.
    pub width: usize,
    pub heads: usize,
    /// Whether heads are set side by side or averaged.
    pub concat: bool,
    pub dropout: f64,
    pub activation: Activation,
    pub norm: Norm,
}

impl LayerSettings {
    fn channels(&self) -> usize {
        if self.concat { self.width / self.heads } else { self.width }
    }
}

/// A kind of layer, and the model made by stacking it.
#[derive(Debug)]
pub struct LayerEntry {
    name: &'static str,
    paper: &'static str,
    formula: &'static str,
    abilities: &'static [Ability],
    pub(crate) build: fn(&LayerSettings) -> Box<dyn Layer>,
    pub(crate) presets: Presets,
}

impl LayerEntry {
    /// The name that `--model` takes.
    pub fn name(&self) -> &'static str {
        self.name
    }

    /// The authors, year and title of its paper.
    pub fn paper(&self) -> &'static str {
        self.paper
    }

    /// Node `i`'s output, in terms of its neighbours `j`.
    pub fn formula(&self) -> &'static str {
        self.formula
    }

    /// Whether it has this ability.
    pub fn has(&self, ability: Ability) -> bool {
        self.abilities.contains(&ability)
    }

    /// One such layer with `width` outputs and the plainest settings.
    pub fn layer(&self, width: usize) -> Box<dyn Layer> {
        let (activation, norm) = (Activation::Relu, Norm::None);
        (self.build)(&LayerSettings { width, heads: 1, concat: true, dropout: 0.0, activation, norm })
    }
}

/// A way to turn the nodes of each graph into one row.
#[derive(Debug)]
pub struct PoolEntry {
    name: &'static str,
    paper: &'static str,
    formula: &'static str,
    build: fn() -> Box<dyn Layer>,
}

impl PoolEntry {
    /// The name that `--pool` takes.
    pub fn name(&self) -> &'static str {
        self.name
    }

    /// The authors, year and title of a paper that describes it.
    pub fn paper(&self) -> &'static str {
        self.paper
    }

    /// A graph's output, in terms of its nodes `i`.
    pub fn formula(&self) -> &'static str {
        self.formula
    }

    /// The pool as a layer.
    pub fn layer(&self) -> Box<dyn Layer> {
        (self.build)()
    }
}
