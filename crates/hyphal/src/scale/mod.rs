//! Training on a graph that is too large to take at once. The model stays as it is.
//!
//! ```
//! use hyphal::data::{Dataset, ReadOptions};
//! use hyphal::nn::conv::Sage;
//! use hyphal::scale::{Method, Scale};
//! use hyphal::train::Trainer;
//! use hyphal::{Input, Layer, Scope};
//!
//! let model = |scope: &Scope, input: &Input| {
//!     let hidden = Sage::new(16).forward(&scope.at("first"), input)?.relu()?;
//!     Sage::new(4).forward(&scope.at("last"), &input.with_nodes(hidden))
//! };
//! let dataset = Dataset::open("communities:2000:8000:8:4", &ReadOptions::new())?;
//! let mut scale = Scale::default();
//! (scale.method, scale.parts) = (Method::Gas, Some(10));
//! let fit = Trainer::new(&dataset)?.scale(scale).epochs(3).fit(&model, &dataset.splits()[0])?;
//! assert_eq!(fit.run().epochs, 3);
//! # Ok::<(), hyphal::Error>(())
//! ```

mod budget;
mod by_hops;
mod cutting;
mod gas;
mod plan;
mod probe;
mod ranks;
mod sampled;
mod size;

use std::path::PathBuf;

use hyphal_core::{Error, Result};
use hyphal_data::Draw;

pub(crate) use by_hops::{ByHops, is_small, outputs_within};
pub(crate) use plan::{Job, Plan};
pub(crate) use probe::few_nodes;
pub use ranks::Ranks;
pub(crate) use sampled::OnSamples;
pub use size::Size;
pub(crate) use size::peak_resident;

/// A way to fit training into memory.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Method {
    /// The whole graph if that fits the memory, and otherwise a method that serves the model and the task.
    #[default]
    Auto,
    /// Every graph whole.
    Full,
    /// GNNAutoScale: one part at a time with all its edges, and its neighbours' vectors from earlier steps.
    Gas,
    /// Each node that a batch reaches keeps a few of its neighbours.
    Neighbor,
    /// Each hop adds a fixed number of nodes, drawn by how strongly they are joined to those before.
    Ladies,
    /// Each hop draws a fixed number of nodes from the whole graph.
    FastGcn,
    /// A batch is some parts of the graph, without the edges that leave them.
    Cluster,
    /// A batch is a random subgraph, scaled to make up for what it lacks.
    Saint,
    /// Each node has a small subgraph of its own, in training and in predictions.
    Shadow,
    /// Each hop adds a fixed number of nodes of each type.
    Hgt,
    /// The hops are made once, as SGC's and SIGN's can be, and a batch is some rows.
    Rows,
}

impl Method {
    /// Every method.
    pub const ALL: &[Self] = &[
        Self::Auto,
        Self::Full,
        Self::Gas,
        Self::Neighbor,
        Self::Ladies,
        Self::FastGcn,
        Self::Cluster,
        Self::Saint,
        Self::Shadow,
        Self::Hgt,
        Self::Rows,
    ];

    /// Its name on the command line.
    pub fn name(self) -> &'static str {
        self.entry()[0]
    }

    /// Who described it.
    pub fn paper(self) -> &'static str {
        self.entry()[1]
    }

    /// What it does, in a line.
    pub fn summary(self) -> &'static str {
        self.entry()[2]
    }

    fn entry(self) -> [&'static str; 3] {
        match self {
            Self::Auto => {
                ["auto", "Fey 2022", "full if that fits the memory, and otherwise a method that does"]
            }
            Self::Full => [
                "full",
                "Kipf and Welling 2017",
                "every graph whole: one graph in one batch, or many graphs some at a time",
            ],
            Self::Gas => [
                "gas",
                "Fey, Lenssen, Weichert and Leskovec 2021",
                "one part at a time with all its edges, and its neighbours' vectors from earlier steps",
            ],
            Self::Neighbor => {
                ["neighbor", "Hamilton, Ying and Leskovec 2017", "each node keeps a few of its neighbours"]
            }
            Self::Ladies => {
                ["ladies", "Zou et al. 2019", "each hop adds so many nodes, drawn among the neighbours"]
            }
            Self::FastGcn => {
                ["fastgcn", "Chen, Ma and Xiao 2018", "each hop draws so many nodes from the whole graph"]
            }
            Self::Cluster => {
                ["cluster", "Chiang et al. 2019", "a few parts at a time, without the edges that leave them"]
            }
            Self::Saint => {
                ["saint", "Zeng et al. 2020", "random subgraphs, scaled to make up for what they lack"]
            }
            Self::Shadow => {
                ["shadow", "Zeng et al. 2021", "a small subgraph for each node, in predictions too"]
            }
            Self::Hgt => ["hgt", "Hu et al. 2020", "each hop adds so many nodes of each type"],
            Self::Rows => [
                "rows",
                "Wu et al. 2019; Frasca et al. 2020",
                "the hops are made once, and a batch is some rows",
            ],
        }
    }
}

/// How a graph is cut into parts; see [`Partition`](crate::data::Partition).
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Partitioner {
    /// Cuts few edges, in much memory.
    Metis,
    /// Cuts more, in little.
    Streaming,
    /// Ignores the edges.
    Random,
}

impl Partitioner {
    /// Its name on the command line.
    pub fn name(self) -> &'static str {
        match self {
            Self::Metis => "metis",
            Self::Streaming => "streaming",
            Self::Random => "random",
        }
    }
}

