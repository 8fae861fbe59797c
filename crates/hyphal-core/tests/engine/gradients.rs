//! Every operation, checked three ways: its gradients against finite differences, the tuned `f32` kernels
//! against plain `f64`, and one thread against several.

use hyphal_core::{
    Activation, DType, Graph, Loss, Parameters, Reduce, Result, Rows, Scope, Tensor, with_threads,
};

use crate::support::{assert_close, index, normal, numbers, tangled};

/// What an operation is tried on. Rows of `x`, `y` and `e` have `heads * channels` entries.
struct Sample {
    graph: Graph,
    scope: Scope,
    heads: usize,
    channels: usize,
    x: Tensor,
    y: Tensor,
    e: Tensor,
    weight: Tensor,
    vector: Tensor,
}

impl Sample {
    fn by_head(&self, x: &Tensor) -> Result<Tensor> {
        x.reshape_rows(&[self.heads, self.channels])
    }

    fn attention(&self) -> Result<Tensor> {
        self.vector.reshape(&[self.heads, self.channels])
    }

    fn indices(count: usize, bound: usize) -> Tensor {
        index(&(0..count).map(|row| ((row * 7 + 2) % bound) as u32).collect::<Vec<_>>())
    }

    /// A constant of the shape of `x` that is mostly zeros.
    fn bag_of_words(&self) -> Result<Tensor> {
        let (rows, width) = (self.x.rows(), self.x.width());
        let (mut offsets, mut columns) = (vec![0], Vec::new());
        for row in 0..rows {
            columns.extend((0..width as u32).filter(|column| (row as u32 * 5 + column * 3) % 7 < 2));
            offsets.push(columns.len() as u32);
        }
        let values = (0..columns.len()).map(|entry| 1.0 + (entry % 3) as f32).collect();
        Tensor::sparse(offsets, columns, values, width)?.to_dtype(self.x.dtype())
    }
}

type Case = (String, Box<dyn Fn(&Sample) -> Result<Tensor> + Sync>);

fn case(name: impl ToString, compute: impl Fn(&Sample) -> Result<Tensor> + Sync + 'static) -> Case {
    (name.to_string(), Box::new(compute))
}

const ACTIVATIONS: [Activation; 8] = {
    use Activation::*;
    [Relu, LeakyRelu(0.2), Elu, Gelu, Silu, Sigmoid, Tanh, Softplus]
};

fn dense_cases() -> Vec<Case> {
    let mut cases = vec![
        case("arithmetic", |s| s.x.add(&s.y)?.mul(&s.x)?.sub(&s.vector)?.div(&s.y.abs()?.shift(1.0)?)),
        case("a column spread over rows", |s| s.x.mul(&s.y.narrow(1, 0, 1)?)),
        case("extremes", |s| s.x.maximum(&s.y)?.add(&s.x.minimum(&s.vector)?)),
        case("masks", |s| s.x.masked_fill(&s.x.greater(&s.y)?, 2.0)?.add(&s.y.equal(&s.y)?)),
        case("powers", |s| s.x.abs()?.shift(0.5)?.powf(1.7)?.ln()?.scale(0.3)?.exp()?.sqrt()),
        case("linear", |s| s.x.linear(&s.weight, Some(&s.vector))),
        case("two terms", |s| Tensor::linear_sum(&[(&s.x, &s.weight), (&s.y, &s.weight)], Some(&s.vector))),
        case("one output", |s| s.x.linear(&s.weight.narrow(1, 0, 1)?, None)),
        case("sparse input", |s| {
            s.bag_of_words()?.dropout(0.3, &s.scope)?.linear(&s.weight, Some(&s.vector))
        }),
        case("stacked products", |s| s.by_head(&s.x)?.matmul(&s.by_head(&s.y)?.transpose(1, 2)?)),
        case("dot", |s| s.by_head(&s.x)?.dot(&s.attention()?)),
        case("sums", |s| s.x.sum(0)?.add(&s.y.mean(0)?)?.mul(&s.x.mean_all()?)),
        case("along the middle", |s| s.by_head(&s.x)?.sum(1)?.add(&s.by_head(&s.y)?.max(1)?)),
        case("along the last", |s| s.x.max(1)?.add(&s.y.sum(1)?)),
        case("softmax", |s| s.x.softmax()?.add(&s.y.log_softmax()?)),
        case("pieces", |s| {
            Tensor::concat(&[&s.x, &s.y.narrow(1, 1, 1)?], 1)?.narrow(0, 1, 3)?.transpose(0, 1)
        }),
        case("take", |s| s.x.take(&Sample::indices(2 * s.x.rows(), s.x.rows() - 1))),
        case("take some rows", |s| {
            let rows = |count| s.x.take_with_sparse_gradient(&Sample::indices(count, s.x.rows()));
            Tensor::concat(&[&rows(3)?, &rows(2)?], 0)
        }),
        case("batch norm", |s| {
            s.x.add(&s.vector)?.batch_norm(&s.scope)?.tanh()?.dropout(0.4, &s.scope)?.add(&s.y)
        }),
        case("layer norm", |s| {
            s.x.add(&s.vector)?.layer_norm(&s.scope)?.tanh()?.dropout(0.4, &s.scope)?.add(&s.y)
        }),
        case("cross-entropy", |s| {
            let weights =
                Tensor::new((0..s.x.width()).map(|class| 1.0 + class as f32).collect(), &[s.x.width()])?;
            s.x.cross_entropy(&Sample::indices(s.x.rows(), s.x.width()), Some(&weights))
        }),
        case("binary cross-entropy", |s| s.x.loss(Loss::BinaryCrossEntropy, &s.x.greater(&s.y)?.detach()?)),
        case("distances", |s| s.x.loss(Loss::Absolute, &s.y)?.add(&s.x.loss(Loss::Squared, &s.y)?)),
    ];
    for activation in ACTIVATIONS {
        cases.push(case(format!("{activation:?}"), move |s| s.x.activate(activation)));
        cases.push(case(format!("bias, {activation:?}, dropout"), move |s| {
            s.x.add(&s.vector)?.activate(activation)?.dropout(0.5, &s.scope)
        }));
    }
    cases
}

