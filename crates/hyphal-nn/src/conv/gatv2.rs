use hyphal_core::{Input, Layer, Reduce, Result, Scope, Tensor};

use super::attention::{Heads, SLOPE, head_options};

/// GATv2, of Brody, Alon and Yahav, [How Attentive are Graph Attention
/// Networks?](https://arxiv.org/abs/2105.14491) (2022), in which each node can rank its neighbours in its own
/// order. For each head:
///
/// ```text
/// l_j = x_j W_l + b_l,   r_i = x_i W_r + b_r
/// y_i = Σ_j softmax_j(a · LeakyReLU(l_j + r_i)) l_j + b
/// ```
///
/// Each node gets a self-loop unless it has one. A bipartite graph gets none (PyTorch Geometric joins source
/// `k` to destination `k`).
///
/// Shapes: `[N, F]` to `[N, heads · channels]`, or to `[N, channels]` with the heads averaged. Parameters:
/// `lin_l`, `lin_r`, `att`, `bias`.
///
/// ```
/// # use hyphal_core::{Graph, Input, Layer, Parameters, Tensor};
/// # use hyphal_nn::conv::GatV2;
/// let input = Input::new(Graph::new(3, &[0, 2], &[1, 1])?, Tensor::new(vec![1f32, 2., 3.], &[3, 1])?);
/// let layer = GatV2::new(8).heads(4).concat(false);
/// assert_eq!(layer.forward(&Parameters::new(0).evaluation(), &input)?.shape(), [3, 8]);
/// # Ok::<(), hyphal_core::Error>(())
/// ```
#[derive(Clone, Copy, Debug)]
pub struct GatV2(Heads);

head_options!(GatV2);

impl Layer for GatV2 {
    fn forward(&self, scope: &Scope, input: &Input) -> Result<Tensor> {
        let Self(heads) = self;
        let left = heads.split(&scope.at("lin_l"), input.nodes(), true)?;
        let right = heads.split(&scope.at("lin_r"), &input.destinations()?, true)?;
        let attention = heads.vector(scope, "att")?;
        let attended = input.graph().with_self_loops().propagate(Reduce::Sum, |edge| {
            let score = (edge.source(&left) + edge.destination(&right)).leaky_relu(SLOPE).dot(&attention);
            edge.dropout(edge.softmax(score), heads.dropout, scope) * edge.source(&left)
        })?;
        heads.join(scope, &attended)
    }
}
