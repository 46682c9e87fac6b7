//! Works out a template's functions as CloudFormation does, for a stack called `cluster-sweeper`.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use cluster_sweeper::sandbox::{ACCOUNT, REGION};
use serde_json::{Map, Value, json};

use crate::support::project_file;

pub static TEMPLATE: LazyLock<Value> = LazyLock::new(|| load("template.yaml"));
pub static MEMBER_ROLE: LazyLock<Value> = LazyLock::new(|| load("member-role.yaml"));
pub static FORWARDING: LazyLock<Value> = LazyLock::new(|| load("forward-events.yaml"));

/// `!Ref X` becomes `{"!Ref": "X"}`.
pub fn load(path: &str) -> Value {
    json!(serde_norway::from_str::<serde_norway::Value>(&project_file(path)).unwrap())
}

pub type Parameters = BTreeMap<String, String>;

pub fn parameters(given: &[(&str, &str)]) -> Parameters {
    given.iter().map(|(name, value)| (name.to_string(), value.to_string())).collect()
}

pub fn as_text(value: &Value) -> String {
    value.as_str().map_or_else(|| value.to_string(), Into::into)
}

pub struct DeployedTemplate<'a> {
    pub template: &'a Value,
    /// One that is not given has its default.
    pub parameters: Parameters,
    pub partition: &'a str,
    pub region: &'a str,
    pub account: &'a str,
}

impl<'a> DeployedTemplate<'a> {
    pub fn new(template: &'a Value, parameters: Parameters) -> Self {
        Self { template, parameters, partition: "aws", region: REGION, account: ACCOUNT }
    }

    /// A resource's properties. They are `null` if its condition leaves it out.
    pub fn properties(&self, name: &str) -> Value {
        let resource = &self.template["Resources"][name];
        assert!(resource.is_object(), "there is no resource {name}");
        if self.has(resource) { self.resolve(&resource["Properties"]) } else { Value::Null }
    }

    fn has(&self, resource: &Value) -> bool {
        resource["Condition"].as_str().is_none_or(|condition| self.holds(condition))
    }