fn message_cases() -> Vec<Case> {
    use Reduce::*;
    let mut cases = vec![
        case("GCN", |s| s.graph.with_self_loops().propagate(Sum, |e| e.normalized_weight() * e.source(&s.x))),
        case("GINE", |s| s.graph.propagate(Sum, |e| (e.source(&s.x) + e.value(&s.e)).relu())),
        case("edges' categories", |s| {
            let kinds = Sample::indices(s.graph.edge_count(), 2).with_rows(Rows::Edges);
            let embedded = s.weight.narrow(0, 0, 2)?.take(&kinds)?;
            s.graph.propagate(Sum, |e| (e.source(&s.x) + e.value(&embedded)).relu())
        }),
        case("GAT", |s| {
            let (x, attention) = (s.by_head(&s.x)?, s.attention()?);
            let (sent, received) = (x.dot(&attention)?, s.by_head(&s.y)?.dot(&attention)?);
            s.graph.propagate(Sum, |e| {
                let share = e.softmax((e.source(&sent) + e.destination(&received)).leaky_relu(0.2));
                e.dropout(share, 0.3, &s.scope) * e.source(&x)
            })
        }),
        case("GATv2", |s| {
            let (x, y, attention) = (s.by_head(&s.x)?, s.by_head(&s.y)?, s.attention()?);
            s.graph.propagate(Sum, |e| {
                e.softmax((e.source(&x) + e.destination(&y)).leaky_relu(0.2).dot(&attention)) * e.source(&x)
            })
        }),
        case("gate", |s| {
            s.graph.propagate(Mean, |e| (e.source(&s.x) + e.destination(&s.y)).sigmoid() * e.source(&s.y))
        }),
        case("matrix on edges", |s| {
            s.graph.propagate(Sum, |e| {
                (e.source(&s.x) - e.destination(&s.x)).matmul(&s.weight).tanh() * e.weight()
            })
        }),
        case("learned weights", |s| {
            let weights = s.e.narrow(1, 0, 1)?;
            s.graph.propagate(Sum, |e| e.value(&weights) * e.source(&s.x))
        }),
        case("functions on edges", |s| {
            s.graph.map_edges(|e| {
                let size = (e.value(&s.e).abs() + 0.5).powf(1.5).ln().exp().sqrt();
                (-e.source(&s.x) / size).maximum(e.destination(&s.y)).minimum(&s.vector)
            })
        }),
        case("gathered", |s| s.graph.gather_sources(&s.x)?.mul(&s.graph.gather_destinations(&s.y)?)),
        case("broadcast", |s| s.graph.broadcast(&s.graph.readout(Mean, &s.x)?)?.mul(&s.y)),
    ];
    for reduce in [Sum, Mean, Min, Max, Product, Std, Softmax] {
        // A hub's product stays in range only near one, where `f32` would round others into ties.
        let (scale, shift) = if reduce == Product { (0.02, 1.0) } else { (1.0, 0.0) };
        cases.push(case(format!("{reduce:?} of a message"), move |s| {
            s.graph
                .propagate(reduce, |e| (e.source(&s.x) * e.destination(&s.y) + e.value(&s.e)) * scale + shift)
        }));
        cases.push(case(format!("{reduce:?} of neighbours"), move |s| {
            let x = s.x.scale(scale)?.shift(shift)?;
            s.graph.propagate(reduce, |e| e.source(&x))
        }));
    }
    cases
}

