//! The inputs that operations are tried on. The engine's own tests share this file.

use hyphal_core::{DType, Device, Graph, Parameters, Random, Result, Scope, Tensor};

/// What an operation is tried on. Rows of `x`, `y` and `e` have `heads * channels` entries.
pub struct Sample {
    pub graph: Graph,
    pub scope: Scope,
    pub parameters: Parameters,
    heads: usize,
    channels: usize,
    pub x: Tensor,
    pub y: Tensor,
    pub e: Tensor,
    pub weight: Tensor,
    pub vector: Tensor,
}

impl Sample {
    pub fn by_head(&self, x: &Tensor) -> Result<Tensor> {
        x.reshape_rows(&[self.heads, self.channels])
    }

    pub fn attention(&self) -> Result<Tensor> {
        self.vector.reshape(&[self.heads, self.channels])
    }

    pub fn indices(count: usize, bound: usize) -> Result<Tensor> {
        Tensor::new((0..count).map(|row| ((row * 7 + 2) % bound) as u32).collect(), &[count])
    }

    /// A constant of the shape of `x` that is mostly zeros.
    pub fn bag_of_words(&self) -> Result<Tensor> {
        let (rows, width) = (self.x.rows(), self.x.width());
        let (mut offsets, mut columns) = (vec![0], Vec::new());
        for row in 0..rows {
            columns.extend((0..width as u32).filter(|column| (row as u32 * 5 + column * 3) % 7 < 2));
            offsets.push(columns.len() as u32);
        }
        let values = (0..columns.len()).map(|entry| 1.0 + (entry % 3) as f32).collect();
        Tensor::sparse(offsets, columns, values, width)?.to_device(self.x.device())?.to_dtype(self.x.dtype())
    }
}

pub type Operation = dyn Fn(&Sample) -> Result<Tensor> + Sync;

#[derive(Clone, Copy, Debug)]
pub struct Size {
    pub nodes: usize,
    pub edges: usize,
    pub heads: usize,
    pub channels: usize,
}

impl Size {
    pub fn inputs(self, dtype: DType) -> Result<[Tensor; 5]> {
        let (Self { nodes, edges, .. }, width) = (self, self.heads * self.channels);
        let weight = normal(4, &[width, width], DType::F32).scale(0.25)?.to_dtype(dtype)?;
        let [x, y] = [1, 2].map(|seed| normal(seed, &[nodes, width], dtype));
        Ok([x, y, normal(3, &[edges, width], dtype), weight, normal(5, &[width], dtype)])
    }

    /// The output and a weighted sum of it.
    pub fn run(self, operation: &Operation, inputs: &[Tensor; 5]) -> Result<(Tensor, Tensor)> {
        let ([x, y, e, weight, vector], Self { heads, channels, .. }) = (inputs.clone(), self);
        let parameters = Parameters::with_dtype(7, x.dtype()).to_device(x.device())?;
        let (graph, scope) = (tangled(6, self.nodes, self.edges), parameters.training(0));
        let output =
            operation(&Sample { graph, scope, parameters, heads, channels, x, y, e, weight, vector })?;
        let total = output.mul(&normal(8, output.shape(), output.dtype()))?.sum_all()?;
        Ok((output, total))
    }

    /// The output, and then each input's gradient.
    pub fn results(self, operation: &Operation, dtype: DType, device: Device) -> Result<Vec<Vec<f64>>> {
        let mut inputs = self.inputs(dtype)?;
        for input in &mut inputs {
            *input = input.to_device(device)?.tracked();
        }
        let (output, total) = self.run(operation, &inputs)?;
        let gradients = total.backward()?;
        let gradient = |input: &Tensor| match gradients.of(input) {
            Some(gradient) => gradient.to_vec(),
            None => Ok(vec![0.0; input.shape().iter().product()]),
        };
        std::iter::once(output.to_vec()).chain(inputs.iter().map(gradient)).collect()
    }
}

/// Normal numbers that `f32` holds exactly, so that both float types start from the same values.
pub fn normal(seed: u64, shape: &[usize], dtype: DType) -> Tensor {
    let mut random = Random::new(seed);
    let values = (0..shape.iter().product()).map(|_| random.normal() as f32).collect();
    Tensor::new(values, shape).and_then(|x| x.to_dtype(dtype)).expect("the shapes here are small")
}

/// A weighted graph with a hub, loops, repeated edges and, last, an isolated node.
pub fn tangled(seed: u64, nodes: usize, edges: usize) -> Graph {
    let mut random = Random::new(seed);
    let sources: Vec<u32> = (0..edges).map(|_| random.below(nodes - 1) as u32).collect();
    let destinations: Vec<u32> =
        (0..edges).map(|edge| if edge % 4 == 0 { 1 } else { random.below(nodes - 1) as u32 }).collect();
    let weights = (0..edges).map(|_| 0.5 + random.uniform() as f32).collect();
    let graph = Graph::new(nodes, &sources, &destinations).and_then(|graph| graph.with_weights(weights));
    graph.expect("the ends are nodes")
}
