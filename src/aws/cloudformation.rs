use std::collections::BTreeMap;

use super::{Aws, Result};

impl Aws {
    pub async fn stack_outputs(&self, stack: &str) -> Result<BTreeMap<String, String>> {
        let send = || self.clients.cloudformation().describe_stacks().stack_name(stack).send();
        let stacks = self.call("cloudformation:DescribeStacks", None, send).await?.stacks.unwrap_or_default();
        let outputs = stacks.into_iter().flat_map(|stack| stack.outputs.unwrap_or_default());
        Ok(outputs.filter_map(|output| output.output_key.zip(output.output_value)).collect())
    }
}