/// What GraphSAINT draws to make a subgraph.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Saint {
    /// Nodes.
    Nodes,
    /// Edges.
    Edges,
    /// Random walks of this many steps.
    Walks(usize),
}

impl Default for Saint {
    fn default() -> Self {
        Self::Walks(3)
    }
}

/// How training is fitted into memory. What is left unset follows the data; what is set and could have no effect is
/// an error.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Scale {
    /// The method.
    pub method: Method,
    /// The most resident memory that the process may use. Unset, [`Method::Auto`] plans for most of the machine's.
    pub memory: Option<Size>,
    /// The parts to cut the graph into.
    pub parts: Option<usize>,
    /// Unset, METIS where it fits the memory, and otherwise streaming.
    pub partitioner: Option<Partitioner>,
    /// Under GAS, the clusters that are cut and then dealt out among the parts. Unset, one for each part, or 8 if the
    /// model has a batch norm.
    pub clusters: Option<usize>,
    /// The training nodes, links or edges that make one step of the optimiser. Under Cluster-GCN it counts parts, and
    /// under GraphSAINT what that draws.
    pub batch_size: Option<usize>,
    /// The neighbours that a node keeps in each hop, or in all; see [`Sampling`](crate::data::Sampling).
    pub fanout: Option<Vec<usize>>,
    /// How neighbours are drawn.
    pub draw: Option<Draw>,
    /// The nodes that each hop of LADIES, FastGCN or HGT's sampler adds.
    pub layer_size: Option<usize>,
    /// What GraphSAINT draws. Unset, walks of 3 steps.
    pub saint: Option<Saint>,
    /// Under GAS, the epochs between forward passes that only renew the histories. Unset, there is one at the start.
    pub refresh: Option<usize>,
    /// Under GAS, the weight of a loss on how far noise on a layer's input moves its output. Unset, there is none.
    pub lipschitz: Option<f64>,
    /// Under GAS, whether the gradients for a halo's rows are kept for their own parts, and not dropped.
    pub gradient_histories: bool,
    /// A folder in which to keep the values that all nodes have. Unset, they go to the system's temporary folder if
    /// they don't fit the memory.
    pub scratch: Option<PathBuf>,
    /// The processes that train together, each in its own `memory`.
    pub ranks: Ranks,
}

impl Scale {
    /// For a baseline, which only has to fit the same memory.
    pub(crate) fn only_memory(&self) -> Self {
        Self { memory: self.memory, scratch: self.scratch.clone(), ..Self::default() }
    }

    /// For a model that is trained beside another, by the same ranks.
    pub(crate) fn beside(&self) -> Self {
        Self { ranks: self.ranks.clone(), ..self.only_memory() }
    }

    /// Each setting that is made, with the methods that read it.
    fn settings(&self) -> impl Iterator<Item = (&'static str, &'static [Method])> {
        let all: [(_, _, &[Method]); _] = [
            ("parts", self.parts.is_some(), &[Method::Gas, Method::Cluster]),
            ("partition", self.partitioner.is_some(), &[Method::Gas, Method::Cluster]),
            ("clusters", self.clusters.is_some(), &[Method::Gas]),
            ("batch-size", self.batch_size.is_some(), &Method::ALL[2..]),
            ("fanout", self.fanout.is_some(), &[Method::Neighbor, Method::Shadow]),
            ("draw", self.draw.is_some(), &[Method::Neighbor]),
            ("layer-size", self.layer_size.is_some(), &[Method::Ladies, Method::FastGcn, Method::Hgt]),
            ("saint", self.saint.is_some(), &[Method::Saint]),
            ("refresh", self.refresh.is_some(), &[Method::Gas]),
            ("lipschitz", self.lipschitz.is_some(), &[Method::Gas]),
            ("gradient-histories", self.gradient_histories, &[Method::Gas]),
        ];
        all.into_iter().filter(|&(_, is_set, _)| is_set).map(|(name, _, methods)| (name, methods))
    }

    /// Refuses the settings that `method` doesn't read, and those that are out of range.
    fn check(&self, method: Method) -> Result<()> {
        let counts = [
            ("parts", self.parts),
            ("batch-size", self.batch_size),
            ("refresh", self.refresh),
            ("layer-size", self.layer_size),
            ("fanout", self.fanout.as_ref().map(|all| all.iter().copied().min().unwrap_or(0))),
        ];
        let cause = if let Some((name, _)) = counts.into_iter().find(|&(_, count)| count == Some(0)) {
            format!("`{name}` must be at least 1")
        } else if let Some(weight) = self.lipschitz.filter(|weight| !(0.0..f64::INFINITY).contains(weight)) {
            format!("`lipschitz` must be a finite number of 0 or more, not {weight}")
        } else if let Some((name, methods)) = self.settings().find(|(_, methods)| !methods.contains(&method))
        {
            let names = Vec::from_iter(methods.iter().map(|method| method.name())).join(" or ");
            let now = if method == Method::Full {
                "graphs are trained on whole".into()
            } else {
                format!("the scale is {}", method.name())
            };
            format!("`{name}` would have no effect: it is for --scale {names}, and here {now}")
        } else if self.gradient_histories && self.ranks.are_several() {
            "`gradient-histories` is for one process: ranks don't exchange them".into()
        } else if self.scratch.is_some() && self.method == Method::Full {
            "`scratch` would have no effect: graphs are trained on whole".into()
        } else if let Some(folder) = self.scratch.as_ref().filter(|folder| !folder.is_dir()) {
            format!("the scratch folder {} does not exist", folder.display())
        } else {
            return Ok(());
        };
        Err(Error::new("scale", cause))
    }
}