    /// The resources that are referred to though their conditions leave them out. CloudFormation refuses a stack with any.
    pub fn unresolved_dependencies(&self) -> Vec<&'a str> {
        let template = self.template;
        let resources = template["Resources"].as_object().unwrap();
        let referred_to = resources.values().filter(|resource| self.has(resource)).flat_map(|r| self.names_in(r));
        referred_to.filter(|name| resources.get(*name).is_some_and(|resource| !self.has(resource))).collect()
    }

    /// What each `!Ref` and `!GetAtt` names, on the branches that are taken.
    fn names_in(&self, value: &'a Value) -> Vec<&'a str> {
        if let Some(given) = value.get("!If") {
            return self.names_in(self.branch(given));
        }
        if let Some(name) = value.get("!Ref").or(value.get("!GetAtt")).and_then(Value::as_str) {
            return name.split('.').take(1).collect();
        }
        match value {
            Value::Array(entries) => entries.iter().flat_map(|entry| self.names_in(entry)).collect(),
            Value::Object(fields) => fields.values().flat_map(|field| self.names_in(field)).collect(),
            _ => Vec::new(),
        }
    }

    /// The branch that an `!If` takes.
    fn branch<'v>(&self, given: &'v Value) -> &'v Value {
        &given[if self.holds(&as_text(&given[0])) { 1 } else { 2 }]
    }

    pub fn holds(&self, condition: &str) -> bool {
        self.resolve(&self.template["Conditions"][condition]).as_bool().unwrap()
    }

    /// `AWS::NoValue` becomes `null`, which lists and objects drop.
    pub fn resolve(&self, value: &Value) -> Value {
        match value {
            Value::Array(entries) => entries.iter().map(|entry| self.resolve(entry)).filter(|e| !e.is_null()).collect(),
            Value::Object(fields) => match fields.iter().next() {
                Some((function, given)) if function.starts_with('!') => self.call(function, given),
                _ => {
                    let resolved = fields.iter().map(|(name, field)| (name.clone(), self.resolve(field)));
                    resolved.filter(|(_, field)| !field.is_null()).collect::<Map<_, _>>().into()
                }
            },
            plain => plain.clone(),
        }
    }

    fn call(&self, function: &str, given: &Value) -> Value {
        let text = |value| as_text(&self.resolve(value));
        let texts = |value| serde_json::from_value::<Vec<String>>(self.resolve(value)).unwrap();
        match function {
            "!Ref" | "!GetAtt" => self.reference(&text(given)),
            "!Condition" => json!(self.holds(&text(given))),
            "!If" => self.resolve(self.branch(given)),
            "!Equals" => json!(text(&given[0]) == text(&given[1])),
            "!Not" => json!(self.resolve(&given[0]) == false),
            "!And" => json!(given.as_array().unwrap().iter().all(|part| self.resolve(part) == true)),
            "!Split" => text(&given[1]).split(&text(&given[0])).collect(),
            "!Join" => json!(texts(&given[1]).join(&text(&given[0]))),
            "!Select" => json!(texts(&given[1])[given[0].as_u64().unwrap() as usize]),
            "!FindInMap" => self.template["Mappings"][text(&given[0])][text(&given[1])][text(&given[2])].clone(),
            "!Sub" if given.is_string() => self.substitute(&text(given), &Value::Null),
            "!Sub" => self.substitute(&text(&given[0]), &self.resolve(&given[1])),
            unknown => panic!("{unknown}"),
        }
    }

    fn substitute(&self, text: &str, locals: &Value) -> Value {
        let mut pieces = text.split("${");
        let mut result = pieces.next().unwrap().to_owned();
        for (name, rest) in pieces.map(|piece| piece.split_once('}').unwrap()) {
            result += &as_text(&locals.get(name).cloned().unwrap_or_else(|| self.reference(name)));
            result += rest;
        }
        json!(result)
    }

    fn reference(&self, name: &str) -> Value {
        if let Some(parameter) = self.template["Parameters"].get(name) {
            return json!(self.parameters.get(name).cloned().unwrap_or_else(|| as_text(&parameter["Default"])));
        }
        match name {
            "AWS::NoValue" => Value::Null,
            "AWS::Partition" => json!(self.partition),
            "AWS::Region" => json!(self.region),
            "AWS::AccountId" => json!(self.account),
            "AWS::StackName" => json!("cluster-sweeper"),
            "AWS::StackId" => json!(format!("arn:aws:cloudformation:{REGION}:{ACCOUNT}:stack/cluster-sweeper/1a2b-3c")),
            // A resource that is given no name goes by its logical id.
            _ => name.strip_suffix(".Arn").map_or(json!(name), |resource| json!(self.arn_of(resource))),
        }
    }

    pub fn arn_of(&self, name: &str) -> String {
        let resource = &self.template["Resources"][name];
        let named_by = |property: &str| {
            resource["Properties"].get(property).map_or_else(|| name.to_owned(), |given| as_text(&self.resolve(given)))
        };
        let (service, path) = match resource["Type"].as_str().unwrap() {
            "AWS::SQS::Queue" => ("sqs", named_by("QueueName")),
            "AWS::IAM::Role" => ("iam", format!("role/{name}")),
            "AWS::DynamoDB::Table" => ("dynamodb", format!("table/{name}")),
            "AWS::Logs::LogGroup" => ("logs", format!("log-group:{}:*", named_by("LogGroupName"))),
            "AWS::Events::Rule" => ("events", format!("rule/{name}")),
            unknown => panic!("{unknown}"),
        };
        let region = if service == "iam" { "" } else { self.region };
        format!("arn:{}:{service}:{region}:{}:{path}", self.partition, self.account)
    }
}
