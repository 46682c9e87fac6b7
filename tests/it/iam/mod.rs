//! Has the sandbox judge every call by the templates' own policies.

mod access;
mod denials;
mod keys;
mod policies;
mod sizes;
mod switches;

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};

use cluster_sweeper::sandbox::setup::function_role_arn;
use cluster_sweeper::sandbox::{ACCOUNT, REPLIES, Request, Sandbox, Signer, Variables, World};
use iam_rs::Decision;
use serde_json::Value;

use crate::cloudformation::{DeployedTemplate, MEMBER_ROLE, Parameters, TEMPLATE, as_text, parameters};
use access::{Access, accesses};
use policies::{IamPolicy, Principal, Role, queue_policies};

/// The command line's user. IAM allows them everything, so only a queue's policy can deny them.
const PERSON: &str = "arn:aws:iam::123456789012:user/sandbox";

/// The stacks are deployed with the parameters that give the function its variables, and the member's agree with them.
///
/// When this is dropped, any denial that has not been taken fails the test. So a wrong deletion cannot hide behind IAM.
pub struct Iam(Arc<Mutex<Judge>>);

#[derive(Default)]
struct Judge {
    /// The parameters that a test has set, in the function's stack and in the members'.
    main: Parameters,
    member: Parameters,
    boundary: Value,
    /// The key of the reply queue and the notices' topic, if they have one of their own.
    recipients_key: Option<String>,
    /// The function's variables at its last call, and what is deployed for them.
    variables: Arc<Variables>,
    deployment: Option<Deployment>,
    denials: Vec<Access>,
}

struct Deployment {
    function: Role,
    queues: IamPolicy,
    key: Option<String>,
    member_parameters: Parameters,
    /// By account.
    members: BTreeMap<String, Role>,
}

impl Iam {
    pub fn enforce(sandbox: &Sandbox) -> Self {
        let main = parameters(&[("ReplyQueueArns", "arn:aws:sqs:*:*:repl*")]);
        let judge = Arc::new(Mutex::new(Judge { main, ..Judge::default() }));
        let installed = judge.clone();
        sandbox.world().authorizer = Some(Box::new(move |call, world| installed.lock().unwrap().allows(call, world)));
        Self(judge)
    }

    /// Sets parameters of the function's stack, but not its variables.
    pub fn deploy(&self, given: &[(&str, &str)]) {
        self.redeploy(|judge| judge.main.extend(parameters(given)));
    }

    pub fn deploy_in_members(&self, given: &[(&str, &str)]) {
        self.redeploy(|judge| judge.member.extend(parameters(given)));
    }

    /// Sets the policy that `PermissionsBoundaryArn` stands for.
    pub fn set_boundary(&self, document: Value) {
        self.redeploy(|judge| judge.boundary = document);
    }

    pub fn encrypt_recipients_with(&self, key: &str) {
        self.redeploy(|judge| judge.recipients_key = Some(key.into()));
    }

    fn redeploy(&self, change: impl FnOnce(&mut Judge)) {
        let mut judge = self.0.lock().unwrap();
        change(&mut judge);
        judge.deployment = None;
    }

    /// The actions that have been denied since they were last taken, each once.
    pub fn take_denials(&self) -> Vec<String> {
        let denials = std::mem::take(&mut self.0.lock().unwrap().denials);
        std::collections::BTreeSet::from_iter(denials.into_iter().map(|access| access.action)).into_iter().collect()
    }
}

impl Drop for Iam {
    fn drop(&mut self) {
        if !std::thread::panicking() {
            let judge = self.0.lock().unwrap();
            assert!(judge.denials.is_empty(), "IAM denied {:#?}", judge.denials[0]);
        }
    }
}

