//! The page's bar charts of monthly cost.

use std::collections::BTreeMap;

use itertools::Itertools;

use crate::text::printable;

/// With more parts than this, the cheapest share the last bar.
const MOST_BARS: usize = 6;

pub struct Chart {
    pub title: String,
    pub bars: Vec<Bar>,
}

pub struct Bar {
    pub label: String,
    pub usd: f64,
    /// Its length, as a percentage of the longest bar's.
    pub percent: f64,
}

impl Chart {
    /// Adds up the costs that have the same label. What costs nothing gets no bar.
    pub fn of(title: String, costs: impl IntoIterator<Item = (String, f64)>) -> Self {
        let mut sums: BTreeMap<String, f64> = BTreeMap::new();
        for (label, usd) in costs.into_iter().filter(|(_, usd)| *usd > 0.0) {
            *sums.entry(label).or_default() += usd;
        }
        let mut sums = sums.into_iter().sorted_by(|(_, a), (_, b)| b.total_cmp(a)).collect_vec();
        if sums.len() > MOST_BARS {
            let rest = sums.split_off(MOST_BARS - 1);
            sums.push((format!("{} others", rest.len()), rest.iter().map(|(_, usd)| usd).sum()));
        }
        let longest = sums.iter().map(|(_, usd)| *usd).fold(0.0, f64::max);
        let bar =
            |(label, usd): (String, f64)| Bar { label: printable(&label).into(), usd, percent: 100.0 * usd / longest };
        Self { title: printable(&title).into(), bars: sums.into_iter().map(bar).collect() }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_bars_add_up_to_the_whole_however_many_parts_there_are() {
        let chart = Chart::of(String::new(), (0..=8).chain([8]).map(|usd| (usd.to_string(), f64::from(usd))));
        let bars = chart.bars.iter().map(|bar| (&*bar.label, bar.usd, bar.percent)).collect_vec();
        assert_eq!((bars.len(), bars[0], bars[5]), (6, ("8", 16.0, 100.0), ("3 others", 6.0, 37.5)));
        assert_eq!(bars.iter().map(|bar| bar.1).sum::<f64>(), 44.0);
    }
}
