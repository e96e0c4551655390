//! The commands of the prompt.

use std::borrow::Cow;
use std::env;
use std::path::{Path, PathBuf};

use clap::ValueEnum;
use regex::regex;
use serde_json::json;
use shell_use_protocol::{Error, Result};
use shell_use_support::files;
use shell_use_support::text::{pluralize, truncate_middle};

use super::compact::CompactWhen;
use super::consent::ConsentMode;
use super::toolbox::edits;
use super::transcript::{self, Transcript, TranscriptEntry, TranscriptFile};
use super::{Agent, display, system_prompt};
use crate::llm::{ModelChoice, ModelEndpoint, ToolCall};

const BAR_CELLS: u64 = 30;
const PIN_PREVIEW_BYTES: usize = 70;

pub struct PromptCommand {
    pub name: &'static str,
    /// In brackets if they may be left out.
    pub arguments: &'static str,
    about: &'static str,
    /// Gets the rest of the line, and returns what to show.
    pub run: fn(&mut Agent, &str) -> Result<String>,
}

const fn command(
    name: &'static str,
    arguments: &'static str,
    about: &'static str,
    run: fn(&mut Agent, &str) -> Result<String>,
) -> PromptCommand {
    PromptCommand { name, arguments, about, run }
}

#[rustfmt::skip]
pub const COMMANDS: &[PromptCommand] = &[
    command("/help", "", "list these commands", |_, _| Ok(help())),
    command("/model", "[API] [NAME]", "show the model, or change it", Agent::change_model),
    command("/context", "", "show the tokens, the cost and what is pinned", |agent, _| Ok(agent.context_bar())),
    command("/compact", "", "summarise the conversation so far", |agent, _| agent.compact_now()),
    command("/clear", "", "forget the conversation, except what is pinned", |agent, _| agent.record(TranscriptEntry::Clear, "cleared")),
    command("/rewind", "[N]", "forget your last N requests and their replies", Agent::rewind),
    command("/pin", "[TEXT]", "keep TEXT, or your last request, word for word in the context", Agent::pin),
    command("/unpin", "[N]", "remove pin N, or the last pin", Agent::unpin),
    command("/undo", "", "undo the last file change", |agent, _| edits::undo_by_user(&agent.toolbox.project, &mut agent.transcript)),
    command("/trail", "[N]", "list the file changes so far, or show change N", Agent::trail),
    command("/read", "PATH", "show the model a file", |agent, path| agent.use_tool("read_file", "path", &unquoted(path))),
    command("/run", "COMMAND", "run a command, and show the model its output", |agent, line| agent.use_tool("exec", "command", line)),
    command("/browse", "URL", "show the model a web page", |agent, url| agent.use_tool("read_url", "url", url)),
    command("/search", "WORDS", "show the model the results of a web search", |agent, words| agent.use_tool("web_search", "query", words)),
    command("/cd", "[DIR]", "show the project's folder, or change it", Agent::change_folder),
    command("/allow", "[PATTERN]", "list the allow and deny patterns, or allow one for this run", Agent::allow),
    command("/dry-run", "", "turn dry run on or off", |agent, _| Ok(agent.toolbox.consent.toggle_dry_run().into())),
    command("/system", "[FILE]", "show the system prompt, or take the persona from a file", Agent::change_persona),
    command("/persona", "[NAME]", "list the named personas, or take one", Agent::choose_persona),
    command("/format", "[text|json [SCHEMA]]", "show the format of the answers, or change it", Agent::change_format),
    command("/config", "[KEY=VALUE]", "show the settings, or change and save one", Agent::configure),
    command("/mcp", "[add NAME COMMAND|URL] [remove NAME]", "list the tools of the MCP servers, or add or remove a server", Agent::manage_servers),
    command("/new", "", "start another transcript", |agent, _| {
        let mut new = Transcript::create(&agent.home, agent.toolbox.project.root(), None, &agent.keys)?;
        agent.transcript.state.persona.clone().map_or(Ok(()), |text| new.record(TranscriptEntry::Persona { text }))?;
        agent.switch_to(new)
    }),
    command("/tag", "[NAME] [-NAME]", "show this transcript's tags, or add or remove some", Agent::tag),
    command("/sessions", "[TAG]", "list the transcripts, or those with a tag", |agent, tag| {
        Ok(transcript::list::all(&agent.home, Some(tag).filter(|it| !it.is_empty())).plain.unwrap_or_default())
    }),
    command("/load", "ID", "continue another transcript", |agent, id| {
        agent.switch_to(Transcript::resume(&agent.home, &agent.other_transcript(id)?, &agent.keys)?)
    }),
    command("/branch", "", "continue in a copy of this transcript", |agent, _| {
        agent.switch_to(Transcript::fork(&agent.home, &agent.transcript.id, &agent.keys)?)
    }),
    command("/delete", "ID", "delete another transcript", |agent, id| {
        let id = agent.other_transcript(id)?;
        Transcript::delete(&agent.home, &id, &agent.keys).map(|()| format!("deleted {id}"))
    }),
    command("/export", "[FILE]", "save this transcript as Markdown", Agent::export),
    command("/exit", "", "quit (or press Ctrl+D)", |_, _| Ok(String::new())),
];

