//! Turns a capture of a terminal into an SVG picture.
//!
//! ```sh
//! tmux capture-pane -e -p | cargo run -q --example screenshot > dashboard.svg      # add `-- --light` for white
//! ```
//!
//! Borders, blocks and braille are drawn as shapes, so that they join up whatever fonts the viewer has.

use std::{collections::BTreeMap, fmt::Write, io, num::NonZero};

use ratatui::text::Line;
use vt100::{Cell, Color, Screen};

/// A cell in pixels, and the font size at which monospace letters are as wide as that.
const WIDTH: f32 = 10.0;
const HEIGHT: f32 = 20.0;
const FONT_SIZE: f32 = 16.6;
const MARGIN: f32 = 16.0;
const MOST_COLUMNS: NonZero<u16> = NonZero::new(1000).unwrap();
const FONTS: &str = "'JetBrains Mono','DejaVu Sans Mono',Menlo,'Liberation Mono',monospace";

type Rgb = [u8; 3];

struct Picture {
    ink: Rgb,
    paper: Rgb,
    /// Path data, by the attributes that it is drawn with.
    shapes: BTreeMap<String, String>,
    text: String,
}

fn main() -> io::Result<()> {
    let capture = io::read_to_string(io::stdin())?;
    let rows = NonZero::new(capture.lines().count() as u16).ok_or(io::Error::other("pipe in a capture"))?;
    let mut terminal = vt100::Parser::new(rows, MOST_COLUMNS, 0);
    terminal.process(capture.trim_end_matches('\n').replace('\n', "\r\n").as_bytes());
    let light = std::env::args().any(|argument| argument == "--light");
    let (ink, paper) = if light { ([0x1f, 0x23, 0x28], [0xff; 3]) } else { ([0xe0, 0xe4, 0xea], [0x0d, 0x11, 0x17]) };
    println!("{}", Picture { ink, paper, shapes: BTreeMap::new(), text: String::new() }.draw(terminal.screen()));
    Ok(())
}

impl Picture {
    fn draw(mut self, screen: &Screen) -> String {
        let columns = screen.contents().lines().map(|line| Line::from(line).width()).max().unwrap_or(0) as u16;
        let rows = screen.size().0.get();
        for (row, column) in (0..rows).flat_map(|row| (0..columns).map(move |column| (row, column))) {
            if let Some(cell) = screen.cell(row, column) {
                self.draw_cell(cell, MARGIN + f32::from(column) * WIDTH, MARGIN + f32::from(row) * HEIGHT);
            }
        }
        let (width, height) = (f32::from(columns) * WIDTH + 2.0 * MARGIN, f32::from(rows) * HEIGHT + 2.0 * MARGIN);
        let paths: String = self.shapes.iter().map(|(style, data)| format!("<path {style} d=\"{data}\"/>\n")).collect();
        format!(
            "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"{width}\" height=\"{height}\" viewBox=\"0 0 {width} {height}\">\n\
             <rect width=\"100%\" height=\"100%\" rx=\"10\" fill=\"{}\"/>\n{paths}\
             <g font-family=\"{FONTS}\" font-size=\"{FONT_SIZE}\" text-anchor=\"middle\">\n{}</g>\n</svg>",
            hex(self.paper),
            self.text
        )
    }

