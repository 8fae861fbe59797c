use hyphal_core::{Result, Tensor};

pub use crate::sample::{normal, tangled};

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
