//! Every operation, checked three ways: its gradients against finite differences, the tuned `f32` kernels
//! against plain `f64`, and one thread against several.

use hyphal_core::{DType, Device, with_threads};

use crate::cases::{Case, dense_cases, message_cases, optimizer_cases};
use crate::sample::Size;
use crate::support::{assert_close, normal, numbers};

pub fn results(size: Size, (name, operation): &Case, dtype: DType) -> Vec<Vec<f64>> {
    size.results(operation, dtype, Device::CPU).unwrap_or_else(|error| panic!("{name}: {error}"))
}

fn check_finite_differences(cases: Vec<Case>) {
    const STEP: f64 = 1e-6;
    // The wider one takes the softmax that keeps nothing for each edge.
    for (heads, channels) in [(2, 3), (1, 17)] {
        let size = Size { nodes: 6, edges: 11, heads, channels };
        let inputs = size.inputs(DType::F64).unwrap();
        for case in &cases {
            for (which, gradient) in results(size, case, DType::F64)[1..].iter().enumerate() {
                for seed in 0..3 {
                    let direction = normal(20 + seed, inputs[which].shape(), DType::F64);
                    let moved = |step: f64| {
                        let mut moved = inputs.clone();
                        moved[which] = inputs[which].add(&direction.scale(step).unwrap()).unwrap();
                        size.run(&case.1, &moved).unwrap().1.item().unwrap()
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
            let [single, double] = [DType::F32, DType::F64].map(|dtype| results(size, case, dtype));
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
            [1, 3].map(|threads| with_threads(Some(threads), || results(size, case, DType::F32)).unwrap());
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
    check_against_f64(optimizer_cases());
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
