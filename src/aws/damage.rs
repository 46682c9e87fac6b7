//! Rejects an answer that has a status of success but is not AWS's whole answer.
//!
//! The SDK takes the end of its input for the end of a list, and does not read the answer to a deletion at all. So an
//! answer that a proxy cut short would pass for "no nodes" or "no tags", and a proxy's web page for a deletion.

use aws_smithy_runtime_api::box_error::BoxError;
use aws_smithy_runtime_api::client::interceptors::Intercept;
use aws_smithy_runtime_api::client::interceptors::context::AfterDeserializationInterceptorContextRef;
use aws_smithy_runtime_api::client::orchestrator::{HttpResponse, Metadata};
use aws_smithy_runtime_api::client::runtime_components::RuntimeComponents;
use aws_smithy_types::config_bag::ConfigBag;
use quick_xml::events::Event;
use serde::de::IgnoredAny;

/// The JSON operations that AWS may answer with no body: those that have no output, and a poll that finds no message.
const OPERATIONS_THAT_MAY_HAVE_NO_BODY: [&str; 7] = [
    "ChangeMessageVisibility",
    "DeleteLogGroup",
    "DeleteMessage",
    "DeleteQueue",
    "ReceiveMessage",
    "SendTaskFailure",
    "SendTaskSuccess",
];

/// The format of a service's answers. Installed on the service's client, it checks every one of them.
#[derive(Clone, Copy, Debug)]
pub enum AnswerFormat {
    Xml,
    Json,
}

#[derive(Debug, thiserror::Error)]
#[error("the answer is empty, cut short or not from AWS; check any proxy on the way")]
pub struct DamagedAnswer;

impl Intercept for AnswerFormat {
    fn name(&self) -> &'static str {
        "RejectDamagedAnswers"
    }

    fn read_after_deserialization(
        &self,
        context: &AfterDeserializationInterceptorContextRef<'_>,
        _: &RuntimeComponents,
        config: &mut ConfigBag,
    ) -> Result<(), BoxError> {
        let response = context.response();
        let operation = config.load::<Metadata>().map(Metadata::name).unwrap_or_default();
        if response.status().is_success() && !self.is_whole(operation, response) {
            return Err(DamagedAnswer.into());
        }
        Ok(())
    }
}

impl AnswerFormat {
    fn is_whole(self, operation: &str, response: &HttpResponse) -> bool {
        let body = response.body().bytes().unwrap_or_default().trim_ascii();
        match self {
            Self::Xml => is_whole_xml(body, &format!("{operation}Response")),
            // With no body, only the request id shows that the answer is AWS's.
            Self::Json if body.is_empty() => {
                OPERATIONS_THAT_MAY_HAVE_NO_BODY.contains(&operation)
                    && response.headers().contains_key("x-amzn-requestid")
            }
            Self::Json => body.starts_with(b"{") && serde_json::from_slice::<IgnoredAny>(body).is_ok(),
        }
    }
}

/// Whether `body` starts with a well-formed element named `root`, and closes it.
fn is_whole_xml(body: &[u8], root: &str) -> bool {
    let mut reader = quick_xml::Reader::from_reader(body);
    loop {
        match reader.read_event() {
            Ok(Event::Start(element)) => {
                return element.local_name().as_ref() == root && reader.read_to_end(element.name()).is_ok();
            }
            Ok(Event::Empty(element)) => return element.local_name().as_ref() == root,
            Ok(Event::Decl(_) | Event::Text(_) | Event::Comment(_)) => {}
            _ => return false,
        }
    }
}

#[cfg(test)]
mod tests {
    use aws_smithy_types::body::SdkBody;

    use super::*;

    fn answer(body: &str) -> HttpResponse {
        HttpResponse::new(200.try_into().unwrap(), SdkBody::from(body))
    }

    #[test]
    fn xml_must_be_the_operations_own_element_and_closed() {
        for (body, is_whole) in [
            ("<?xml version=\"1.0\"?>\n<XResponse xmlns=\"a\"><set/></XResponse>\n", true),
            ("<XResponse/>", true),
            ("<XResponse><set></XResponse>", false),
            ("<XResponse><set></set></XRespon", false),
            ("<YResponse></YResponse>", false),
            ("<html><XResponse/></html>", false),
            ("OK", false),
        ] {
            assert_eq!(AnswerFormat::Xml.is_whole("X", &answer(body)), is_whole, "{body}");
        }
    }

    #[test]
    fn no_body_is_whole_only_from_aws_and_for_an_operation_without_output() {
        let mut from_aws = answer("");
        from_aws.headers_mut().insert("x-amzn-RequestId", "1");
        assert!(AnswerFormat::Json.is_whole("DeleteMessage", &from_aws));
        assert!(AnswerFormat::Json.is_whole("ReceiveMessage", &from_aws));
        assert!(!AnswerFormat::Json.is_whole("SendMessage", &from_aws));
        assert!(!AnswerFormat::Json.is_whole("DeleteMessage", &answer("")));
    }
}
