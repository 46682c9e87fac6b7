//! Which of the orphans are shown.

use jiff::Timestamp;

use super::args::Orphans;
use crate::cli::exit::Failure;
use crate::model::orphan::Orphan;
use crate::plan::NamePatterns;
use crate::text::counted;

pub struct Filter {
    /// `None` lets every name through.
    wanted: Option<NamePatterns>,
    unwanted: NamePatterns,
    made_before: Option<Timestamp>,
}

impl Filter {
    pub fn new(args: &Orphans, now: Timestamp) -> Result<Self, Failure> {
        let compile = |texts: &[String]| NamePatterns::new(texts.iter().map(String::as_str)).map_err(Failure::misuse);
        Ok(Self {
            wanted: (!args.patterns.is_empty()).then(|| compile(&args.patterns)).transpose()?,
            unwanted: compile(&args.exclude)?,
            made_before: args.older_than.as_ref().map(|age| age.time(now, "--older-than")).transpose()?,
        })
    }

    /// Drops the orphans that are not wanted, and says so, in order that the rest do not pass for all.
    pub fn apply(&self, orphans: &mut Vec<Orphan>) -> Option<String> {
        let before = orphans.len();
        orphans.retain(|orphan| self.has_a_wanted_name(orphan));
        let mut ageless = 0;
        if let Some(made_before) = self.made_before {
            ageless = orphans.iter().filter(|orphan| orphan.newest_resource().is_none()).count();
            orphans.retain(|orphan| orphan.newest_resource().is_some_and(|newest| newest <= made_before));
        }
        let left_out = counted(before - orphans.len(), "more cluster");
        match ageless {
            _ if orphans.len() == before => None,
            0 => Some(format!("The filters leave out {left_out}.")),
            _ => Some(format!("The filters leave out {left_out}, {ageless} of them since AWS gives no age.")),
        }
    }

    fn has_a_wanted_name(&self, Orphan { cluster, .. }: &Orphan) -> bool {
        self.wanted.as_ref().is_none_or(|wanted| wanted.matches(cluster)) && !self.unwanted.matches(cluster)
    }
}
