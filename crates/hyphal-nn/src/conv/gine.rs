use hyphal_core::{Error, Input, Layer, Reduce, Result, Scope, Tensor};

use super::gin::{own_term, same_widths};
use crate::{Linear, Mlp};

/// [`Gin`](super::Gin) with edge features, of Hu et al., [Strategies for Pre-training Graph Neural
/// Networks](https://arxiv.org/abs/1905.12265) (2020), in the form that PyTorch Geometric and OGB use.
///
/// ```text
/// y_i = MLP((1 + ε) x_i + Σ_j ReLU(x_j + e_ji))
/// ```
///
/// Shapes: nodes `[N, F]` and edges `[E, F]` to `[N, the MLP's last width]`. Parameters: the MLP's under
/// `nn`, `eps` if it is learned, and `lin` if the edges are projected.
///
/// ```
/// # use hyphal_core::{Graph, Input, Layer, Parameters, Tensor};
/// # use hyphal_nn::{Mlp, conv::Gine};
/// let input = Input::new(Graph::new(3, &[0, 2], &[1, 1])?, Tensor::new(vec![1f32; 12], &[3, 4])?)
///     .with_edges(Tensor::new(vec![1.5f32, 1.2], &[2, 1])?);
/// let layer = Gine::new(Mlp::new(&[32, 32])).project_edges(true);
/// assert_eq!(layer.forward(&Parameters::new(0).evaluation(), &input)?.shape(), [3, 32]);
/// # Ok::<(), hyphal_core::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Gine {
    mlp: Mlp,
    learn_epsilon: bool,
    project_edges: bool,
}

impl Gine {
    /// A layer with `ε = 0`, for edge features as wide as the nodes'.
    pub fn new(mlp: Mlp) -> Self {
        Self { mlp, learn_epsilon: false, project_edges: false }
    }

    /// Whether `ε` is learned, starting from 0.
    pub fn learn_epsilon(self, learn_epsilon: bool) -> Self {
        Self { learn_epsilon, ..self }
    }

    /// Whether a learned linear map first takes edge features of any width to the nodes' width.
    pub fn project_edges(self, project_edges: bool) -> Self {
        Self { project_edges, ..self }
    }

    fn edge_features(&self, scope: &Scope, input: &Input) -> Result<Tensor> {
        let edges =
            input.edges().ok_or_else(|| Error::new("gine", "it needs edge features, and got none"))?;
        let width = input.nodes().width();
        if self.project_edges {
            Linear::new(width).apply(&scope.at("lin"), edges)
        } else if edges.width() == width {
            edges.to_dense()
        } else {
            let widths = format!("nodes have {width} columns and edges {}", edges.width());
            Err(Error::new("gine", format!("{widths}; make them equal, or use `project_edges`")))
        }
    }
}

impl Layer for Gine {
    fn forward(&self, scope: &Scope, input: &Input) -> Result<Tensor> {
        same_widths("gine", input)?;
        let (x, e) = (input.nodes().to_dense()?, self.edge_features(scope, input)?);
        let neighbours =
            input.graph().propagate(Reduce::Sum, |edge| (edge.source(&x) + edge.value(&e)).relu())?;
        self.mlp.apply(&scope.at("nn"), &neighbours.add(&own_term(scope, input, self.learn_epsilon)?)?)
    }
}