fn help() -> String {
    let line = |it: &PromptCommand| {
        format!("{:22} {}\n", format!("{} {}", it.name, it.arguments), it.about)
    };
    COMMANDS.iter().map(line).collect::<String>()
        + "Anything else goes to the model. Ctrl+C cancels its turn."
}

/// A command line would need the quotes, so people type them here too.
pub fn unquoted(text: &str) -> Cow<'_, str> {
    regex!(r#"^'([^']*)'$|^"([^"]*)"$"#).replace(text, "$1$2")
}

/// From 1 to `most`.
fn number(text: &str, default: usize, most: usize, noun: &str) -> Result<usize> {
    let given = if text.is_empty() { Some(default) } else { text.parse().ok() };
    given.filter(|it| (1..=most).contains(it)).ok_or_else(|| {
        Error::usage(format!(
            "give a number from 1 up; the conversation has {}",
            pluralize(most as u64, noun)
        ))
    })
}

impl Agent {
    fn record(&mut self, entry: TranscriptEntry, done: &str) -> Result<String> {
        self.transcript.record(entry).map(|()| done.into())
    }

    fn change_model(&mut self, choice: &str) -> Result<String> {
        let (endpoint, name) = match choice.split_whitespace().collect::<Vec<_>>()[..] {
            [] => return Ok(self.model.to_string()),
            [name] => (None, name),
            [api, name] => {
                let unknown = |_| Error::usage("the API is openai, openai-responses or anthropic");
                (Some(ModelEndpoint::from_str(api, true).map_err(unknown)?), name)
            }
            _ => return Err(Error::usage("give a model's name, or an API and a name")),
        };
        self.model = self.model.switch_to(ModelChoice {
            endpoint,
            base_url: None,
            model: Some(name.into()),
        })?;
        self.record(TranscriptEntry::Model(self.model.choice()), &self.model.to_string())
    }

    fn context_bar(&self) -> String {
        let (size, most) = (self.context_size(), self.model.context_tokens());
        let full = (size.min(most).saturating_mul(BAR_CELLS) / most) as usize;
        let bar = "█".repeat(full) + &"░".repeat(BAR_CELLS as usize - full);
        let pins = (1..).zip(&self.transcript.state.pins);
        let pins = pins.map(|(number, text)| {
            format!("\npin {number}: {}", truncate_middle(text, PIN_PREVIEW_BYTES))
        });
        format!(
            "{bar} {size} of {most} tokens\nthis transcript has used {}{}",
            self.transcript.state.usage,
            pins.collect::<String>()
        )
    }

    fn compact_now(&mut self) -> Result<String> {
        self.begin_turn()?;
        let before = self.context_size();
        Ok(match self.compact(CompactWhen::Now) {
            Ok(true) => {
                format!("the context went from {before} to about {} tokens", self.context_size())
            }
            Ok(false) => "there is nothing to summarise".into(),
            Err(error) => self.show_turn_end(error.into()),
        })
    }

    fn rewind(&mut self, count: &str) -> Result<String> {
        let turns =
            number(count, 1, self.transcript.state.turn_starts.len(), "unsummarised request")?;
        self.record(
            TranscriptEntry::Rewind { turns },
            "rewound; files were not restored, so use /undo to revert a file change",
        )
    }

    fn pin(&mut self, text: &str) -> Result<String> {
        let text = Some(text.to_owned()).filter(|it| !it.is_empty()).or(self
            .transcript
            .state
            .goals
            .last()
            .cloned());
        let text = text.ok_or(Error::usage("there is no request to pin yet"))?;
        self.record(TranscriptEntry::Pin { text }, "pinned")
    }

    fn unpin(&mut self, which: &str) -> Result<String> {
        let count = self.transcript.state.pins.len();
        let text = self.transcript.state.pins[number(which, count, count, "pin")? - 1].clone();
        self.record(TranscriptEntry::Unpin { text }, "unpinned")
    }

