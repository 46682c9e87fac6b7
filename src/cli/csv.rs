//! Writes CSV in which no cell can be taken for a formula.

use itertools::Itertools;

use crate::text::printable;

/// What starts a formula, with the full-width forms that some spreadsheets take too.
const FORMULA_STARTS: [char; 8] = ['=', '+', '-', '@', '＝', '＋', '－', '＠'];

pub fn write(rows: impl IntoIterator<Item = Vec<String>>) -> String {
    let mut writer = csv::Writer::from_writer(Vec::new());
    for row in rows {
        writer.write_record(row.iter().map(|cell| inert(cell))).expect("writing to memory");
    }
    String::from_utf8(writer.into_inner().expect("writing to memory")).expect("every cell is text")
}

/// Puts an apostrophe wherever a spreadsheet could start a cell with a formula.
///
/// That is also after each semicolon, since many countries' spreadsheets split at those, whatever the quotes.
fn inert(cell: &str) -> String {
    let starts_a_formula =
        |part: &str| part.trim_start_matches(|c: char| c.is_whitespace() || c == '"').starts_with(FORMULA_STARTS);
    let guarded = |part| if starts_a_formula(part) { format!("'{part}") } else { part.to_owned() };
    printable(cell).split(';').map(guarded).join(";")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_cell_starts_a_formula() {
        for (cell, expected) in [
            ("=1+1", "'=1+1"),
            (" @SUM(A1)", "' @SUM(A1)"),
            ("-web", "'-web"),
            ("＝1", "'＝1"),
            ("\t=1", r"\t=1"),
            ("a\n=1", r"a\n=1"),
            ("a;\"+1; b", "a;'\"+1; b"),
            ("team=checkout", "team=checkout"),
        ] {
            assert_eq!(inert(cell), expected);
        }
    }
}
