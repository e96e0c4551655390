//! Asks for the service and the model when none is configured.

use shell_use_protocol::{Code, Result};
use toml_edit::value;

use super::config_file::ConfigDraft;
use super::display;
use super::user_input::UserInput;
use crate::llm::{BaseUrl, ModelChoice};

struct Service {
    name: &'static str,
    endpoint: &'static str,
    needs_url: bool,
}

#[rustfmt::skip]
const SERVICES: &[Service] = &[
    Service { name: "OpenAI", endpoint: "openai", needs_url: false },
    Service { name: "Anthropic", endpoint: "anthropic", needs_url: false },
    Service { name: "Another service with OpenAI's API, such as Ollama", endpoint: "openai", needs_url: true },
    Service { name: "Another service with Anthropic's API", endpoint: "anthropic", needs_url: true },
];

/// Saves the answers. The key is never asked for, since it belongs in the environment.
pub fn choose_model(user: &mut UserInput, mut draft: ConfigDraft) -> Result<ModelChoice> {
    display::note("No model is configured. Which service do you use?");
    for (number, service) in (1..).zip(SERVICES) {
        display::note(&format!("{number}. {}", service.name));
    }
    let numbered = |text: &str| SERVICES.get(text.parse::<usize>().ok()?.checked_sub(1)?);
    let service = ask(user, &format!("Service [1-{}]: ", SERVICES.len()), numbered)?;
    let url =
        |text: &str| BaseUrl::parse(text).inspect_err(display::error).ok().map(|_| value(text));
    let url = service.needs_url.then(|| ask(user, "Its URL: ", url)).transpose()?;
    let model = ask(user, "The model's name: ", |text| (!text.is_empty()).then(|| value(text)))?;
    draft.set(&["model"], "endpoint", value(service.endpoint))?;
    draft.set(&["model"], "base_url", url.unwrap_or_default())?;
    draft.set(&["model"], "model", model)?;
    let choice = draft.parse()?.model.choice();
    display::note(&draft.save()?);
    Ok(choice)
}

fn ask<T>(user: &mut UserInput, question: &str, parse: impl Fn(&str) -> Option<T>) -> Result<T> {
    loop {
        let answer = user.answer(question);
        let answer = answer.map_err(|_| Code::ModelNotConfigured.error("no model was chosen"))?;
        if let Some(parsed) = parse(answer.trim()) {
            return Ok(parsed);
        }
    }
}
