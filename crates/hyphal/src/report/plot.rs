//! Lines and dots as inline SVG. Legends are left to the page, where long names can wrap.

use std::ops::Range;

use hyphal_core::Result;
use plotters::prelude::*;
use serde::Serialize;

use super::failure;

const WIDE: (u32, u32) = (520, 250);
const TALL: (u32, u32) = (520, 330);
const FONT: (&str, u32) = ("sans-serif", 15);

/// Okabe and Ito's colours, which colour-blind readers can tell apart, and two more. The grey is for "other".
const PALETTE: [u32; 10] =
    [0x0072b2, 0xe69f00, 0x009e73, 0xd55e00, 0x56b4e9, 0xcc79a7, 0xc9bd1c, 0x332288, 0x8c510a, 0xa0a4a8];
pub(super) const GREY: usize = PALETTE.len() - 1;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Mark {
    Line,
    Dots,
    /// A few large dots.
    Spot,
}

pub(super) struct Series {
    name: String,
    colour: u32,
    mark: Mark,
    points: Vec<(f64, f64)>,
}

impl Series {
    pub(super) fn new(
        name: impl Into<String>,
        colour: usize,
        mark: Mark,
        mut points: Vec<(f64, f64)>,
    ) -> Self {
        points.retain(|(x, y)| x.is_finite() && y.is_finite());
        Self { name: name.into(), colour: PALETTE[colour.min(GREY)], mark, points }
    }
}

#[derive(Serialize)]
pub(super) struct Figure {
    title: String,
    pub(super) caption: String,
    /// The plotting crate has escaped any text in it.
    svg: String,
    /// Names, and their colours.
    legend: Vec<(String, String)>,
}

/// Without the names of the two `axes`, none are drawn.
pub(super) fn draw(title: &str, axes: Option<[&str; 2]>, series: Vec<Series>) -> Result<Figure> {
    let mut svg = String::new();
    {
        let area =
            SVGBackend::with_string(&mut svg, if axes.is_some() { WIDE } else { TALL }).into_drawing_area();
        let points = || series.iter().flat_map(|series| &series.points);
        let mut chart = ChartBuilder::on(&area)
            .margin(8)
            .x_label_area_size(axes.map_or(0, |_| 38))
            .y_label_area_size(axes.map_or(0, |_| 62))
            .build_cartesian_2d(extent(points().map(|point| point.0)), extent(points().map(|point| point.1)))
            .map_err(failure)?;
        if let Some([across, up]) = axes {
            let mut mesh = chart.configure_mesh();
            mesh.x_desc(across).y_desc(up).x_labels(7).y_labels(6).max_light_lines(0);
            mesh.x_label_formatter(&tick)
                .y_label_formatter(&tick)
                .label_style(FONT.into_font().color(&rgb(0x555b62)));
            mesh.bold_line_style(rgb(0xe8eaed)).axis_style(rgb(0xa0a4a8)).draw().map_err(failure)?;
        }
        for Series { colour, mark, points, .. } in &series {
            let (colour, points) = (rgb(*colour), points.iter().copied());
            let dots = |size, style| points.clone().map(move |point| Circle::new(point, size, style));
            match mark {
                Mark::Line if points.len() > 1 => {
                    chart.draw_series(LineSeries::new(points, colour.stroke_width(2)))
                }
                Mark::Dots => chart.draw_series(dots(3, colour.mix(0.7).filled())),
                _ => chart.draw_series(dots(5, colour.filled())),
            }
            .map_err(failure)?;
        }
        area.present().map_err(failure)?;
    }
    let named = series.into_iter().filter(|series| !series.name.is_empty() && !series.points.is_empty());
    let mut legend: Vec<_> = named.map(|series| (series.name, format!("#{:06x}", series.colour))).collect();
    legend.dedup();
    Ok(Figure { title: title.into(), caption: String::new(), svg, legend })
}

fn rgb(colour: u32) -> RGBColor {
    let [_, red, green, blue] = colour.to_be_bytes();
    RGBColor(red, green, blue)
}

/// A range that holds the values with a margin, and is never empty.
fn extent(values: impl Iterator<Item = f64>) -> Range<f64> {
    let (low, high) = values.map(|value| (value, value)).reduce(|a, b| (a.0.min(b.0), a.1.max(b.1))).unzip();
    let (low, high) = (low.unwrap_or(0.0), high.unwrap_or(0.0));
    let size = low.abs().max(high.abs());
    let margin = if high - low > size * 1e-6 { (high - low) * 0.03 } else { (size * 0.1).max(1e-3) };
    low - margin..high + margin
}

/// Short, and without the noise of adding steps up.
pub(super) fn tick(value: &f64) -> String {
    let rounded = format!("{value:.4e}").parse().unwrap_or(*value);
    match f64::abs(rounded) {
        ..1e-15 => "0".into(),
        1e-3..1e6 => rounded.to_string(),
        _ => format!("{rounded:e}"),
    }
}
