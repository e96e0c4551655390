//! Decides whether an action is done: by an option, a pattern or the user.

use shell_use_protocol::{Code, Error, Result};

use super::allowlist::{AllowPattern, Permission};
use super::display;
use super::user_input::UserInput;

const CANCELLED: &str = "refused: the person cancelled the turn";
const DRY_RUN: &str =
    "not done: this is a dry run. Go on as if it had worked, and say what you would do";
const NO_TERMINAL: &str =
    "refused: there is no terminal to ask at, and no --allow pattern or --yes covers it";
const ONE_COMMAND: &str =
    ". A pattern covers only one plain command, with no ; & | > $ or the like";

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum ConsentMode {
    Ask,
    Yes,
    DryRun,
}

pub struct ConsentPatterns {
    pub allow: Vec<AllowPattern>,
    pub deny: Vec<AllowPattern>,
}

impl std::fmt::Display for ConsentPatterns {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let [allow, deny] =
            [&self.allow, &self.deny].map(|all| Vec::from_iter(all.iter().map(|it| &it.text)));
        write!(f, "allow: {allow:?}\ndeny: {deny:?}")
    }
}

pub struct Consent {
    pub mode: ConsentMode,
    /// What ends a dry run.
    earlier_mode: ConsentMode,
    pub patterns: ConsentPatterns,
    pub user: Option<UserInput>,
    /// What the user has allowed for the rest of the run.
    always: Vec<Permission>,
    /// The titles of the actions that were not done.
    pub refused: Vec<String>,
}

impl Consent {
    pub fn new(mode: ConsentMode, patterns: ConsentPatterns, user: Option<UserInput>) -> Self {
        let earlier_mode = ConsentMode::Ask;
        Self { mode, earlier_mode, patterns, user, always: Vec::new(), refused: Vec::new() }
    }

    pub fn toggle_dry_run(&mut self) -> &'static str {
        if self.mode == ConsentMode::DryRun {
            self.mode = self.earlier_mode;
            return "dry run is off";
        }
        self.earlier_mode = std::mem::replace(&mut self.mode, ConsentMode::DryRun);
        "dry run is on"
    }

    pub fn forget_answers(&mut self) {
        self.always.clear();
    }

    pub fn check_denied(&mut self, permission: &Permission, title: &str) -> Result<()> {
        let Some(pattern) = self.patterns.deny.iter().find(|it| it.denies(permission)) else {
            return Ok(());
        };
        self.refused.push(title.into());
        Err(Error::usage(format!("refused: it matches the deny pattern '{}'", pattern.text)))
    }

    /// The error is for the model to read. It is `Cancelled` if the user pressed Ctrl+C or Ctrl+D.
    pub fn request(
        &mut self,
        permission: Permission,
        title: &str,
        diff: Option<&str>,
    ) -> Result<()> {
        self.check_denied(&permission, title)?;
        let is_covered = match self.mode {
            ConsentMode::Yes => true,
            ConsentMode::DryRun => false,
            ConsentMode::Ask => {
                permission == Permission::Harmless
                    || self.always.contains(&permission)
                    || self.patterns.allow.iter().any(|pattern| pattern.covers(&permission))
            }
        };
        if let Some(diff) = diff {
            display::diff(diff, is_covered);
        }
        if is_covered {
            return Ok(());
        }
        self.ask(permission).inspect_err(|_| self.refused.push(title.into()))
    }

    fn ask(&mut self, permission: Permission) -> Result<()> {
        if self.mode == ConsentMode::DryRun {
            return Err(Error::usage(DRY_RUN));
        }
        let Some(user) = &mut self.user else {
            let is_compound = permission.is_compound() && !self.patterns.allow.is_empty();
            return Err(Error::usage(
                [NO_TERMINAL, if is_compound { ONE_COMMAND } else { "" }].concat(),
            ));
        };
        let always = match permission {
            Permission::Command(_) => Some("this command"),
            Permission::Keys(_) => Some("keys to this program"),
            Permission::Write(_) => Some("this file"),
            Permission::ServerTool(_) => Some("this tool"),
            Permission::Web(_) => Some("this host"),
            Permission::Harmless | Permission::Other => None,
        };
        let offer = always.map(|what| format!("[a]lways for {what}, ")).unwrap_or_default();
        let question = format!("  Allow? [y]es, [N]o, {offer}or say why not: ");
        loop {
            let answer = user.answer(&question).map_err(|_| Code::Cancelled.error(CANCELLED))?;
            return match answer.trim().to_lowercase().as_str() {
                "y" | "yes" => Ok(()),
                "a" | "always" if always.is_none() => continue,
                "a" | "always" => {
                    self.always.push(permission);
                    Ok(())
                }
                "" | "n" | "no" => Err(Error::usage("refused by the person")),
                _ => {
                    Err(Error::usage(format!("refused by the person, who says: {}", answer.trim())))
                }
            };
        }
    }
}
