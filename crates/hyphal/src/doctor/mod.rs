//! What hardware there is, and whether it computes what it should.

mod cases;
mod sample;

use hyphal_core::{DType, Device, Result};
use serde::Serialize;

use cases::{Case, dense_cases, message_cases, optimizer_cases};
use sample::Size;

/// With a hub, and heads that fill neither a vector nor a warp.
const SIZE: Size = Size { nodes: 53, edges: 610, heads: 3, channels: 5 };
/// Relative to the largest entry of a result, or to one.
const TOLERANCE: f64 = 2e-4;

/// How a device did on every operation of the engine, forward and backward, against plain 64-bit arithmetic
/// on the CPU.
///
/// ```
/// let diagnosis = hyphal::Diagnosis::of(hyphal::Device::CPU);
/// assert!(diagnosis.operations > 50 && diagnosis.failures.is_empty());
/// ```
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Diagnosis {
    /// As `--device` takes it.
    pub device: String,
    /// The hardware and its libraries.
    pub description: String,
    /// How many operations were tried.
    pub operations: usize,
    /// A line for each one that went wrong.
    pub failures: Vec<String>,
}

impl Diagnosis {
    /// Tries every operation. A card first compiles some hundreds of kernels, unless they are in its cache.
    pub fn of(device: Device) -> Self {
        let cases: Vec<_> =
            [dense_cases(), message_cases(), optimizer_cases()].into_iter().flatten().collect();
        let failure = |case: &Case| {
            let fault = fault(case, device).unwrap_or_else(|error| Some(error.to_string()))?;
            Some(format!("{}: {fault}", case.0))
        };
        let (failures, operations) = (cases.iter().filter_map(failure).collect(), cases.len());
        Self { device: device.to_string(), description: device.description(), operations, failures }
    }
}

fn fault((_, operation): &Case, device: Device) -> Result<Option<String>> {
    let run = || SIZE.results(operation, DType::F32, device);
    let (found, expected) = (run()?, SIZE.results(operation, DType::F64, Device::CPU)?);
    for (which, (found, expected)) in found.iter().zip(&expected).enumerate() {
        let bound = TOLERANCE * expected.iter().fold(1.0, |largest: f64, value| largest.max(value.abs()));
        if let Some((found, expected)) =
            found.iter().zip(expected).find(|&(a, b)| a.is_nan() || (a - b).abs() > bound)
        {
            return Ok(Some(format!(
                "{} has {found} for {expected}",
                ["the output", "a gradient"][which.min(1)]
            )));
        }
    }
    Ok((run()? != found).then(|| "a second run gives other bits".into()))
}
