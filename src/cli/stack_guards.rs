//! Has a command obey the deployed stack's `Clusters`, `ProtectedClusters` and `KeepTags`, beside its own.

use std::time::Duration;

use super::args::StackFlag;
use super::exit::Failure;
use super::session::Session;
use crate::aws::cloudformation::StackDescription;
use crate::model::call::Cause;
use crate::model::ids::Arn;
use crate::model::names::list;
use crate::plan::{KeepTags, NameGuard, NamePatterns};
use crate::settings::DEFAULT_STACK_NAME;
use crate::text::printable;

/// A network that cannot reach CloudFormation must not hold the command up for long.
const STACK_READING_TIME: Duration = Duration::from_secs(15);

impl Session<'_> {
    /// Adds the stack's limits on names to the session's policy, and returns the stack's keep tags.
    pub async fn obey_the_stack(&mut self, StackFlag { stack: asked }: &StackFlag) -> Result<KeepTags, Failure> {
        let name = asked.as_deref().unwrap_or(DEFAULT_STACK_NAME);
        let region = Arn::parse(name).map_or(self.region.clone(), |arn| arn.region.into());
        let aws = self.cloud.own_account(&region, &self.deadline(STACK_READING_TIME));
        let error = match aws.describe_stack(name).await {
            Ok(stack) => return self.take_guards_of(&stack, name),
            Err(error) => error,
        };
        // Throttling will pass, and is no reason to go on without the guards.
        if asked.is_some() || error.cause == Cause::Throttled {
            let unread = Failure::new(format!("cannot read the guards of the stack {name} in {region}: {error}"));
            return Err(unread.hint("for a stack in another region, give --stack its ARN"));
        }
        if error.cause != Cause::Gone && !self.is_interrupted() {
            self.console.note(&printable(&format!("The guards of any stack {name} do not apply, since {error}")));
        }
        Ok(KeepTags::default())
    }

    fn take_guards_of(&mut self, stack: &StackDescription, name: &str) -> Result<KeepTags, Failure> {
        let source = |parameter: &str| format!("{parameter} of the stack {name}");
        let illegible = |parameter: &str, why: String| Failure::new(format!("{}: {why}", source(parameter)));
        let patterns = |parameter: &str| {
            let Some(text) = stack.parameters.get(parameter).filter(|text| list(text).next().is_some()) else {
                return Ok(None);
            };
            NamePatterns::new(list(text)).map(Some).map_err(|why| illegible(parameter, why))
        };
        let protected =
            patterns("ProtectedClusters")?.map(|names| NameGuard::Protected(names, source("ProtectedClusters")));
        let allowed = patterns("Clusters")?.map(|names| NameGuard::Only(names, source("Clusters")));
        self.policy.names.extend(protected.into_iter().chain(allowed));

        let keep_tags = stack.parameters.get("KeepTags").map_or("", String::as_str);
        keep_tags.parse().map_err(|why| illegible("KeepTags", why))
    }
}
