//! CloudFormation's one call.

use std::collections::BTreeMap;

use super::{Aws, Result, client, required};
use crate::model::call::{Call, Cause, Purpose};

/// CloudFormation has no code of its own for a stack that does not exist.
const DESCRIBE_STACKS: Call =
    Call::unpaced("cloudformation:DescribeStacks", Purpose::Read, &[("ValidationError", Cause::Gone)]);

pub struct StackDescription {
    pub status: String,
    pub parameters: BTreeMap<String, String>,
    pub outputs: BTreeMap<String, String>,
}

impl Aws {
    pub async fn describe_stack(&self, stack: &str) -> Result<StackDescription> {
        let request = client!(self, aws_sdk_cloudformation, Xml).describe_stacks().stack_name(stack);
        let stacks = self.call(&DESCRIBE_STACKS, || request.clone().send()).await?.stacks;
        let stack = required(&DESCRIBE_STACKS, stacks.and_then(|mut stacks| stacks.pop()))?;
        let (parameters, outputs) = (stack.parameters.into_iter().flatten(), stack.outputs.into_iter().flatten());
        Ok(StackDescription {
            status: required(&DESCRIBE_STACKS, stack.stack_status)?.as_str().into(),
            parameters: parameters.filter_map(|given| given.parameter_key.zip(given.parameter_value)).collect(),
            outputs: outputs.filter_map(|output| output.output_key.zip(output.output_value)).collect(),
        })
    }

    pub async fn stack_outputs(&self, stack: &str) -> Result<BTreeMap<String, String>> {
        Ok(self.describe_stack(stack).await?.outputs)
    }
}