    /// The user has typed it, so nobody is asked.
    fn use_tool(&mut self, name: &str, parameter: &str, value: &str) -> Result<String> {
        self.begin_turn()?;
        let call = ToolCall {
            id: String::new(),
            name: name.into(),
            arguments: json!({ parameter: value }).to_string(),
        };
        let mode = self.toolbox.consent.mode;
        if mode == ConsentMode::Ask {
            self.toolbox.consent.mode = ConsentMode::Yes;
        }
        let result = self.run_tool(&call, false);
        self.toolbox.consent.mode = mode;
        let text = format!(
            "The person has used {name} {}, with this result:\n{}",
            call.arguments, result.text
        );
        self.record(
            TranscriptEntry::Note { text },
            "the model will see that with your next request",
        )
    }

    fn change_folder(&mut self, folder: &str) -> Result<String> {
        if !folder.is_empty() {
            let folder = &*unquoted(folder);
            let home = folder.strip_prefix('~').zip(env::home_dir());
            let folder =
                home.map_or(folder.into(), |(rest, home)| home.join(rest.trim_start_matches('/')));
            self.enter(&folder)?;
            self.transcript
                .record(TranscriptEntry::Project { path: self.toolbox.project.root().into() })?;
        }
        Ok(self.toolbox.project.root().display().to_string())
    }

    fn allow(&mut self, pattern: &str) -> Result<String> {
        let patterns = &mut self.toolbox.consent.patterns;
        let pattern = unquoted(pattern);
        if !pattern.is_empty() && patterns.allow.iter().all(|it| it.text != pattern) {
            patterns.allow.push(pattern.parse()?);
        }
        Ok(patterns.to_string())
    }

    fn change_persona(&mut self, file: &str) -> Result<String> {
        if file.is_empty() {
            return Ok(self.system.clone());
        }
        self.transcript.record(TranscriptEntry::Persona {
            text: system_prompt::read_persona(Path::new(&*unquoted(file)))?,
        })?;
        self.enter(".".as_ref()).map(|()| "the persona is changed".into())
    }

    fn tag(&mut self, names: &str) -> Result<String> {
        let mut tags = self.transcript.state.tags.clone();
        for name in names.split_whitespace() {
            match name.strip_prefix('-') {
                Some(name) => tags.remove(name),
                None => tags.insert(name.into()),
            };
        }
        let listed = Vec::from_iter(tags.clone()).join(" ");
        if tags != self.transcript.state.tags {
            self.transcript.record(TranscriptEntry::Tags { tags })?;
        }
        Ok(if listed.is_empty() { "no tags".into() } else { format!("tags: {listed}") })
    }

    fn trail(&mut self, which: &str) -> Result<String> {
        let edits = &self.transcript.state.edits;
        if !which.is_empty() {
            let edit = &edits[number(which, 1, edits.len(), "file change")? - 1];
            display::diff(&edit.diff(), false);
            return Ok(edit.path.clone());
        }
        let lines = (1..).zip(edits).map(|(number, edit)| {
            let diff = edit.diff();
            let [added, removed] =
                ['+', '-'].map(|sign| diff.lines().filter(|it| it.starts_with(sign)).count());
            let verb = if edit.before.is_some() { "changed" } else { "created" };
            format!("{number}. {verb} {} (+{added} -{removed})", edit.path)
        });
        Ok(lines.reduce(|all, line| all + "\n" + &line).unwrap_or("no file changes".into()))
    }

    fn other_transcript(&self, name: &str) -> Result<String> {
        let id = transcript::find(&self.home, name)?;
        if id == self.transcript.id {
            Err(Error::usage("that is the current transcript"))
        } else {
            Ok(id)
        }
    }

    fn switch_to(&mut self, transcript: Transcript) -> Result<String> {
        let earlier = std::mem::replace(&mut self.transcript, transcript);
        if let Err(error) = self.enter(&self.transcript.state.project.clone()) {
            self.transcript = earlier;
            return Err(error);
        }
        earlier.discard_if_empty();
        self.transcript.close_open_calls()?;
        if self.transcript.state.choice != self.model.choice() {
            self.transcript.record(TranscriptEntry::Model(self.model.choice()))?;
        }
        Ok(format!(
            "transcript {}, in {}",
            self.transcript.id,
            self.toolbox.project.root().display()
        ))
    }

    fn export(&mut self, file: &str) -> Result<String> {
        let id = &self.transcript.id;
        let path = PathBuf::from(if file.is_empty() {
            format!("transcript-{id}.md")
        } else {
            file.into()
        });
        if !file.is_empty() && path.exists() {
            return Err(Error::usage(format!("{file} exists already")));
        }
        let page = transcript::markdown::render(&TranscriptFile::read(&self.home, id)?);
        files::replace(&path, format!("{page}\n").as_bytes())
            .map(|()| format!("wrote {}", path.display()))
    }
}
