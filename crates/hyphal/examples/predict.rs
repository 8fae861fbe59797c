//! Loads a file from `hyphal train --out`, and predicts: `cargo run --example predict MODEL DATA [NODES]`.

use hyphal::Predictor;
use hyphal::data::ReadOptions;

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let paths: Vec<String> = std::env::args().skip(1).collect();
    let [model, data, nodes @ ..] = &paths[..] else { return Err("give MODEL DATA [NODES]".into()) };
    let model = Predictor::load(model)?;
    let data = model.open(data, &nodes.iter().fold(ReadOptions::new(), ReadOptions::nodes))?;
    for row in model.predict(&data)?.rows() {
        println!("{:?} {:?} {:?}", row.ids(), row.class(), row.values());
    }
    Ok(())
}
