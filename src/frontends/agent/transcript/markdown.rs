//! `agent --export`: the whole of a transcript, summarised turns too.

use pulldown_cmark::{Event, Parser, Tag};
use serde_json::Value;
use shell_use_support::text::{markdown_block, markdown_code, one_line, sanitize};

use super::{TranscriptEntry, TranscriptFile, TurnStatus};
use crate::llm::{TokenUsage, ToolCall};

pub fn render(stored: &TranscriptFile) -> String {
    let mut parts = vec![format!("# Transcript {}", stored.id)];
    let mut total = TokenUsage::default();
    let code = |text: &str| markdown_code(&one_line(text));
    for entry in &stored.entries {
        match entry {
            TranscriptEntry::Start { time, project, forked_from, .. } => {
                let origin = forked_from.iter().map(|id| format!(", as a copy of {}", code(id)));
                let (project, origin) = (project.to_string_lossy(), origin.collect::<String>());
                parts.push(format!("Started {} in {}{origin}.", code(time), code(&project)));
            }
            TranscriptEntry::Model(choice) => {
                parts.push(format!("Model: {}", code(choice.model.as_deref().unwrap_or_default())));
            }
            TranscriptEntry::Persona { text } => parts.extend(["## Persona".into(), quoted(text)]),
            TranscriptEntry::User { text } => parts.extend(["## User".into(), quoted(text)]),
            TranscriptEntry::Note { text } => {
                parts.extend(["## Note to the model".into(), quoted(text)])
            }
            TranscriptEntry::Assistant { message, usage } => {
                total += *usage;
                parts.extend(["## Model".into(), quoted(&message.text)]);
                for call in &message.calls {
                    parts.extend([format!("Calls {}:", code(&call.name)), arguments(call)]);
                }
            }
            TranscriptEntry::Result(result) => {
                let picture = if result.png.is_some() { ", with a picture" } else { "" };
                let kind = if result.is_error { "Error" } else { "Result" };
                parts.extend([format!("{kind}{picture}:"), markdown_block("text", &result.text)]);
            }
            TranscriptEntry::Edit(edit) => {
                let diff = markdown_block("diff", edit.diff().trim_end());
                parts.extend([format!("Changes {}:", code(&edit.path)), diff]);
            }
            TranscriptEntry::Clear => parts.push("The conversation is cleared.".into()),
            TranscriptEntry::Rewind { turns } => {
                parts.push(format!("Requests taken back: {turns}."))
            }
            TranscriptEntry::Pin { text } => parts.extend(["## Pinned".into(), quoted(text)]),
            TranscriptEntry::Unpin { text } => parts.extend(["## Unpinned".into(), quoted(text)]),
            TranscriptEntry::Tags { tags } => {
                let tags = Vec::from_iter(tags.iter().map(|tag| code(tag)));
                parts.push(format!(
                    "Tags: {}",
                    if tags.is_empty() { "none".into() } else { tags.join(" ") }
                ));
            }
            TranscriptEntry::Project { path } => {
                parts.push(format!("The folder is now {}.", code(&path.to_string_lossy())))
            }
            TranscriptEntry::Undo => parts.push("The last change is taken back.".into()),
            TranscriptEntry::Summary { text, usage, .. } => {
                total += *usage;
                parts.extend(["## Summary of earlier turns".into(), quoted(text)]);
            }
            TranscriptEntry::End { status: TurnStatus::Done, .. } => {}
            TranscriptEntry::End { status, message } => {
                parts.push(format!("The turn ends as {}.", code(&status.name())));
                parts.extend(message.as_deref().map(quoted));
            }
        }
    }
    parts.push(format!("Used: {total}."));
    let parts = parts.iter().map(|part| part.trim_end()).filter(|part| !part.is_empty());
    sanitize(&parts.collect::<Vec<_>>().join("\n\n"))
}

fn arguments(call: &ToolCall) -> String {
    match call.parsed_arguments() {
        Ok(arguments) => markdown_block("json", &format!("{:#}", Value::from(arguments))),
        Err(_) => markdown_block("text", &call.arguments),
    }
}

/// Markdown stays Markdown, in a quote that an open fence cannot outlast. But HTML would run, and
/// an image would be fetched from wherever the model chose, so text with either is shown as code.
fn quoted(text: &str) -> String {
    let quote: String = text.trim().lines().map(|line| format!("> {line}\n")).collect();
    let is_active = |event: Event| {
        matches!(event, Event::Html(_) | Event::InlineHtml(_) | Event::Start(Tag::Image { .. }))
    };
    if Parser::new(&sanitize(&quote)).any(is_active) { markdown_block("text", text) } else { quote }
}
