use std::collections::BTreeMap;
use std::path::Path;

use hyphal_core::{DType, Layer, Parameters, Tensor};
use serde::Deserialize;
use serde::de::DeserializeOwned;

use super::{Array, Outcome, Pass, Sample};

/// Reads what `tools/make_fixtures.py` wrote under `name`.
pub fn read_fixture<T: DeserializeOwned>(name: &str) -> Outcome<T> {
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join(format!("tests/nn/fixtures/{name}.json"));
    let text = std::fs::read_to_string(&path)
        .map_err(|error| format!("{}: {error}; add the case to tools/make_fixtures.py", path.display()))?;
    Ok(serde_json::from_str(&text)?)
}

/// A training pass in PyTorch Geometric.
#[derive(Deserialize)]
pub struct Fixture {
    sample: Sample,
    parameters: BTreeMap<String, Array>,
    output: Array,
    loss: f64,
    gradients: BTreeMap<String, Array>,
}

impl Fixture {
    /// Fails unless `layer` has the same parameters and, given their values, makes the same pass in either
    /// precision.
    pub fn check(self, layer: &dyn Layer, loss: impl Fn(&Tensor) -> Outcome<Tensor>) -> Outcome {
        let Self { sample, parameters: values, output, loss: expected_loss, gradients } = self;
        let expected = Pass { output, loss: expected_loss, gradients };

        let fresh = Parameters::new(0);
        layer.forward(&fresh.evaluation(), &sample.input(DType::F32)?)?;
        if !fresh.names().iter().eq(values.keys()) {
            return Err(format!("the parameters are {:?}, not {:?}", fresh.names(), values.keys()).into());
        }
        for (dtype, tolerance) in [(DType::F64, 1e-8), (DType::F32, 2e-4)] {
            let parameters = Parameters::with_dtype(0, dtype);
            for (name, value) in &values {
                parameters.set(name, value.tensor(dtype)?)?;
            }
            Pass::run(layer, &parameters, &sample, sample.tensors(dtype)?, &loss)?
                .matches(&expected, tolerance)
                .map_err(|error| format!("in {dtype:?}, {error}"))?;
        }
        Ok(())
    }
}
