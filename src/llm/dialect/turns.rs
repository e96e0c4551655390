//! A history in the form that every service takes, whichever service it was made with.

use std::collections::HashSet;

use serde::Deserialize;
use serde_json::{Value, json};

use super::Target;
use super::draft::Thought;
use crate::llm::{Message, Said, ToolCall, ToolResult};

const MAX_ID_BYTES: usize = 40;
const MAX_NAME_BYTES: usize = 64;

/// They alternate, and none is empty.
pub enum Turn<'a> {
    User(User<'a>),
    Assistant(Assistant),
}

/// The results must be sent first.
#[derive(Default)]
pub struct User<'a> {
    pub results: Vec<Answer<'a>>,
    pub texts: Vec<&'a str>,
}

pub struct Answer<'a> {
    pub id: String,
    pub text: &'a str,
    pub is_error: bool,
    pub png: Option<&'a str>,
}

#[derive(Default)]
pub struct Assistant {
    pub text: String,
    pub calls: Vec<Call>,
    pub thoughts: Vec<Thought>,
}

pub struct Call {
    pub id: String,
    pub name: String,
    /// Always an object.
    pub arguments: Value,
}

pub fn of<'a>(messages: &'a [Message], target: &Target) -> Vec<Turn<'a>> {
    let mut history = History::default();
    for message in messages {
        match message {
            Message::User(text) if is_blank(text) => {}
            Message::User(text) => history.add_to_user(|user| user.texts.push(text)),
            Message::Result(result) => history.add_result(result),
            Message::Assistant(said) if is_blank(&said.text) && said.calls.is_empty() => {}
            Message::Assistant(said) => history.add_said(said, target),
        }
    }
    history.turns
}

pub fn is_blank(text: &str) -> bool {
    text.trim().is_empty()
}

#[derive(Default)]
struct History<'a> {
    turns: Vec<Turn<'a>>,
    ids: HashSet<String>,
    /// Each call's own id, and the one that is sent for it.
    unanswered: Vec<(&'a str, String)>,
}

impl<'a> History<'a> {
    fn add_to_user(&mut self, add: impl FnOnce(&mut User<'a>)) {
        let last = self.turns.pop_if(|turn| matches!(turn, Turn::User(_)));
        let mut user = if let Some(Turn::User(user)) = last { user } else { User::default() };
        add(&mut user);
        self.turns.push(Turn::User(user));
    }

    fn add_result(&mut self, result: &'a ToolResult) {
        let call = self.unanswered.iter().position(|(own, _)| *own == result.id);
        let id = call.map_or_else(|| result.id.clone(), |call| self.unanswered.remove(call).1);
        let text = match &result.png {
            _ if !is_blank(&result.text) => &result.text,
            Some(_) => "(a picture)",
            None => "(nothing)",
        };
        let answer = Answer { id, text, is_error: result.is_error, png: result.png.as_deref() };
        self.add_to_user(|user| user.results.push(answer));
    }

    fn add_said(&mut self, said: &'a Said, target: &Target) {
        let mut turn = match self.turns.pop_if(|turn| matches!(turn, Turn::Assistant(_))) {
            Some(Turn::Assistant(earlier)) => earlier,
            _ => Assistant::default(),
        };
        if !is_blank(&said.text) {
            turn.text += if turn.text.is_empty() { "" } else { "\n\n" };
            turn.text += &said.text;
        }
        turn.calls.extend(said.calls.iter().map(|call| self.call(call)));
        let opaque = said.opaque.as_ref().filter(|opaque| opaque["from"] == target.signature());
        let thoughts = opaque.and_then(|opaque| Vec::deserialize(&opaque["thoughts"]).ok());
        turn.thoughts = thoughts.unwrap_or_default();
        self.turns.push(Turn::Assistant(turn));
    }

    fn call(&mut self, call: &'a ToolCall) -> Call {
        // The same in each request, or the service's cache would miss.
        let mut id = identifier(&call.id, MAX_ID_BYTES);
        let mut number = self.ids.len();
        while !self.ids.insert(id.clone()) {
            id = format!("call_{number}");
            number += 1;
        }
        self.unanswered.push((&call.id, id.clone()));
        let arguments = match call.parsed_arguments() {
            Ok(arguments) => arguments.into(),
            Err(_) => json!({ "INVALID_JSON": call.arguments }),
        };
        Call { id, name: identifier(&call.name, MAX_NAME_BYTES), arguments }
    }
}

fn identifier(text: &str, max_bytes: usize) -> String {
    let allowed = |c: char| if c.is_ascii_alphanumeric() || c == '-' { c } else { '_' };
    if text.is_empty() { "_".into() } else { text.chars().map(allowed).take(max_bytes).collect() }
}
