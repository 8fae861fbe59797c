use hyphal_core::{Activation, Init, Input, Layer, Reduce, Result, Scope, Tensor};

use super::all_pairs::{AllPairs, pair_settings};
use crate::{Linear, Norm};

/// The RingGNN of Chen, Villar, Chen and Bruna, [On the equivalence between graph isomorphism testing and function
/// approximation with GNNs](https://arxiv.org/abs/1905.12560) (2019). Like [`ThreeWl`](super::ThreeWl), whose first
/// state and outputs it shares, it keeps a vector for every pair of nodes.
///
/// ```text
/// x'_ij = ReLU(k_1 L_0(x)_ij + k_2 mean_k L_1(x)_ik ⊙ L_2(x)_kj)
/// ```
///
/// Each `L` is a learned sum of the 15 linear maps of a matrix that don't depend on the nodes' order. The paper sums over
/// `k`, and starts `k_2` at a half over the mean size of the graphs.
///
/// Shapes: `[N, F]` to `[N, 1 + F + edge columns + layers · width]`. Parameters, under `blocks.0` and so on: `maps.0` to
/// `maps.2`, `k1` and `k2`.
///
/// ```
/// # use hyphal_core::{Graph, Input, Layer, Parameters, Tensor};
/// # use hyphal_nn::conv::RingGnn;
/// let input = Input::new(Graph::new(3, &[0, 2], &[1, 1])?, Tensor::new(vec![1f32; 12], &[3, 4])?);
/// assert_eq!(RingGnn::new(8).forward(&Parameters::new(0).evaluation(), &input)?.shape(), [3, 21]);
/// # Ok::<(), hyphal_core::Error>(())
/// ```
#[derive(Clone, Copy, Debug)]
pub struct RingGnn {
    width: usize,
    layers: usize,
    activation: Activation,
    norm: Norm,
    dropout: f64,
    residual: bool,
}

/// All that the 15 maps read of `x`.
struct Basis<'a> {
    pairs: &'a AllPairs,
    x: &'a Tensor,
    transposed: Tensor,
    /// Each node's entry of the diagonal, and the means of its row and of its column.
    own: Tensor,
    /// Those, and the means of its graph's diagonal and of all its graph's entries.
    with_graph: Tensor,
}

impl<'a> Basis<'a> {
    fn of(pairs: &'a AllPairs, x: &'a Tensor) -> Result<Self> {
        let (graph, diagonal, transposed) = (&pairs.complete, pairs.diagonal(x)?, pairs.transposed(x)?);
        let (rows, columns) = (graph.reduce(Reduce::Mean, x)?, graph.reduce(Reduce::Mean, &transposed)?);
        let own = Tensor::concat(&[&diagonal, &rows, &columns], 1)?;
        let means = graph.readout(Reduce::Mean, &Tensor::concat(&[&diagonal, &rows], 1)?)?;
        let with_graph = Tensor::concat(&[&own, &graph.broadcast(&means)?], 1)?;
        Ok(Self { pairs, x, transposed, own, with_graph })
    }

    /// Two maps of the entries, five onto the rows, three onto the columns and five onto the diagonal.
    fn map(&self, scope: &Scope, width: usize) -> Result<Tensor> {
        // Each of the 15 starts as large as a map of its own would.
        let start = Init::Normal((2.0 / (self.x.width() + width) as f64).sqrt());
        let map = |name, x: &Tensor, has_bias: bool| {
            let scope = scope.at(name);
            let bias =
                has_bias.then(|| scope.parameter("bias", &[width], Init::Constant(0.0))).transpose()?;
            x.linear(&scope.parameter("weight", &[x.width(), width], start)?, bias.as_ref())
        };
        let entries = map("same", self.x, false)?.add(&map("mirrored", &self.transposed, false)?)?;
        let (rows, columns) = (map("rows", &self.with_graph, true)?, map("columns", &self.own, false)?);
        let diagonal = self.pairs.on_diagonal(&map("diagonal", &self.with_graph, true)?)?;
        self.pairs.complete.map_edges(|pair| {
            pair.value(&entries) + pair.value(&diagonal) + pair.destination(&rows) + pair.source(&columns)
        })
    }
}

impl RingGnn {
    /// Two blocks of this width.
    pub fn new(width: usize) -> Self {
        Self {
            width,
            layers: 2,
            activation: Activation::Relu,
            norm: Norm::None,
            dropout: 0.0,
            residual: false,
        }
    }

    pair_settings!();

    fn block(&self, scope: &Scope, pairs: &AllPairs, x: &Tensor) -> Result<Tensor> {
        let basis = Basis::of(pairs, x)?;
        let [linear, left, right] = [0, 1, 2].map(|at| basis.map(&scope.at("maps").at(at), self.width));
        let (product, sizes) = (pairs.product(&left?, &right?)?, pairs.complete.degrees(scope)?);
        let mean = pairs.complete.map_edges(|pair| pair.value(&product) / pair.destination(&sizes))?;
        let [k1, k2] =
            [("k1", 1.0), ("k2", 0.5)].map(|(name, k)| scope.parameter(name, &[1], Init::Constant(k)));
        let new = linear?.mul(&k1?)?.add(&mean.mul(&k2?)?)?;
        self.settle(scope, x, &self.norm.apply(&scope.at("norm"), &new)?.activate(self.activation)?)
    }
}

impl Layer for RingGnn {
    fn forward(&self, scope: &Scope, input: &Input) -> Result<Tensor> {
        let pairs = AllPairs::of("ring-gnn", input, self.width.max(input.nodes().width()))?;
        let mut x = pairs.start(scope, input)?;
        let mut sums = vec![pairs.complete.reduce(Reduce::Sum, &x)?];
        for block in 0..self.layers {
            x = self.block(&scope.at("blocks").at(block), &pairs, &x)?;
            sums.push(pairs.complete.reduce(Reduce::Sum, &x)?);
        }
        Tensor::concat(&Vec::from_iter(&sums), 1)
    }
}
