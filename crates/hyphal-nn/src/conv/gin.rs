use hyphal_core::{Error, Init, Input, Layer, Reduce, Result, Scope, Tensor};

use super::order::aggregate_and_map;
use crate::Mlp;

/// The graph isomorphism layer of Xu, Hu, Leskovec and Jegelka, [How Powerful are Graph Neural
/// Networks?](https://arxiv.org/abs/1810.00826) (2019).
///
/// ```text
/// y_i = MLP((1 + ε) x_i + Σ_j x_j)
/// ```
///
/// Shapes: `[N, F]` to `[N, the MLP's last width]`; a bipartite graph's two sides have one width. Parameters:
/// the MLP's under `nn`, and `eps` if it is learned.
///
/// ```
/// # use hyphal_core::{Graph, Input, Layer, Parameters, Tensor};
/// # use hyphal_nn::{Mlp, Norm, conv::Gin};
/// let input = Input::new(Graph::new(3, &[0, 2], &[1, 1])?, Tensor::new(vec![1f32, 2., 3.], &[3, 1])?);
/// let layer = Gin::new(Mlp::new(&[32, 32]).norm(Norm::Batch)).learn_epsilon(true);
/// assert_eq!(layer.forward(&Parameters::new(0).training(0), &input)?.shape(), [3, 32]);
/// # Ok::<(), hyphal_core::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Gin {
    mlp: Mlp,
    learn_epsilon: bool,
}

impl Gin {
    /// A layer with `ε = 0`.
    pub fn new(mlp: Mlp) -> Self {
        Self { mlp, learn_epsilon: false }
    }

    /// Whether `ε` is learned, starting from 0.
    pub fn learn_epsilon(self, learn_epsilon: bool) -> Self {
        Self { learn_epsilon, ..self }
    }
}

impl Layer for Gin {
    fn forward(&self, scope: &Scope, input: &Input) -> Result<Tensor> {
        same_widths("gin", input)?;
        let mlp_scope = scope.at("nn");
        let first_map = self.mlp.first_map(&mlp_scope, input.nodes().width())?;
        let mapped = aggregate_and_map(input, &first_map, None, |x| {
            let neighbours = x.graph().propagate(Reduce::Sum, |edge| edge.source(x.nodes()))?;
            neighbours.add(&own_term(scope, x, self.learn_epsilon)?)
        })?;
        self.mlp.after_first_map(&mlp_scope, mapped)
    }
}

/// `(1 + ε) x_i`.
pub(super) fn own_term(scope: &Scope, input: &Input, learn_epsilon: bool) -> Result<Tensor> {
    let own = input.destinations()?.to_dense()?;
    if learn_epsilon {
        own.mul(&scope.parameter("eps", &[1], Init::Constant(0.0))?.shift(1.0)?)
    } else {
        Ok(own)
    }
}

/// The two sides are added, where a side of one column would otherwise be broadcast in silence.
pub(super) fn same_widths(layer: &str, input: &Input) -> Result<()> {
    let (sources, destinations) = (input.nodes().width(), input.destinations()?.width());
    if sources == destinations {
        return Ok(());
    }
    Err(Error::new(
        layer,
        format!("it adds sources to destinations, but they have {sources} and {destinations} columns"),
    ))
}
