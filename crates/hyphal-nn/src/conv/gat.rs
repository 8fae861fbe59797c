use hyphal_core::{Input, Layer, Reduce, Result, Scope, Tensor};

use super::attention::{Heads, SLOPE, head_options};

/// The attention layer of Veličković et al., [Graph Attention Networks](https://arxiv.org/abs/1710.10903)
/// (2018). For each head:
///
/// ```text
/// y_i = Σ_j softmax_j(LeakyReLU(a_src · x_j W + a_dst · x_i W)) x_j W + b
/// ```
///
/// Each node gets a self-loop unless it has one. A bipartite graph gets none (PyTorch Geometric joins source
/// `k` to destination `k`), and each of its sides has its own `W`.
///
/// Shapes: `[N, F]` to `[N, heads · channels]`, or to `[N, channels]` with the heads averaged. Parameters:
/// `lin.weight` (on a bipartite graph `lin_src.weight` and `lin_dst.weight`), `att_src`, `att_dst`, `bias`.
///
/// ```
/// # use hyphal_core::{Graph, Input, Layer, Parameters, Tensor};
/// # use hyphal_nn::conv::Gat;
/// let input = Input::new(Graph::new(3, &[0, 2], &[1, 1])?, Tensor::new(vec![1f32, 2., 3.], &[3, 1])?);
/// let layer = Gat::new(8).heads(4).dropout(0.6);
/// assert_eq!(layer.forward(&Parameters::new(0).training(0), &input)?.shape(), [3, 32]);
/// # Ok::<(), hyphal_core::Error>(())
/// ```
#[derive(Clone, Copy, Debug)]
pub struct Gat(Heads);

head_options!(Gat);

impl Layer for Gat {
    fn forward(&self, scope: &Scope, input: &Input) -> Result<Tensor> {
        let Self(heads) = self;
        let map = |name, x: &Tensor| heads.split(&scope.at(name), x, false);
        let (sources, destinations) = if input.graph().is_bipartite() {
            (map("lin_src", input.nodes())?, map("lin_dst", &input.destinations()?)?)
        } else {
            let both = map("lin", input.nodes())?;
            (both.clone(), both)
        };
        let source_scores = sources.dot(&heads.vector(scope, "att_src")?)?;
        let destination_scores = destinations.dot(&heads.vector(scope, "att_dst")?)?;
        let attended = input.graph().with_self_loops().propagate(Reduce::Sum, |edge| {
            let score =
                (edge.source(&source_scores) + edge.destination(&destination_scores)).leaky_relu(SLOPE);
            edge.dropout(edge.softmax(score), heads.dropout, scope) * edge.source(&sources)
        })?;
        heads.join(scope, &attended)
    }
}