#[derive(Clone, Copy, Debug)]
struct Size {
    nodes: usize,
    edges: usize,
    heads: usize,
    channels: usize,
}

impl Size {
    fn inputs(self, dtype: DType) -> [Tensor; 5] {
        let (Self { nodes, edges, .. }, width) = (self, self.heads * self.channels);
        let weight = normal(4, &[width, width], DType::F32).scale(0.25).unwrap().to_dtype(dtype).unwrap();
        let [x, y] = [1, 2].map(|seed| normal(seed, &[nodes, width], dtype));
        [x, y, normal(3, &[edges, width], dtype), weight, normal(5, &[width], dtype)]
    }

    /// The output and a weighted sum of it.
    fn run(self, (name, compute): &Case, inputs: &[Tensor; 5]) -> (Tensor, Tensor) {
        let [x, y, e, weight, vector] = inputs.clone();
        let (graph, scope) =
            (tangled(6, self.nodes, self.edges), Parameters::with_dtype(7, x.dtype()).training(0));
        let sample =
            Sample { graph, scope, heads: self.heads, channels: self.channels, x, y, e, weight, vector };
        let output = compute(&sample).unwrap_or_else(|error| panic!("{name}: {error}"));
        let total = output.mul(&normal(8, output.shape(), output.dtype())).unwrap().sum_all().unwrap();
        (output, total)
    }

    /// The output, and then each input's gradient.
    fn results(self, case: &Case, dtype: DType) -> Vec<Vec<f64>> {
        let inputs = self.inputs(dtype).map(|input| input.tracked());
        let (output, total) = self.run(case, &inputs);
        let gradients = total.backward().unwrap();
        let gradient = |input: &Tensor| match gradients.of(input) {
            Some(gradient) => numbers(&gradient),
            None => vec![0.0; input.shape().iter().product()],
        };
        std::iter::once(numbers(&output)).chain(inputs.iter().map(gradient)).collect()
    }
}

fn check_finite_differences(cases: Vec<Case>) {
    const STEP: f64 = 1e-6;
    // The wider one takes the softmax that keeps nothing for each edge.
    for (heads, channels) in [(2, 3), (1, 17)] {
        let size = Size { nodes: 6, edges: 11, heads, channels };
        let inputs = size.inputs(DType::F64);
        for case in &cases {
            for (which, gradient) in size.results(case, DType::F64)[1..].iter().enumerate() {
                for seed in 0..3 {
                    let direction = normal(20 + seed, inputs[which].shape(), DType::F64);
                    let moved = |step: f64| {
                        let mut moved = inputs.clone();
                        moved[which] = inputs[which].add(&direction.scale(step).unwrap()).unwrap();
                        size.run(case, &moved).1.item().unwrap()
                    };
                    let slope: f64 = gradient.iter().zip(numbers(&direction)).map(|(a, b)| a * b).sum();
                    let what = format!("{}, input {which}, {size:?}", case.0);
                    assert_close(&what, &[slope], &[(moved(STEP) - moved(-STEP)) / (2.0 * STEP)], 1e-6);
                }
            }
        }
    }
}

fn check_against_f64(cases: Vec<Case>) {
    for (heads, channels) in [(1, 2), (8, 1), (3, 5), (8, 8), (4, 16), (2, 35), (4, 32), (1, 200)] {
        let size = Size { nodes: 53, edges: 610, heads, channels };
        for case in &cases {
            let [single, double] = [DType::F32, DType::F64].map(|dtype| size.results(case, dtype));
            for (which, (single, double)) in single.iter().zip(&double).enumerate() {
                assert_close(&format!("{}, result {which}, {size:?}", case.0), single, double, 2e-4);
            }
        }
    }
}

fn check_threads(cases: Vec<Case>) {
    let size = Size { nodes: 2100, edges: 4300, heads: 3, channels: 12 };
    for case in &cases {
        let [one, three] =
            [1, 3].map(|threads| with_threads(Some(threads), || size.results(case, DType::F32)).unwrap());
        assert!(one == three, "{}", case.0);
    }
}

#[test]
fn dense_gradients_match_finite_differences() {
    check_finite_differences(dense_cases());
}

#[test]
fn message_gradients_match_finite_differences() {
    check_finite_differences(message_cases());
}

#[test]
fn dense_kernels_match_f64_at_any_width() {
    check_against_f64(dense_cases());
}

#[test]
fn message_kernels_match_f64_at_any_width() {
    check_against_f64(message_cases());
}

#[test]
fn dense_kernels_give_the_same_bits_on_any_number_of_threads() {
    check_threads(dense_cases());
}

#[test]
fn message_kernels_give_the_same_bits_on_any_number_of_threads() {
    check_threads(message_cases());
}
