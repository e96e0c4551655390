//! What a front end's callers call their sessions, in an engine that others may share.

use shell_use_protocol::{Result, SessionFilter, SessionName};

use super::OwnedSessions;

/// Parts a session's name in a script from the id of its run.
pub const RUN_SEPARATOR: char = '@';

#[derive(Debug, Clone, Default)]
pub enum SessionNames {
    /// They are the engine's own.
    #[default]
    Plain,
    /// Each ends in the id of a run, which sees only its own sessions.
    Run {
        id: String,
        /// The one session of someone else's that the run may use.
        borrowed: Option<SessionName>,
    },
    /// A client gets each session that it opens, and verbs that act on all sessions act on those.
    Owned(OwnedSessions),
}

impl SessionNames {
    pub fn of_run(id: String) -> Self {
        Self::Run { id, borrowed: None }
    }

    pub fn is_run(&self) -> bool {
        matches!(self, Self::Run { .. })
    }

    pub fn owned(&self) -> Option<&OwnedSessions> {
        if let Self::Owned(owned) = self { Some(owned) } else { None }
    }

    /// The engine's name for what a caller calls `name`.
    pub fn session(&self, name: SessionName) -> Result<SessionName> {
        match self {
            Self::Plain => Ok(name),
            Self::Owned(owned) => Ok(owned.real_name(name)),
            Self::Run { borrowed: Some(borrowed), .. }
                if name == *borrowed || name == SessionName::default() =>
            {
                Ok(borrowed.clone())
            }
            Self::Run { id, .. } => format!("{name}{RUN_SEPARATOR}{id}").parse(),
        }
    }

    /// With no names, every session that the caller may know of.
    pub fn filter(&self, names: Vec<SessionName>) -> Result<SessionFilter> {
        Ok(match self {
            _ if !names.is_empty() => {
                let names = names.into_iter().map(|name| self.session(name));
                SessionFilter { names: names.collect::<Result<_>>()?, suffix: None }
            }
            Self::Run { id, borrowed } => SessionFilter {
                names: borrowed.iter().cloned().collect(),
                suffix: Some(format!("{RUN_SEPARATOR}{id}")),
            },
            Self::Plain | Self::Owned(_) => SessionFilter { names, suffix: Some(String::new()) },
        })
    }

    /// What the caller calls a session of the engine, if it may know of it.
    pub fn visible_name(&self, session: &SessionName) -> Option<SessionName> {
        match self {
            Self::Owned(owned) => Some(owned.visible_name(session)),
            Self::Run { borrowed, .. } if borrowed.as_ref() == Some(session) => borrowed.clone(),
            _ => self.own_name(session.as_str())?.parse().ok(),
        }
    }

    /// A run's name for a session of the engine, if that is its own.
    pub fn own_name<'a>(&self, session: &'a str) -> Option<&'a str> {
        let Self::Run { id, .. } = self else { return Some(session) };
        session.strip_suffix(id)?.strip_suffix(RUN_SEPARATOR)
    }
}
