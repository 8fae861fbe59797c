use hyphal_core::{Input, Layer, Reduce, Result, Scope, Tensor};

use super::order::{aggregate_and_map, map_with_root};
use crate::Linear;

/// GraphSAGE, of Hamilton, Ying and Leskovec, [Inductive Representation Learning on Large
/// Graphs](https://arxiv.org/abs/1706.02216) (2017), without the paper's final scaling of rows to unit
/// length.
///
/// ```text
/// y_i = (mean_j x_j) W_l + x_i W_r + b
/// ```
///
/// Shapes: `[N, F]` to `[N, outputs]`; a bipartite graph's two sides may differ in width. Parameters:
/// `lin_l.weight`, `lin_l.bias`, `lin_r.weight`.
///
/// ```
/// # use hyphal_core::{Graph, Input, Layer, Parameters, Tensor};
/// # use hyphal_nn::conv::Sage;
/// let (items, users) = (Tensor::new(vec![1f32; 12], &[3, 4])?, Tensor::new(vec![0f32, 1.], &[2, 1])?);
/// let input = Input::new(Graph::bipartite(3, 2, &[0, 1, 2], &[0, 0, 1])?, items).with_destinations(users);
/// assert_eq!(Sage::new(16).forward(&Parameters::new(0).evaluation(), &input)?.shape(), [2, 16]);
/// # Ok::<(), hyphal_core::Error>(())
/// ```
#[derive(Clone, Copy, Debug)]
pub struct Sage {
    outputs: usize,
    reduce: Reduce,
}

impl Sage {
    /// A layer with `outputs` columns.
    pub fn new(outputs: usize) -> Self {
        Self { outputs, reduce: Reduce::Mean }
    }

    /// A reduction to use in place of the mean.
    pub fn reduce(self, reduce: Reduce) -> Self {
        Self { reduce, ..self }
    }
}

impl Layer for Sage {
    fn forward(&self, scope: &Scope, input: &Input) -> Result<Tensor> {
        let linear = Linear::new(self.outputs);
        let map = linear.parameters(&scope.at("lin_l"), input.nodes().width())?;
        let root = linear.bias(false).parameters(&scope.at("lin_r"), input.destinations()?.width())?.weight;
        let aggregate = |x: &Input| {
            let x = x.nodes().to_dense()?;
            input.graph().propagate(self.reduce, |edge| edge.source(&x))
        };
        match self.reduce {
            Reduce::Mean | Reduce::Sum => aggregate_and_map(input, &map, Some(&root), aggregate),
            _ => map_with_root(input, &aggregate(input)?, &map, Some(&root)),
        }
    }
}
