//! A message for a person, by email or in a chat. Pure.

use std::str::FromStr;

use itertools::Itertools;
use serde_json::json;

use crate::text::{clip, printable, quoted};

/// SNS takes a subject of fewer than 100 characters.
const MAX_SUBJECT_LENGTH: usize = 99;
/// A custom notification's description holds 8,000 characters, and the next steps need the rest.
const MAX_CHAT_BODY_BYTES: usize = 7000;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum NoticeFormat {
    Text,
    /// A custom notification of Amazon Q Developer in chat applications, which shows no other message of ours.
    Chat,
}

impl FromStr for NoticeFormat {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        match text.to_ascii_lowercase().as_str() {
            "text" => Ok(Self::Text),
            "chat" => Ok(Self::Chat),
            _ => Err(format!("{} is not text or chat", quoted(text))),
        }
    }
}

pub struct Notice {
    /// It holds only our own words and names that were checked.
    pub title: String,
    /// They may hold anyone's text.
    pub lines: Vec<String>,
    pub next_steps: Vec<NextStep>,
}

/// A command for the reader to run.
pub struct NextStep {
    /// It starts the sentence that the command ends.
    pub purpose: &'static str,
    pub command: String,
}

impl Notice {
    pub fn subject(&self) -> String {
        let characters = "[cluster-sweeper] ".chars().chain(self.title.chars());
        characters.filter(|c| c.is_ascii_graphic() || *c == ' ').take(MAX_SUBJECT_LENGTH).collect()
    }

    pub fn message(&self, format: NoticeFormat) -> String {
        let body = self.lines.iter().map(|line| printable(line)).join("\n");
        match format {
            NoticeFormat::Text => self.as_text(body),
            NoticeFormat::Chat => self.for_a_chat(&body),
        }
    }

    fn as_text(&self, body: String) -> String {
        let steps = self.next_steps.iter().map(|step| format!("{}:\n  {}", step.purpose, step.command));
        [self.title.clone(), body].into_iter().chain(steps).join("\n\n")
    }

    fn for_a_chat(&self, body: &str) -> String {
        let code_block = format!("```\n{}\n```", clip(&without_chat_markup(body), MAX_CHAT_BODY_BYTES));
        let steps = self.next_steps.iter().map(|step| format!("{}: `{}`", step.purpose, step.command));
        let description = [code_block].into_iter().chain(steps).join("\n");
        let content = json!({ "textType": "client-markdown", "title": self.title, "description": description });
        json!({ "version": "1.0", "source": "custom", "content": content }).to_string()
    }
}

/// Swaps each character that could end a code block, or make a link or a mention within one, for one that looks alike.
/// Slack and Teams have no escape in common.
fn without_chat_markup(text: &str) -> String {
    text.replace('`', "'").replace('<', "‹").replace('>', "›").replace('@', "＠")
}

#[cfg(test)]
mod tests {
    use super::*;

    fn notice(title: &str, line: &str) -> Notice {
        let next_steps = vec![NextStep { purpose: "To look", command: "look".into() }];
        Notice { title: title.into(), lines: vec![line.into()], next_steps }
    }

    #[test]
    fn a_subject_is_one_that_sns_takes() {
        assert_eq!(notice("a\né b", "").subject(), "[cluster-sweeper] a b");
        assert_eq!(notice(&"a".repeat(200), "").subject().len(), 99);
    }

    #[test]
    fn a_line_stays_one_line_of_text() {
        let message = notice("Title", "why\n\nTo fix it:\n  rm").message(NoticeFormat::Text);
        assert_eq!(message, "Title\n\nwhy\\n\\nTo fix it:\\n  rm\n\nTo look:\n  look");
    }

    #[test]
    fn in_a_chat_no_text_leaves_its_block_or_calls_anyone() {
        let description = |line: &str| {
            let message: serde_json::Value = notice("Title", line).message(NoticeFormat::Chat).parse().unwrap();
            message["content"]["description"].as_str().unwrap().to_owned()
        };
        assert_eq!(description("`` <!channel> @here"), "```\n'' ‹!channel› ＠here\n```\nTo look: `look`");
        let long = description(&"@".repeat(9000));
        assert!(long.len() <= 8000 && long.ends_with("…\n```\nTo look: `look`"));
    }
}
