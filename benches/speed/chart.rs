//! A dot plot of the rows that compare tools. Each figure is a multiple of ours, on a log scale.

use crate::drivers::Tool;
use crate::table::Figures;

/// Colours that colour-blind readers can tell apart, after Okabe and Ito.
const SERIES: [(Tool, &str); 4] = [
    (Tool::Tmux, "#009e73"),
    (Tool::TerminalUse, "#e69f00"),
    (Tool::TuiTest, "#cc79a7"),
    (Tool::Floor, "#777777"),
];
const OURS: &str = "#0072b2";
const TICKS: [f64; 6] = [0.3, 1.0, 3.0, 10.0, 30.0, 100.0];
const TOP: usize = 76;
const ROW_HEIGHT: usize = 24;

fn x(ratio: f64) -> f64 {
    550.0 + 150.0 * ratio.clamp(0.15, 150.0).log10()
}

pub fn svg(rows: &[(String, Figures)]) -> String {
    let rows: Vec<_> = rows.iter().filter(|(_, figures)| figures[&Tool::Ours] > 0.0).collect();
    let bottom = TOP + ROW_HEIGHT * rows.len();
    let mut parts = vec![
        format!(
            r##"<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 900 {}" font-family="sans-serif" font-size="13" fill="#222">"##,
            bottom + 30
        ),
        r#"<rect width="100%" height="100%" fill="white"/>"#.into(),
        r#"<text x="16" y="26" font-size="15" font-weight="bold">Time or memory, as a multiple of shell-use's. Further left is better.</text>"#.into(),
    ];
    for (index, (tool, color)) in [(Tool::Ours, OURS)].iter().chain(&SERIES).enumerate() {
        let (x, name) = (22 + 120 * index, tool.name());
        parts.push(format!(r#"<circle cx="{x}" cy="48" r="5" fill="{color}"/>"#));
        parts.push(format!(r#"<text x="{}" y="52">{name}</text>"#, x + 10));
    }
    for tick in TICKS {
        let (x, color) = (x(tick), if tick == 1.0 { OURS } else { "#ddd" });
        parts.push(format!(r#"<path d="M{x:.0} {}V{bottom}" stroke="{color}"/>"#, TOP - 8));
        let y = bottom + 16;
        parts.push(format!(r#"<text x="{x:.0}" y="{y}" text-anchor="middle">{tick}x</text>"#));
    }
    for (index, (measure, figures)) in rows.into_iter().enumerate() {
        let (y, label) = (TOP + ROW_HEIGHT * index + 6, measure.replace('`', ""));
        parts.push(format!(r#"<text x="410" y="{}" text-anchor="end">{label}</text>"#, y + 4));
        parts.push(format!(r##"<path d="M420 {y}H884" stroke="#eee"/>"##));
        for (tool, color) in SERIES.iter().chain(&[(Tool::Ours, OURS)]) {
            let Some(figure) = figures.get(tool) else { continue };
            let x = x(figure / figures[&Tool::Ours]);
            parts.push(format!(r#"<circle cx="{x:.1}" cy="{y}" r="5" fill="{color}"/>"#));
        }
    }
    parts.join("\n") + "\n</svg>\n"
}
