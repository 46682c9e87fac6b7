//! EventBridge's reads.

use aws_sdk_eventbridge::types::RuleState;

use super::{Aws, Result, all_pages, client, required, unless_gone};
use crate::model::call::{Call, Cause, Purpose};

const NOT_FOUND: &[(&str, Cause)] = &[("ResourceNotFoundException", Cause::Gone)];
const LIST_RULE_NAMES: Call = Call::unpaced("events:ListRuleNamesByTarget", Purpose::Read, &[]);
const DESCRIBE_RULE: Call = Call::unpaced("events:DescribeRule", Purpose::Read, NOT_FOUND);
const DESCRIBE_EVENT_BUS: Call = Call::unpaced("events:DescribeEventBus", Purpose::Read, NOT_FOUND);

pub struct EventRule {
    pub name: String,
    pub is_enabled: bool,
    /// JSON. A schedule has none.
    pub pattern: Option<String>,
}

pub struct EventBus {
    /// JSON.
    pub policy: Option<String>,
}

impl Aws {
    pub(super) fn eventbridge(&self) -> aws_sdk_eventbridge::Client {
        client!(self, aws_sdk_eventbridge, Json)
    }

    /// The default bus's rules that have this target.
    pub async fn rules_targeting(&self, target_arn: &str) -> Result<Vec<EventRule>> {
        let request = self.eventbridge().list_rule_names_by_target().target_arn(target_arn);
        let names = all_pages(&LIST_RULE_NAMES, async |token| {
            let page = self.call(&LIST_RULE_NAMES, || request.clone().set_next_token(token.clone()).send()).await?;
            Ok((required(&LIST_RULE_NAMES, page.rule_names)?, page.next_token))
        });
        let mut rules = Vec::new();
        for name in names.await? {
            let request = self.eventbridge().describe_rule().name(&name);
            if let Some(rule) = unless_gone(self.call(&DESCRIBE_RULE, || request.clone().send()).await)? {
                let is_enabled = required(&DESCRIBE_RULE, rule.state)? != RuleState::Disabled;
                rules.push(EventRule { name, is_enabled, pattern: rule.event_pattern });
            }
        }
        Ok(rules)
    }

    /// `None` if there is no such bus.
    pub async fn event_bus(&self, name: &str) -> Result<Option<EventBus>> {
        let request = self.eventbridge().describe_event_bus().name(name);
        let Some(bus) = unless_gone(self.call(&DESCRIBE_EVENT_BUS, || request.clone().send()).await)? else {
            return Ok(None);
        };
        required(&DESCRIBE_EVENT_BUS, bus.name)?;
        Ok(Some(EventBus { policy: bus.policy }))
    }
}
