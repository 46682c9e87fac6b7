//! What AWS asks IAM for each call, by the Service Authorization Reference.

use cluster_sweeper::sandbox::{Request, Resource, Type, World};
use serde_json::{Map, Value, json};

use crate::template::iam_action;

pub const ORGANIZATION: &str = "o-ours";

/// One action on one resource. A call needs all of its own to be allowed.
#[derive(Clone, Debug)]
pub struct Access {
    pub action: String,
    pub resource: String,
    /// The condition keys that come from the call and its resource.
    pub context: Map<String, Value>,
    /// Its resource no longer exists, and so has no tags.
    pub has_gone: bool,
}

impl Access {
    pub fn new(action: &str, resource: &str) -> Self {
        Self { action: action.into(), resource: resource.into(), context: Map::new(), has_gone: false }
    }

    pub fn with(mut self, key: &str, value: impl Into<Value>) -> Self {
        self.context.insert(key.into(), value.into());
        self
    }

    fn with_tags_of(self, resource: &Resource) -> Self {
        if !resource.exists() {
            return Self { has_gone: true, ..self };
        }
        resource.tags.iter().fold(self, |access, (key, value)| access.with(&format!("aws:ResourceTag/{key}"), &**value))
    }
}

pub fn accesses(request: &Request, world: &mut World) -> Vec<Access> {
    let action = iam_action(&request.call);
    let service = action.split(':').next().unwrap();
    let arn = |resource: &str| format!("arn:aws:{service}:{}:{}:{resource}", request.region, request.account);
    let on = |resource: &str| Access::new(&action, resource);
    let access = match &*request.call {
        "sts:GetCallerIdentity" => return Vec::new(),
        "sts:AssumeRole" => {
            let account = request.text("RoleArn").split(':').nth(4).unwrap();
            let organization = if world.organization.contains_key(account) { ORGANIZATION } else { "o-another" };
            on(request.text("RoleArn")).with("aws:ResourceAccount", account).with("aws:ResourceOrgID", organization)
        }
        "eks:DescribeCluster" => on(&arn(&format!("cluster/{}", request.text("name")))),
        // IAM judges this by the name alone, whether or not there is such a profile.
        "iam:GetInstanceProfile" if request.text("InstanceProfileName").starts_with("shoot-") => {
            on(&format!("arn:aws:iam::{}:instance-profile/{}", request.account, request.text("InstanceProfileName")))
        }
        "sns:Publish" => on(request.text("TopicArn")),
        "events:PutEvents" => match request.params["Entries"][0]["EventBusName"].as_str().unwrap() {
            bus if bus.starts_with("arn:") => on(bus),
            bus => on(&arn(&format!("event-bus/{bus}"))),
        },
        "route53:ListResourceRecordSets" => on(&format!("arn:aws:route53:::hostedzone/{}", request.text("zone"))),
        "route53:ChangeResourceRecordSets" => {
            let part = |id: &&str, position| id.split('/').nth(position).unwrap().to_owned();
            let (ids, changes) = (request.removes(), request.params["changes"].as_array().unwrap());
            on(&format!("arn:aws:route53:::hostedzone/{}", part(&ids[0], 0)))
                .with("route53:ChangeResourceRecordSetsRecordTypes", Vec::from_iter(ids.iter().map(|id| part(id, 2))))
                .with(
                    "route53:ChangeResourceRecordSetsActions",
                    Vec::from_iter(changes.iter().map(|c| c["action"].clone())),
                )
        }
        "sqs:CreateQueue" => on(&arn(request.text("QueueName"))),
        _ if service == "sqs" => {
            let account = request.text("QueueUrl").rsplit('/').nth(1).unwrap_or(&request.account);
            on(&format!("arn:aws:sqs:{}:{account}:{}", request.region, request.queue()))
        }
        _ if service == "dynamodb" => {
            let index = request.params["IndexName"].as_str().map(|name| format!("/index/{name}")).unwrap_or_default();
            on(&arn(&format!("table/{}{index}", request.text("TableName"))))
        }
        _ => return on_resources_of_the_account(request, &action, world),
    };
    vec![access]
}

fn on_resources_of_the_account(request: &Request, action: &str, world: &mut World) -> Vec<Access> {
    let ids = match &*request.call {
        // A revoke is judged by the group that holds the rule.
        call if call.starts_with("ec2:Revoke") => vec![request.text("GroupId")],
        "ec2:DescribeInstanceAttribute" => vec![request.text("InstanceId")],
        "ec2:CreateSnapshot" => vec![request.text("VolumeId")],
        "iam:GetInstanceProfile" => vec![request.text("InstanceProfileName")],
        "iam:GetOpenIDConnectProvider" => vec![request.text("OpenIDConnectProviderArn")],
        "logs:ListTagsForResource" => vec![request.text("resourceArn").split_once(":log-group:").unwrap().1],
        _ => request.removes(),
    };
    if ids.is_empty() {
        // Any other call takes no resource, and only a statement with `Resource: "*"` matches this.
        return vec![Access::new(action, "arn:aws:none:::none")];
    }
    let account = world.account(&request.account, &request.region);
    let access = |id: &&str| {
        let resource = account.ever(id).unwrap_or_else(|| panic!("{action} names {id}, which never was"));
        Access::new(action, &arn_of(resource, request)).with_tags_of(resource)
    };
    let mut accesses: Vec<Access> = ids.iter().map(access).collect();
    if action == "ec2:CreateSnapshot" {
        accesses.extend(on_the_new_snapshot(request));
    }
    accesses
}

fn on_the_new_snapshot(request: &Request) -> [Access; 2] {
    let snapshot = format!("arn:aws:ec2:{}::snapshot/*", request.region);
    let mut creation = Access::new("ec2:CreateSnapshot", &snapshot);
    for tag in (1..).map(|number| format!("TagSpecification.1.Tag.{number}")) {
        let Some(key) = request.params[format!("{tag}.Key")].as_str() else { break };
        creation = creation.with(&format!("aws:RequestTag/{key}"), request.text(&format!("{tag}.Value")));
    }
    let tagging = Access { action: "ec2:CreateTags".into(), ..creation.clone() };
    [creation, tagging.with("ec2:CreateAction", json!("CreateSnapshot"))]
}

fn arn_of(resource: &Resource, Request { account, region, .. }: &Request) -> String {
    let Resource { id, variant, .. } = resource;
    let in_ec2 = |kind: &str| format!("arn:aws:ec2:{region}:{account}:{kind}/{id}");
    match resource.kind {
        Type::Application | Type::Network | Type::TargetGroup | Type::OidcProvider => id.clone(),
        Type::Classic => format!("arn:aws:elasticloadbalancing:{region}:{account}:loadbalancer/{id}"),
        Type::Group => in_ec2("security-group"),
        Type::Interface => in_ec2("network-interface"),
        Type::Instance => in_ec2("instance"),
        Type::Volume => in_ec2("volume"),
        Type::LaunchTemplate => in_ec2("launch-template"),
        Type::Endpoint => in_ec2("vpc-endpoint"),
        Type::Snapshot => format!("arn:aws:ec2:{region}::snapshot/{id}"),
        Type::InstanceProfile => format!("arn:aws:iam::{account}:instance-profile{variant}{id}"),
        Type::LogGroup => format!("arn:aws:logs:{region}:{account}:log-group:{id}"),
        other => panic!("no call names a {other:?}"),
    }
}
