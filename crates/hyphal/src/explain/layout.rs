//! Places for a small graph's nodes, whose distances follow those along its edges (Kamada and Kawai 1989).

use std::collections::VecDeque;
use std::f64::consts::TAU;

use hyphal_core::Random;

const SWEEPS: usize = 150;
/// The descent can end with a ring folded over, so the best of several is kept.
const STARTS: u64 = 6;

pub(super) type Point = [f64; 2];

/// An edge is about 1 long, and the longer side of the drawing is level.
pub(super) fn place(nodes: usize, edges: &[(usize, usize)]) -> Vec<Point> {
    let wanted = distances(nodes, edges);
    let stress = |points: &[Point]| {
        let misfit = |a: usize, b: usize| (apart(points[a], points[b]) / wanted[a][b] - 1.0).powi(2);
        (0..nodes).flat_map(|a| (0..a).map(move |b| misfit(a, b))).sum::<f64>()
    };
    let tries = (0..STARTS).map(|seed| descend(&wanted, &mut Random::new(seed)));
    let best = tries.map(|points| (stress(&points), points)).min_by(|a, b| a.0.total_cmp(&b.0));
    level(best.map(|(_, points)| points).unwrap_or_default())
}

fn apart(a: Point, b: Point) -> f64 {
    (a[0] - b[0]).hypot(a[1] - b[1]).max(1e-9)
}

/// As along a chain that bends by 120 degrees at each node, as chemists draw one.
fn distances(nodes: usize, edges: &[(usize, usize)]) -> Vec<Vec<f64>> {
    let mut neighbours = vec![Vec::new(); nodes];
    for &(a, b) in edges {
        neighbours[a].push(b);
        neighbours[b].push(a);
    }
    let from = |start: usize| {
        let (mut hops, mut queue) = (vec![None; nodes], VecDeque::from([(start, 0_u32)]));
        while let Some((node, count)) = queue.pop_front() {
            if hops[node].is_none() {
                hops[node] = Some(count);
                queue.extend(neighbours[node].iter().map(|&next| (next, count + 1)));
            }
        }
        hops
    };
    let hops: Vec<_> = (0..nodes).map(from).collect();
    let unjoined = 2 + hops.iter().flatten().flatten().max().unwrap_or(&0) / 2;
    let length = |hops: u32| (0.75 * f64::from(hops).powi(2) + 0.25 * f64::from(hops % 2)).sqrt();
    hops.iter().map(|row| row.iter().map(|hops| length(hops.unwrap_or(unjoined))).collect()).collect()
}

/// Moves each pair towards its distance, by ever smaller steps (Zheng, Pawar and Goodman 2018).
fn descend(wanted: &[Vec<f64>], random: &mut Random) -> Vec<Point> {
    let mut points: Vec<Point> = wanted.iter().map(|_| (TAU * random.uniform()).sin_cos().into()).collect();
    let mut pairs: Vec<_> = (0..wanted.len()).flat_map(|a| (0..a).map(move |b| (a, b))).collect();
    let longest = wanted.iter().flatten().fold(1.0_f64, |longest, &length| longest.max(length));
    for sweep in 0..SWEEPS {
        let step = longest.powi(4) * (0.01 / longest.powi(4)).powf(sweep as f64 / SWEEPS as f64);
        random.shuffle(&mut pairs);
        for &(a, b) in &pairs {
            let (length, now) = (wanted[a][b], apart(points[a], points[b]));
            let share = (step / length.powi(4)).min(1.0) * (now - length) / (2.0 * now);
            let shift = [0, 1].map(|axis| share * (points[a][axis] - points[b][axis]));
            points[a] = [points[a][0] - shift[0], points[a][1] - shift[1]];
            points[b] = [points[b][0] + shift[0], points[b][1] + shift[1]];
        }
    }
    points
}

fn level(points: Vec<Point>) -> Vec<Point> {
    let mean = [0, 1].map(|axis| points.iter().map(|point| point[axis]).sum::<f64>() / points.len() as f64);
    let centred = || points.iter().map(|point| [point[0] - mean[0], point[1] - mean[1]]);
    let (across, along) =
        centred().fold((0.0, 0.0), |(across, along), [x, y]| (across + 2.0 * x * y, along + x * x - y * y));
    let (sine, cosine) = (0.5 * f64::atan2(across, along)).sin_cos();
    centred().map(|[x, y]| [x * cosine + y * sine, y * cosine - x * sine]).collect()
}
