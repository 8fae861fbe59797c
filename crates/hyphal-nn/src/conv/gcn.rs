use hyphal_core::{Error, Init, Input, Layer, Reduce, Result, Scope, Tensor};

use super::order::aggregate_and_map;
use crate::Linear;

/// The graph convolution of Kipf and Welling, [Semi-Supervised Classification with Graph Convolutional
/// Networks](https://arxiv.org/abs/1609.02907) (2017).
///
/// ```text
/// y_i = Σ_j w_ji / √(d_i d_j) · x_j W + b
/// ```
///
/// `w` are the graph's edge weights (1 if it has none; a negative one is an error), and `d_i` is their sum
/// into `i`. Each node gets a self-loop unless it has one.
///
/// Shapes: `[N, F]` to `[N, outputs]`. Parameters: `lin.weight`, `bias`.
///
/// ```
/// # use hyphal_core::{Graph, Input, Layer, Parameters, Tensor};
/// # use hyphal_nn::conv::Gcn;
/// let path = Graph::new(3, &[0, 1, 1, 2], &[1, 0, 2, 1])?.with_weights(vec![1., 1., 3., 3.])?;
/// let input = Input::new(path, Tensor::new(vec![1f32, 0., 0., 1., 1., 1.], &[3, 2])?);
/// assert_eq!(Gcn::new(16).forward(&Parameters::new(0).evaluation(), &input)?.shape(), [3, 16]);
/// # Ok::<(), hyphal_core::Error>(())
/// ```
#[derive(Clone, Copy, Debug)]
pub struct Gcn {
    outputs: usize,
    improved: bool,
}

impl Gcn {
    /// A layer with `outputs` columns.
    pub fn new(outputs: usize) -> Self {
        Self { outputs, improved: false }
    }

    /// Whether the added loops weigh 2, which gives Gao and Ji's `A + 2I`. PyTorch Geometric 2.8 ignores this
    /// option on a graph without weights; here it always holds.
    pub fn improved(self, improved: bool) -> Self {
        Self { improved, ..self }
    }
}

impl Layer for Gcn {
    fn forward(&self, scope: &Scope, input: &Input) -> Result<Tensor> {
        let graph = input.graph();
        if graph.is_bipartite() {
            return Err(Error::new(
                "gcn",
                "a node's own features reach it by a loop, and a bipartite graph has none",
            ));
        }
        let graph = if self.improved { graph.with_weighted_self_loops(2.0) } else { graph.with_self_loops() };
        let mut map = Linear::new(self.outputs)
            .bias(false)
            .glorot()
            .parameters(&scope.at("lin"), input.nodes().width())?;
        map.bias = Some(scope.parameter("bias", &[self.outputs], Init::Constant(0.0))?);
        aggregate_and_map(input, &map, None, |x| {
            graph.propagate(Reduce::Sum, |edge| edge.normalized_weight() * edge.source(x.nodes()))
        })
    }
}
