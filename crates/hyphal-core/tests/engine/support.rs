use hyphal_core::{DType, Graph, Random, Result, Tensor};

pub fn tensor(values: &[f32], shape: &[usize]) -> Tensor {
    Tensor::new(values.to_vec(), shape).unwrap()
}

pub fn column(values: &[f32]) -> Tensor {
    tensor(values, &[values.len(), 1])
}

pub fn index(values: &[u32]) -> Tensor {
    Tensor::new(values.to_vec(), &[values.len()]).unwrap()
}

pub fn numbers(x: &Tensor) -> Vec<f64> {
    x.to_vec().unwrap()
}

/// Normal numbers that `f32` holds exactly, so that both float types start from the same values.
pub fn normal(seed: u64, shape: &[usize], dtype: DType) -> Tensor {
    let mut random = Random::new(seed);
    let values = (0..shape.iter().product()).map(|_| random.normal() as f32).collect();
    Tensor::new(values, shape).unwrap().to_dtype(dtype).unwrap()
}

/// A weighted graph with a hub, loops, repeated edges and, last, an isolated node.
pub fn tangled(seed: u64, nodes: usize, edges: usize) -> Graph {
    let mut random = Random::new(seed);
    let sources: Vec<u32> = (0..edges).map(|_| random.below(nodes - 1) as u32).collect();
    let destinations: Vec<u32> =
        (0..edges).map(|edge| if edge % 4 == 0 { 1 } else { random.below(nodes - 1) as u32 }).collect();
    let weights = (0..edges).map(|_| 0.5 + random.uniform() as f32).collect();
    Graph::new(nodes, &sources, &destinations).unwrap().with_weights(weights).unwrap()
}

/// Within `tolerance` of each other, relative to the largest expected entry or to one.
#[track_caller]
pub fn assert_close(what: &str, actual: &[f64], expected: &[f64], tolerance: f64) {
    assert_eq!(actual.len(), expected.len(), "{what}");
    let size = expected.iter().fold(1.0, |size: f64, x| size.max(x.abs()));
    for (at, (a, b)) in actual.iter().zip(expected).enumerate() {
        assert!((a - b).abs() <= tolerance * size, "{what}: entry {at} is {a}, not {b}");
    }
}

#[track_caller]
pub fn assert_refused<T>(result: Result<T>, words: &str) {
    let message =
        result.err().unwrap_or_else(|| panic!("no error, where {words:?} was expected")).to_string();
    assert!(message.contains(words), "{message:?} lacks {words:?}");
}
