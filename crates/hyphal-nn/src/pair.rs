//! Heads that turn the vectors of two nodes into a prediction for the pair.
//!
//! The pairs are the edges of the input's graph, which need not be the graph that made the vectors.

use hyphal_core::{Init, Input, Layer, Result, Scope, Tensor};

use crate::{Linear, Mlp};

const HIDDEN: usize = 32;

/// The logit of a link: `y_uv = p_u · q_v + MLP(e_uv)`.
///
/// `p` and `q` are the [`ends`](Self::ends). `e` are the pairs' features, if the input has any, such as how
/// their neighbourhoods overlap; without them the second term is a bias.
///
/// Shapes: `[N, F]` to `[pairs, 1]`. Parameters: `source` and `destination`, or `weight`; and `mlp`, or `bias`.
///
/// ```
/// # use hyphal_core::{Graph, Input, Layer, Parameters, Tensor};
/// # use hyphal_nn::LinkHead;
/// let vectors = Tensor::new(vec![1f32, 2., 3., 4.], &[2, 2])?;
/// let both_ways = Input::new(Graph::new(2, &[0, 1], &[1, 0])?, vectors);
/// let logits = LinkHead::new().forward(&Parameters::new(0).evaluation(), &both_ways)?.to_vec::<f32>()?;
/// assert_eq!(logits[0], logits[1]);
/// # Ok::<(), hyphal_core::Error>(())
/// ```
#[derive(Clone, Copy, Debug, Default)]
pub struct LinkHead {
    ordered: bool,
}

impl LinkHead {
    /// A head for undirected links.
    pub fn new() -> Self {
        Self::default()
    }

    /// Whether a pair and its reverse may differ (by default, no).
    pub fn ordered(self, ordered: bool) -> Self {
        Self { ordered }
    }

    /// Each node's vector as a source and as a destination: two linear maps if pairs are ordered, and otherwise
    /// the vector with each column weighted, and the vector itself.
    pub fn ends(&self, scope: &Scope, vectors: &Tensor) -> Result<(Tensor, Tensor)> {
        let width = vectors.width();
        if self.ordered {
            let map = |name| Linear::new(width).apply(&scope.at(name), vectors);
            return Ok((map("source")?, map("destination")?));
        }
        let weight = scope.parameter("weight", &[width], Init::Constant(1.0 / (width as f64).sqrt()))?;
        Ok((vectors.mul(&weight)?, vectors.clone()))
    }

    /// The logits of the edges of `pairs`, from its nodes' [`ends`](Self::ends).
    pub fn logits(&self, scope: &Scope, ends: &(Tensor, Tensor), pairs: &Input) -> Result<Tensor> {
        let products = pairs.graph().map_edges(|edge| edge.source(&ends.0).dot(edge.destination(&ends.1)))?;
        products.add(&match pairs.edges() {
            Some(features) => Mlp::new(&[HIDDEN, HIDDEN, 1]).apply(&scope.at("mlp"), features)?,
            None => scope.parameter("bias", &[1], Init::Constant(0.0))?,
        })
    }
}

impl Layer for LinkHead {
    fn forward(&self, scope: &Scope, input: &Input) -> Result<Tensor> {
        self.logits(scope, &self.ends(scope, input.nodes())?, input)
    }
}

/// An edge's class, labels or numbers: `y_uv = MLP(ReLU(x_u W_s + x_v W_d + (x_u W_p) ⊙ (x_v W_q) + e_uv W_e))`.
///
/// Unless pairs are ordered, both ends have the same weights. `e` are the pairs' features, if the input has any.
///
/// Shapes: `[N, F]` to `[pairs, outputs]`. Parameters: `source`, `destination` if pairs are ordered, `features`
/// and `mlp`.
///
/// ```
/// # use hyphal_core::{Graph, Input, Layer, Parameters, Tensor};
/// # use hyphal_nn::EdgeHead;
/// let pair = Input::new(Graph::new(2, &[0], &[1])?, Tensor::new(vec![1f32, 2., 3., 4.], &[2, 2])?);
/// assert_eq!(EdgeHead::new(3).forward(&Parameters::new(0).evaluation(), &pair)?.shape(), [1, 3]);
/// # Ok::<(), hyphal_core::Error>(())
/// ```
#[derive(Clone, Copy, Debug)]
pub struct EdgeHead {
    outputs: usize,
    ordered: bool,
}

impl EdgeHead {
    /// A head with `outputs` columns, for undirected edges.
    pub fn new(outputs: usize) -> Self {
        Self { outputs, ordered: false }
    }

    /// Whether a pair and its reverse may differ (by default, no).
    pub fn ordered(self, ordered: bool) -> Self {
        Self { ordered, ..self }
    }
}

impl Layer for EdgeHead {
    fn forward(&self, scope: &Scope, input: &Input) -> Result<Tensor> {
        let width = input.nodes().width();
        let end = |name: &str| -> Result<[Tensor; 2]> {
            let map = |part| Linear::new(width).apply(&scope.at(name).at(part), input.nodes());
            Ok([map("sum")?, map("product")?])
        };
        let from = end("source")?;
        let to = if self.ordered { end("destination")? } else { from.clone() };
        let mut hidden = input.graph().map_edges(|edge| {
            edge.source(&from[0])
                + edge.destination(&to[0])
                + edge.source(&from[1]) * edge.destination(&to[1])
        })?;
        if let Some(features) = input.edges() {
            hidden = hidden.add(&Linear::new(width).apply(&scope.at("features"), features)?)?;
        }
        Mlp::new(&[HIDDEN, self.outputs]).apply(&scope.at("mlp"), &hidden.relu()?)
    }
}
