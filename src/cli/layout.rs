//! Fits text to 80 columns. No word is ever broken, so that every id can be copied and searched for.

use comfy_table::{Table, presets};
use itertools::Itertools;
use textwrap::core::display_width;
use textwrap::{Options, WordSplitter};

use crate::text::printable;

const WIDTH: usize = 80;
const NO_BREAK_SPACE: &str = "\u{a0}";

pub fn fits(line: &str) -> bool {
    display_width(line) <= WIDTH
}

/// Wraps text that is already printable. `first` starts its first line, and `rest` each of the others.
pub fn wrap(text: &str, first: &str, rest: &str) -> String {
    let options = Options::new(WIDTH).break_words(false).word_splitter(WordSplitter::NoHyphenation);
    let wrapped = textwrap::fill(&with_counts_bound(text), options.initial_indent(first).subsequent_indent(rest));
    wrapped.replace(NO_BREAK_SPACE, " ")
}

/// Binds each count to the word after it, so that no line ends in a bare number.
fn with_counts_bound(text: &str) -> String {
    let mut bound = String::new();
    for word in text.split_inclusive(' ') {
        match word.strip_suffix(' ').filter(|word| word.parse::<u32>().is_ok()) {
            Some(count) => bound.extend([count, NO_BREAK_SPACE]),
            None => bound.push_str(word),
        }
    }
    bound
}

pub fn paragraph(text: &str) -> String {
    wrap(&printable(text), "", "")
}

/// A remark on the line above it, starting `indent` columns in.
pub fn beneath(text: &str, indent: usize) -> String {
    let margin = " ".repeat(indent);
    wrap(&printable(text), &format!("{margin}└ "), &format!("{margin}  "))
}

/// One aligned line for each row.
pub fn columns(rows: impl IntoIterator<Item = Vec<String>>) -> Vec<String> {
    let mut table = Table::new();
    table.load_style(presets::NOTHING);
    table.add_rows(rows.into_iter().map(|row| row.iter().map(|cell| printable(cell).into_owned()).collect_vec()));
    table.column_iter_mut().for_each(|column| _ = column.set_padding((0, 2)));
    table.lines().map(|line| line.trim_end().to_owned()).collect()
}

/// The text of each row. Where they would be too wide, each row's first cell gets a line of its own.
pub fn table(rows: &[Vec<String>]) -> Vec<String> {
    let lines = columns(rows.to_vec());
    if lines.iter().all(|line| fits(line)) {
        return lines;
    }
    let remainders = columns(rows.iter().map(|row| row[1..].to_vec()));
    rows.iter().zip(remainders).map(|(row, remainder)| format!("{}\n  {remainder}", printable(&row[0]))).collect()
}

/// A heading, and beneath it each field that has a value.
pub fn record(heading: &str, fields: &[(&str, String)]) -> String {
    let mut lines = vec![heading.to_owned()];
    for (label, value) in fields.iter().filter(|(_, value)| !value.is_empty()) {
        lines.push(wrap(&printable(value), &format!("  {label:8}"), &" ".repeat(10)));
    }
    lines.join("\n")
}
