//! Turns `--keep`, `--keep-state` and `--keep-tag` into what a sweep must keep.

use std::fs::File;
use std::path::Path;

use itertools::Itertools;

use super::Console;
use super::args::{KeepTagFlags, Selection};
use super::exit::Failure;
use crate::formats::tfstate::{self, TfState};
use crate::plan::{KeepList, KeepTags};
use crate::settings;
use crate::text::{counted, printable};

impl Selection {
    pub fn typed_keep_entries(&self) -> Vec<String> {
        self.keep.iter().flat_map(|entries| entries.0.clone()).collect()
    }
}

impl KeepTagFlags {
    /// The flags' tags, and those of `SWEEPER_KEEP_TAGS`.
    pub fn with_the_environments(&self) -> Result<KeepTags, Failure> {
        let mut all = settings::keep_tags(&settings::from_environment)?;
        self.keep_tag.iter().for_each(|tags| all.extend(tags));
        Ok(all)
    }
}

pub fn list(selection: &Selection, console: &dyn Console) -> Result<Vec<String>, Failure> {
    let mut keep = selection.typed_keep_entries();
    for path in &selection.keep_state {
        let name = if path == "-" { "standard input".into() } else { printable(&path.to_string_lossy()).into_owned() };
        let state = read(path).map_err(|why| Failure::new(format!("cannot read the state in {name}: {why}")))?;
        console.note(&match state.managed {
            0 => format!("The state in {name} is empty, so it keeps nothing."),
            managed => {
                let (managed, kept) = (counted(managed, "resource"), state.ids.len());
                format!("The state in {name} manages {managed}; {kept} that a sweep could remove will be kept.")
            }
        });
        if let Some(command) = state.release_command {
            let advice = "It still has the Terraformer's finalizer, which nothing may ever remove. Once no Terraformer pod runs:";
            console.note(&format!("{advice}\n  {command}"));
        }
        keep.extend(state.ids.iter().map(|id| KeepList::portable(id)));
    }
    Ok(keep.into_iter().unique().collect())
}

fn read(path: &Path) -> Result<TfState, String> {
    if path == "-" {
        return tfstate::read(std::io::stdin().lock());
    }
    let file = File::open(path).map_err(|error| error.to_string())?;
    if file.metadata().is_ok_and(|metadata| metadata.len() > tfstate::MAX_BYTES) {
        return Err(tfstate::too_large());
    }
    tfstate::read(file)
}
