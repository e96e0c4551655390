//! Decides whether an action is done: by an option, a pattern or the user.

use tokio_util::sync::CancellationToken;

use super::allowlist::{AllowPattern, Permission};
use super::display::AgentDisplay;
use super::user_input::UserInput;
use crate::protocol::{Error, Result};

const ONE_COMMAND: &str =
    ". A pattern covers only one plain command, with no ; & | > $ or the like";

#[derive(Clone, Copy, PartialEq)]
pub enum ConsentMode {
    Ask,
    Yes,
    DryRun,
}

pub struct Consent {
    pub mode: ConsentMode,
    patterns: Vec<AllowPattern>,
    pub user: Option<UserInput>,
    pub display: AgentDisplay,
    /// What the user has allowed for the rest of the run.
    always: Vec<Permission>,
    /// The titles of the actions that were not done.
    pub refused: Vec<String>,
}

impl Consent {
    pub fn new(
        mode: ConsentMode,
        patterns: Vec<AllowPattern>,
        user: Option<UserInput>,
        display: AgentDisplay,
    ) -> Self {
        Self { mode, patterns, user, display, always: Vec::new(), refused: Vec::new() }
    }

    /// The error is for the model to read.
    pub fn request(
        &mut self,
        permission: Permission,
        title: &str,
        diff: Option<&str>,
        cancel: &CancellationToken,
    ) -> Result<()> {
        let is_covered = match self.mode {
            ConsentMode::Yes => true,
            ConsentMode::DryRun => false,
            ConsentMode::Ask => {
                permission == Permission::Harmless
                    || self.always.contains(&permission)
                    || self.patterns.iter().any(|pattern| pattern.covers(&permission))
            }
        };
        if let Some(diff) = diff {
            self.display.diff(diff, is_covered);
        }
        let verdict = match &mut self.user {
            _ if is_covered => Ok(()),
            _ if self.mode == ConsentMode::DryRun => Err(
                "not done: this is a dry run. Go on as if it had worked, and say what you would do"
                    .into(),
            ),
            Some(user) => ask(user, &permission, cancel).map(|always| {
                self.always.extend(always.then_some(permission));
            }),
            None => Err(format!(
                "refused: there is no terminal to ask at, and no --allow pattern or --yes covers it{}",
                if permission.is_compound() && !self.patterns.is_empty() {
                    ONE_COMMAND
                } else {
                    ""
                }
            )),
        };
        verdict.map_err(Error::usage).inspect_err(|_| self.refused.push(title.into()))
    }
}

/// Whether the yes holds for the rest of the run.
fn ask(
    user: &mut UserInput,
    permission: &Permission,
    cancel: &CancellationToken,
) -> Result<bool, String> {
    let always = match permission {
        Permission::Command(_) => Some("this command"),
        Permission::Keys(_) => Some("keys to this program"),
        Permission::Write(_) => Some("this file"),
        Permission::ServerTool(_) => Some("this tool"),
        Permission::Harmless | Permission::Other => None,
    };
    let offer = always.map(|what| format!("[a]lways for {what}, ")).unwrap_or_default();
    let question = format!("  Allow? [y]es, [N]o, {offer}or say why not: ");
    loop {
        let Ok(answer) = user.answer(&question) else {
            cancel.cancel();
            return Err("refused: the person cancelled the turn".into());
        };
        return match answer.trim().to_lowercase().as_str() {
            "y" | "yes" => Ok(false),
            "a" | "always" if always.is_some() => Ok(true),
            "a" | "always" => continue,
            "" | "n" | "no" => Err("refused by the person".into()),
            _ => Err(format!("refused by the person, who says: {}", answer.trim())),
        };
    }
}
