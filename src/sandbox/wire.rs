//! AWS's wire formats: forms and XML for some services, JSON for the others.

use std::fmt::Write;

use quick_xml::escape::escape;
use serde_json::{Value, json};

use super::api::{Answer, Refusal, route53};
use super::{ACCOUNT, REGION, Request, Signer};

/// An assumed role's access key is this, followed by the account.
pub const ASSUMED_KEY: &str = "ASSUMED";

pub fn decode(http: &http::Request<Vec<u8>>, signer: Signer) -> Option<Request> {
    let header = |name| http.headers().get(name).and_then(|value| value.to_str().ok());
    let scope: Vec<&str> = header("authorization")?.split_once("Credential=")?.1.split('/').collect();
    let [key, _date, region, service, ..] = scope[..] else { return None };
    let (operation, params) = if service == "eks" && http.uri().path() == "/clusters" {
        ("ListClusters".to_owned(), form_urlencoded::parse(http.uri().query().unwrap_or_default().as_bytes()).collect())
    } else if service == "eks" {
        ("DescribeCluster".to_owned(), json!({ "name": http.uri().path().strip_prefix("/clusters/")? }))
    } else if service == "route53" {
        route53::decode(http)?
    } else if let Some(target) = header("x-amz-target") {
        (target.rsplit('.').next()?.to_owned(), serde_json::from_slice(http.body()).ok()?)
    } else {
        let form: Value = form_urlencoded::parse(http.body()).collect();
        (form["Action"].as_str()?.to_owned(), form)
    };
    let service = match service {
        "elasticloadbalancing" if params["Version"] == "2012-06-01" => "elb",
        "elasticloadbalancing" => "elbv2",
        other => other,
    };
    // A global service's resources are kept in the home region.
    let region = if matches!(service, "iam" | "route53") { REGION } else { region };
    let assumed_account = key.strip_prefix(ASSUMED_KEY);
    Some(Request {
        account: assumed_account.unwrap_or(ACCOUNT).into(),
        region: region.into(),
        call: format!("{service}:{operation}").into(),
        params,
        user_agent: header("user-agent").unwrap_or_default().into(),
        signer,
        is_through_a_role: assumed_account.is_some(),
    })
}

pub fn not_understood() -> http::Response<String> {
    respond(400, None, "This is cluster-sweeper's simulated AWS account. It takes signed AWS API calls.\n".into())
}

pub fn encode(request: &Request, answer: Answer) -> http::Response<String> {
    let (service, operation) = request.call.split_once(':').unwrap_or_default();
    let speaks_json =
        matches!(service, "sqs" | "dynamodb" | "eks" | "states" | "events" | "logs" | "organizations" | "cloudtrail");
    match answer {
        Ok(value) if speaks_json => respond(200, None, value.to_string()),
        Ok(value) if service == "ec2" => {
            respond(200, None, xml(service, &format!("{operation}Response"), &value, "item"))
        }
        Ok(value) if service == "route53" => {
            respond(200, None, xml(service, &format!("{operation}Response"), &value, ""))
        }
        Ok(value) => {
            let result =
                json!({ format!("{operation}Result"): value, "ResponseMetadata": { "RequestId": "simulated" } });
            respond(200, None, xml(service, &format!("{operation}Response"), &result, "member"))
        }
        Err(Refusal(refusal)) => {
            let (code, message) = refusal.split_once(": ").unwrap_or((refusal, refusal));
            let status = status_of(service, code);
            let error = json!({ "Error": { "Code": code, "Message": message } });
            match service {
                "sqs" if code == "QueueDoesNotExist" => {
                    let legacy = ("x-amzn-query-error", "AWS.SimpleQueueService.NonExistentQueue;Sender");
                    respond(status, Some(legacy), json!({ "__type": code }).to_string())
                }
                _ if speaks_json => {
                    respond(status, Some(("x-amzn-errortype", code)), json!({ "__type": code }).to_string())
                }
                "ec2" => respond(status, None, xml(service, "Response", &json!({ "Errors": error }), "")),
                _ => respond(status, None, xml(service, "ErrorResponse", &error, "")),
            }
        }
    }
}

fn status_of(service: &str, code: &str) -> u16 {
    match code {
        "InternalError" | "InternalFailure" => 500,
        "ServiceUnavailable" | "RequestLimitExceeded" => 503,
        "AccessDenied" | "UnauthorizedOperation" => 403,
        "NoSuchEntity" | "NoSuchHostedZone" => 404,
        "ResourceNotFoundException" if service == "eks" => 404,
        "ThrottlingException" if service == "eks" => 429,
        _ => 400,
    }
}

/// Ends `body` after that many of its tags, brackets and commas, and says whether anything was lost.
pub fn cut_short(body: &mut String, pieces: usize) -> bool {
    let kept: usize = body.split_inclusive(['>', '{', '}', '[', ']', ',']).take(pieces).map(str::len).sum();
    let loses_something = kept < body.len();
    body.truncate(kept);
    loses_something
}

pub fn respond(status: u16, header: Option<(&str, &str)>, body: String) -> http::Response<String> {
    let response =
        header.into_iter().fold(http::Response::builder(), |response, (name, value)| response.header(name, value));
    response.status(status).body(body).expect("a valid status and header")
}

/// A whole document, with the declaration and the namespace that AWS gives its own.
fn xml(service: &str, root: &str, value: &Value, list_entry: &str) -> String {
    let mut text =
        format!("<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<{root} xmlns=\"http://{service}.amazonaws.com/doc/\">");
    for (name, value) in value.as_object().into_iter().flatten() {
        write_element(&mut text, name, value, list_entry);
    }
    text + &format!("</{root}>")
}

/// With no `list_entry`, a list's entries take the singular of its name.
fn write_element(out: &mut String, name: &str, value: &Value, list_entry: &str) {
    if value.is_null() {
        return;
    }
    // A map's entries have no element around them but the map's own.
    if let ("entry", Value::Array(entries)) = (name, value) {
        return entries.iter().for_each(|entry| write_element(out, name, entry, list_entry));
    }
    let _ = write!(out, "<{name}>");
    match value {
        Value::Object(fields) => fields.iter().for_each(|(name, value)| write_element(out, name, value, list_entry)),
        Value::Array(entries) => {
            let entry = if list_entry.is_empty() { name.trim_end_matches('s') } else { list_entry };
            entries.iter().for_each(|value| write_element(out, entry, value, list_entry));
        }
        Value::String(text) => write_text(out, text),
        other => out.push_str(&other.to_string()),
    }
    let _ = write!(out, "</{name}>");
}

/// A control character is written as a reference, since XML cannot hold one as it is.
fn write_text(out: &mut String, text: &str) {
    for character in escape(text).chars() {
        match character.is_control() {
            true => _ = write!(out, "&#{};", u32::from(character)),
            false => out.push(character),
        }
    }
}

/// Adds the `Date` header that each of AWS's answers has.
pub fn dated(mut response: http::Response<String>, now: jiff::Timestamp) -> http::Response<String> {
    let date = now.strftime("%a, %d %b %Y %H:%M:%S GMT").to_string();
    response.headers_mut().insert(http::header::DATE, date.parse().expect("it is plain ASCII"));
    response
}
