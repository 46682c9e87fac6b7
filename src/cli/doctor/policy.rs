//! Looks things up in an IAM policy. It evaluates nothing: resources and conditions are left to the caller. Pure.

use globset::GlobBuilder;
use serde_json::Value;

#[derive(Default)]
pub struct PolicyDocument(Value);

impl PolicyDocument {
    /// What is not JSON allows nothing.
    pub fn parse(json: &str) -> Self {
        Self(json.parse().unwrap_or_default())
    }

    pub fn allows(&self, action: &str) -> bool {
        self.statements_allowing(action).next().is_some()
    }

    pub fn has_a_deny(&self) -> bool {
        one_or_many(&self.0["Statement"]).iter().any(|statement| statement["Effect"] == "Deny")
    }

    pub fn statements_allowing(&self, action: &str) -> impl Iterator<Item = &Value> {
        one_or_many(&self.0["Statement"]).iter().filter(move |statement| {
            statement["Effect"] == "Allow" && texts(&statement["Action"]).any(|pattern| matches(pattern, action))
        })
    }
}

/// Wherever a policy takes a list, it also takes one value.
fn one_or_many(value: &Value) -> &[Value] {
    value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice)
}

/// The accounts, roles and users that a statement is about. `*` is everyone.
pub fn principals(statement: &Value) -> impl Iterator<Item = &str> {
    texts(&statement["Principal"]).chain(texts(&statement["Principal"]["AWS"]))
}

fn texts(value: &Value) -> impl Iterator<Item = &str> {
    one_or_many(value).iter().filter_map(Value::as_str)
}

fn matches(pattern: &str, action: &str) -> bool {
    if !pattern.contains(['*', '?']) {
        return pattern.eq_ignore_ascii_case(action);
    }
    let glob = GlobBuilder::new(pattern).case_insensitive(true).build();
    glob.is_ok_and(|glob| glob.compile_matcher().is_match(action))
}