impl Judge {
    fn allows(&mut self, request: &Request, world: &mut World) -> bool {
        if let Signer::Function(variables) = &request.signer {
            self.deployment.take_if(|_| *variables != self.variables);
            self.variables = variables.clone();
        }
        let mut deployment = self.deployment.take().unwrap_or_else(|| self.deploy());
        let denied = match request.signer {
            Signer::Person if request.call.starts_with("sqs:") => {
                let is_denied =
                    |access: &Access| deployment.queues.decide(&Principal::of_iam(PERSON), access) == Decision::Deny;
                accesses(request, world).into_iter().find(is_denied)
            }
            Signer::Person => None,
            Signer::Function(_) => {
                let mut needed = accesses(request, world);
                needed.extend(deployment.uses_of_keys(request, self.recipients_key.as_ref()));
                needed.into_iter().find(|access| !deployment.allows_the_function(request, access, &self.boundary))
            }
        };
        self.deployment = Some(deployment);
        let Some(access) = denied else { return true };
        // The function cannot help naming what has just gone, and has to bear that denial.
        if !access.has_gone {
            self.denials.push(access);
        }
        false
    }

    fn deploy(&self) -> Deployment {
        let mut main = Parameters::new();
        let declared = &TEMPLATE["Resources"]["Function"]["Properties"]["Environment"]["Variables"];
        for (variable, value) in self.variables.iter() {
            main.insert(as_text(&declared[variable]["!Ref"]), value.clone());
        }
        let mut member_parameters = main.clone();
        member_parameters.insert("FunctionRoleArn".into(), function_role_arn());
        member_parameters.extend(self.member.clone());
        main.extend(self.main.clone());

        let stack = DeployedTemplate::new(&TEMPLATE, main);
        Deployment {
            function: Role::of(&stack, "FunctionRole", &self.boundary),
            queues: queue_policies(&stack),
            key: stack.properties("RequestQueue")["KmsMasterKeyId"].as_str().map(Into::into),
            member_parameters,
            members: BTreeMap::new(),
        }
    }
}

impl Deployment {
    fn allows_the_function(&mut self, request: &Request, access: &Access, boundary: &Value) -> bool {
        if request.is_through_a_role {
            return self.member(&request.account, boundary).may(access);
        }
        let function = self.function.principal.clone();
        let resource_agrees = match &*access.action {
            "sts:AssumeRole" => {
                self.member(&as_text(&access.context["aws:ResourceAccount"]), boundary).trusts(&function)
            }
            action if action.starts_with("sqs:") => self.queues.decide(&function, access) != Decision::Deny,
            _ => true,
        };
        resource_agrees && self.function.may(access)
    }

    fn member(&mut self, account: &str, boundary: &Value) -> &Role {
        let stack = DeployedTemplate { account, ..DeployedTemplate::new(&MEMBER_ROLE, self.member_parameters.clone()) };
        self.members.entry(account.into()).or_insert_with(|| Role::of(&stack, "MemberRole", boundary))
    }

    /// What SQS, SNS and DynamoDB ask of KMS on their caller's behalf.
    fn uses_of_keys(&self, request: &Request, recipients_key: Option<&String>) -> Vec<Access> {
        let actions: &[&str] = match &*request.call {
            "sqs:SendMessage" | "sqs:SendMessageBatch" | "sns:Publish" => &["kms:GenerateDataKey", "kms:Decrypt"],
            "sqs:ReceiveMessage" | "dynamodb:PutItem" | "dynamodb:Query" => &["kms:Decrypt"],
            _ => &[],
        };
        let recipients_key = recipients_key.filter(|_| &*request.call == "sns:Publish" || request.queue() == REPLIES);
        let own_key = self.key.as_ref().filter(|_| request.account == ACCOUNT);
        let Some(key) = recipients_key.or(own_key) else { return Vec::new() };
        let service = format!("{}.{}.amazonaws.com", request.call.split(':').next().unwrap(), request.region);
        actions.iter().map(|action| Access::new(action, key).with("kms:ViaService", &*service)).collect()
    }
}
