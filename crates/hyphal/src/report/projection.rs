//! Vectors laid out on a plane by t-SNE (van der Maaten and Hinton, 2008), with equal affinities between nearest
//! neighbours. It takes time in the square of their number.

use hyphal_core::{DType, Random, Result, Rows, Tensor};

const NEIGHBOURS: usize = 12;
/// The steps, the strength of attraction and the momentum: first to form clusters, and then to spread them.
const PHASES: [(usize, f64, f64); 2] = [(80, 12.0, 0.5), (170, 1.0, 0.8)];

pub(super) fn project(vectors: &Tensor) -> Result<Vec<(f64, f64)>> {
    let (count, mut random) = (vectors.rows(), Random::new(0));
    let mut points =
        Tensor::new((0..2 * count).map(|_| 0.01 * random.normal() as f32).collect(), &[count, 2])?;
    if count > 2 {
        let (affinities, one) =
            (affinities(&vectors.with_rows(Rows::Other))?, Tensor::full(1.0, &[], DType::F32)?);
        let mut velocity = points.scale(0.0)?;
        for (steps, attraction, momentum) in PHASES {
            let (pull, rate) = (affinities.scale(attraction)?, count as f64 / attraction);
            for _ in 0..steps {
                let nearness = one.div(&squared_distances(&points)?.abs()?.shift(1.0)?)?;
                let total = nearness.sum_all()?.shift(-(count as f64))?;
                let forces = pull.sub(&nearness.div(&total)?)?.mul(&nearness)?;
                let slope =
                    points.mul(&forces.sum(1)?.reshape(&[count, 1])?)?.sub(&forces.matmul(&points)?)?;
                velocity = velocity.scale(momentum)?.sub(&slope.scale(rate)?)?;
                points = points.add(&velocity)?;
            }
        }
    }
    Ok(points.to_vec::<f64>()?.chunks(2).map(|point| (point[0], point[1])).collect())
}

/// `|a|² + |b|² − 2 a·b` for all pairs of rows, as one product.
fn squared_distances(rows: &Tensor) -> Result<Tensor> {
    let squares = rows.mul(rows)?.sum(1)?.reshape(&[rows.rows(), 1])?;
    let ones = Tensor::full(1.0, squares.shape(), DType::F32)?;
    let right = Tensor::concat(&[&rows.scale(-2.0)?, &ones, &squares], 1)?;
    Tensor::concat(&[rows, &squares, &ones], 1)?.matmul(&right.transpose(0, 1)?)
}

/// Symmetric, and summing to 1.
fn affinities(vectors: &Tensor) -> Result<Tensor> {
    let count = vectors.rows();
    let neighbours = NEIGHBOURS.min(count / 3);
    let distances = squared_distances(&vectors.sub(&vectors.mean(0)?)?)?.to_vec::<f32>()?;
    let (mut affinities, share) = (vec![0.0; count * count], 0.5 / (count * neighbours) as f32);
    for (point, distances) in distances.chunks(count).enumerate() {
        let mut others: Vec<usize> = (point + 1..count).chain(0..point).collect();
        others.select_nth_unstable_by(neighbours - 1, |&a, &b| distances[a].total_cmp(&distances[b]));
        for &other in &others[..neighbours] {
            affinities[point * count + other] += share;
            affinities[other * count + point] += share;
        }
    }
    Tensor::new(affinities, &[count, count])
}

#[test]
fn near_vectors_stay_near() -> Result<()> {
    let mut random = Random::new(1);
    let values = (0..150 * 8).map(|at| random.normal() as f32 + 8.0 * f32::from(at % 8 == at / 8 % 3));
    let points = project(&Tensor::new(values.collect(), &[150, 8])?)?;
    for (at, a) in points.iter().enumerate() {
        let distance = |&other: &usize| (a.0 - points[other].0).hypot(a.1 - points[other].1);
        let nearest =
            (0..150).filter(|&other| other != at).min_by(|x, y| distance(x).total_cmp(&distance(y)));
        assert_eq!(nearest.map(|nearest| nearest % 3), Some(at % 3));
    }
    Ok(())
}
