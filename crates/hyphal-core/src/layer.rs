//! What a layer is, and what it is given.

use crate::error::ensure;
use crate::{Device, Graph, Result, Rows, Scope, Tensor};

/// A layer or a whole model: settings, and an equation. Its parameters live in the [`Scope`].
///
/// A function or closure with the signature of [`Self::forward`] is one too.
pub trait Layer: Send + Sync {
    /// Computes the output, with a row for each destination node or for each graph.
    fn forward(&self, scope: &Scope, input: &Input) -> Result<Tensor>;
}

impl<F: Fn(&Scope, &Input) -> Result<Tensor> + Send + Sync> Layer for F {
    fn forward(&self, scope: &Scope, input: &Input) -> Result<Tensor> {
        self(scope, input)
    }
}

/// A graph with the features of its nodes, and perhaps of its edges. Cloning is cheap.
#[derive(Clone, Debug)]
pub struct Input {
    pub(crate) graph: Graph,
    pub(crate) nodes: Tensor,
    pub(crate) destinations: Option<Tensor>,
    pub(crate) edges: Option<Tensor>,
}

/// Rows that are known to be something else keep their kind, so that using them is an error.
fn assumed(rows: Rows, x: Tensor) -> Tensor {
    if x.row_kind() == Rows::Other { x.with_rows(rows) } else { x }
}

impl Input {
    /// A graph and a row for each node. In a bipartite graph these are the sources.
    pub fn new(graph: Graph, nodes: Tensor) -> Self {
        Self { graph, nodes: assumed(Rows::Nodes, nodes), destinations: None, edges: None }
    }

    /// With other features for the nodes, as the next layer gets them.
    pub fn with_nodes(&self, nodes: Tensor) -> Self {
        Self { nodes: assumed(Rows::Nodes, nodes), ..self.clone() }
    }

    /// With a row for each destination of a bipartite graph.
    pub fn with_destinations(&self, destinations: Tensor) -> Self {
        Self { destinations: Some(assumed(Rows::Nodes, destinations)), ..self.clone() }
    }

    /// With a row for each edge.
    pub fn with_edges(&self, edges: Tensor) -> Self {
        Self { edges: Some(assumed(Rows::Edges, edges)), ..self.clone() }
    }

    /// With features for operations on another device. The graph follows by itself.
    pub fn to_device(&self, device: Device) -> Result<Self> {
        let moved = |x: &Option<Tensor>| x.as_ref().map(|x| x.to_device(device)).transpose();
        Ok(Self {
            graph: self.graph.clone(),
            nodes: self.nodes.to_device(device)?,
            destinations: moved(&self.destinations)?,
            edges: moved(&self.edges)?,
        })
    }

    /// The graph.
    pub fn graph(&self) -> &Graph {
        &self.graph
    }

    /// The features of the nodes that send.
    pub fn nodes(&self) -> &Tensor {
        &self.nodes
    }

    /// The edges' features.
    pub fn edges(&self) -> Option<&Tensor> {
        self.edges.as_ref()
    }

    /// Whether the destinations have features of their own.
    pub fn has_destinations(&self) -> bool {
        self.destinations.is_some()
    }

    /// The features of the nodes that receive.
    pub fn destinations(&self) -> Result<Tensor> {
        ensure!(
            self.has_destinations() || !self.graph.is_bipartite(),
            "input",
            "the destinations of this bipartite graph have no features; use with_destinations()"
        );
        self.graph.destination_rows(self.destinations.as_ref().unwrap_or(&self.nodes))
    }
}
