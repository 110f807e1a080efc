//! Large figures, three rows high.

use ratatui::{
    style::Style,
    text::{Line, Span},
};

/// The figures 0 to 9, the point and the dash.
const ROWS: [[&str; 12]; 3] = [
    ["┏━┓", "╺┓ ", "╺━┓", "╺━┓", "╻ ╻", "┏━╸", "┏━╸", "╺━┓", "┏━┓", "┏━┓", "   ", "   "],
    ["┃ ┃", " ┃ ", "┏━┛", "╺━┫", "┗━┫", "┗━┓", "┣━┓", "  ┃", "┣━┫", "┗━┫", "   ", "╺━╸"],
    ["┗━┛", "╺┻╸", "┗━╸", "╺━┛", "  ╹", "╺━┛", "┗━┛", "  ╹", "┗━┛", "╺━┛", " ● ", "   "],
];

/// `number` in large figures, with `unit` on their baseline.
pub fn large(number: &str, unit: &str, style: Style) -> [Line<'static>; 3] {
    let glyph = |symbol: char| symbol.to_digit(10).map_or(if symbol == '.' { 10 } else { 11 }, |digit| digit as usize);
    let mut lines =
        ROWS.map(|row| Line::styled(String::from_iter(number.chars().map(|symbol| row[glyph(symbol)])), style));
    lines[2].push_span(Span::styled(format!(" {unit}"), style.bold()));
    lines
}
