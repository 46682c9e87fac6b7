//! The orphans as one web page, which makes no requests. The template escapes every value.

mod chart;

use askama::Template;

use super::view::View;
use crate::model::kind::monthly_usd;
use crate::model::orphan::{Orphan, OrphansResource};
use crate::text::printable;
use chart::Chart;

const STYLE: &str = include_str!("orphans.css");
const SCRIPT: &str = include_str!("orphans.js");

#[derive(Template)]
#[template(path = "orphans.html")]
struct Page<'a> {
    view: &'a View<'a>,
    charts: Vec<Chart>,
}

pub fn of(view: &View) -> String {
    Page { view, charts: charts(view) }.render().expect("writing to memory")
}

fn charts(view: &View) -> Vec<Chart> {
    let orphans = &view.findings.orphans;
    let by_account = orphans.iter().map(|orphan| (orphan.account.to_string(), orphan.monthly_usd));
    let by_kind = orphans.iter().flat_map(costs_by_kind);
    let mut charts = vec![Chart::of("By account".into(), by_account), Chart::of("By kind".into(), by_kind)];
    for (position, key) in view.tag_keys.iter().enumerate() {
        let owner = |orphan: &Orphan| match view.tags_of(orphan).swap_remove(position) {
            values if values.is_empty() => "(no tag)".to_owned(),
            values => values,
        };
        charts.push(Chart::of(format!("By {key}"), orphans.iter().map(|orphan| (owner(orphan), orphan.monthly_usd))));
    }
    charts
}

/// A load balancer's own price is rounded, so those are priced together, as they are in the orphan's total.
fn costs_by_kind(orphan: &Orphan) -> impl Iterator<Item = (String, f64)> {
    orphan.resources.chunk_by(|a, b| a.noun() == b.noun()).map(|alike| {
        let (leaks, leftovers): (Vec<_>, Vec<_>) = alike.iter().partition(|resource| resource.detail.is_none());
        let leaks_usd = monthly_usd(leaks.into_iter().filter_map(OrphansResource::known_kind));
        let leftovers_usd: f64 = leftovers.iter().filter_map(|leftover| leftover.monthly_usd).sum();
        (format!("{}s", alike[0].noun()), leaks_usd + leftovers_usd)
    })
}

// The template calls the functions below.

/// Other people's text, with nothing in it that could reorder or hide what is around it.
fn text(text: impl AsRef<str>) -> String {
    printable(text.as_ref()).into_owned()
}

fn dollars(usd: &f64) -> String {
    format!("${usd:.2}")
}

fn name_or_id(resource: &OrphansResource) -> String {
    let goes_by_name = resource.known_kind().is_some_and(|kind| kind.spec().goes_by_name);
    text(resource.name.as_deref().filter(|_| goes_by_name).unwrap_or(&resource.id))
}