    fn draw_cell(&mut self, cell: &Cell, x: f32, y: f32) {
        let (mut ink, mut paper) = (rgb(cell.fgcolor(), self.ink), rgb(cell.bgcolor(), self.paper));
        if cell.inverse() {
            (ink, paper) = (paper, ink);
        }
        if cell.dim() {
            ink = [0, 1, 2].map(|channel| (0.55 * f32::from(ink[channel]) + 0.45 * f32::from(paper[channel])) as u8);
        }
        let (ink, symbol) = (hex(ink), cell.contents().chars().next().unwrap_or(' '));
        if paper != self.paper {
            self.fill(&hex(paper), x, y, HEIGHT);
        }
        if let Some((strokes, width)) = light(symbol).zip(Some(1.4)).or(heavy(symbol).zip(Some(4.0))) {
            let style = format!("fill=\"none\" stroke=\"{ink}\" stroke-width=\"{width}\"");
            return self.add(style, &format!("M{x} {y}{strokes}"));
        }
        match symbol {
            ' ' => {}
            '▁'..='█' => {
                let height = HEIGHT / 8.0 * (symbol as u32 - '▀' as u32) as f32;
                self.fill(&ink, x, y + HEIGHT - height, height);
            }
            '\u{2800}'..='\u{28ff}' => {
                self.add(
                    format!("stroke=\"{ink}\" stroke-width=\"3.4\" stroke-linecap=\"round\""),
                    &braille(symbol, x, y),
                );
            }
            _ => {
                let middle = x + if cell.is_wide() { WIDTH } else { WIDTH / 2.0 };
                let weight = if cell.bold() { " font-weight=\"bold\"" } else { "" };
                let text = cell.contents().replace('&', "&amp;").replace('<', "&lt;");
                let _ =
                    writeln!(self.text, "<text x=\"{middle}\" y=\"{}\" fill=\"{ink}\"{weight}>{text}</text>", y + 16.0);
            }
        }
    }

    fn fill(&mut self, colour: &str, x: f32, y: f32, height: f32) {
        self.add(format!("fill=\"{colour}\""), &format!("M{x} {y}h{WIDTH}v{height}h-{WIDTH}z"));
    }

    fn add(&mut self, style: String, data: &str) {
        self.shapes.entry(style).or_default().push_str(data);
    }
}

/// The strokes of a box-drawing character, in a cell of 10 by 20.
fn light(symbol: char) -> Option<&'static str> {
    Some(match symbol {
        '─' => "m0 10h10",
        '│' => "m5 0v20",
        '╭' => "m10 10q-5 0-5 5v5",
        '╮' => "m0 10q5 0 5 5v5",
        '╰' => "m10 10q-5 0-5-5v-5",
        '╯' => "m0 10q5 0 5-5v-5",
        '└' => "m10 10h-5v-10",
        '├' => "m5 0v20m0-10h5",
        '┤' => "m5 0v20m0-10h-5",
        '┼' => "m5 0v20m-5-10h10",
        '┊' => "m5 1v3m0 2v3m0 2v3m0 2v3",
        _ => return None,
    })
}

fn heavy(symbol: char) -> Option<&'static str> {
    Some(match symbol {
        '━' => "m0 10h10",
        '┃' => "m5 0v20",
        '┏' => "m10 10h-5v10",
        '┓' => "m0 10h5v10",
        '┗' => "m10 10h-5v-10",
        '┛' => "m0 10h5v-10",
        '┣' => "m5 0v20m0-10h5",
        '┫' => "m5 0v20m0-10h-5",
        '┻' => "m0 10h10m-5 0v-10",
        '╺' => "m3 10h7",
        '╸' => "m0 10h7",
        '╻' => "m5 8v12",
        '╹' => "m5 0v12",
        _ => return None,
    })
}

fn braille(symbol: char, x: f32, y: f32) -> String {
    /// The column and row of each bit's dot.
    const DOTS: [(u8, u8); 8] = [(0, 0), (0, 1), (0, 2), (1, 0), (1, 1), (1, 2), (0, 3), (1, 3)];
    let lit = DOTS.iter().enumerate().filter(|(bit, _)| symbol as u32 >> bit & 1 == 1);
    lit.map(|(_, &(column, row))| format!("M{} {}h0", x + f32::from(2 + 5 * column), y + f32::from(2 + 5 * row)))
        .collect()
}

/// By xterm's palette.
fn rgb(colour: Color, default: Rgb) -> Rgb {
    match colour {
        Color::Default => default,
        Color::Rgb(red, green, blue) => [red, green, blue],
        Color::Idx(index @ ..16) => [1, 2, 4].map(|bit| if index & bit == 0 { 0 } else { 0xcd } + index / 8 * 0x32),
        Color::Idx(index @ 16..232) => {
            [36, 6, 1].map(|place| [0, 95, 135, 175, 215, 255][usize::from((index - 16) / place % 6)])
        }
        Color::Idx(index) => [8 + 10 * (index - 232); 3],
    }
}

fn hex([red, green, blue]: Rgb) -> String {
    format!("#{red:02x}{green:02x}{blue:02x}")
}
