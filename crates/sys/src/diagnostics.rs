//! What `doctor` learns of the system, in the same form on every platform.

use std::io;

use portable_pty::PtySize;

/// So many of something, out of a limit.
#[derive(Debug, Clone, Copy)]
pub struct Quota {
    pub used: u64,
    pub limit: u64,
}

impl Quota {
    pub fn free(self) -> u64 {
        self.limit.saturating_sub(self.used)
    }
}

/// How to get a program or a font that only some verbs need, in the words of one system.
pub struct InstallAdvice {
    pub ffmpeg: &'static str,
    pub cjk_font: &'static str,
    pub emoji_font: &'static str,
}

pub const INSTALL_ADVICE: InstallAdvice = if cfg!(windows) {
    InstallAdvice {
        ffmpeg: "run `winget install Gyan.FFmpeg`",
        cjk_font: "add that language's supplemental fonts under Optional features in Settings",
        emoji_font: "install one, such as Noto Color Emoji",
    }
} else if cfg!(target_os = "macos") {
    InstallAdvice {
        ffmpeg: "run `brew install ffmpeg`",
        cjk_font: "install one, such as Homebrew's font-noto-sans-cjk",
        emoji_font: "install one, such as Homebrew's font-noto-color-emoji",
    }
} else {
    InstallAdvice {
        ffmpeg: "install ffmpeg",
        cjk_font: "install one, such as Debian's fonts-noto-cjk",
        emoji_font: "install one, such as Debian's fonts-noto-color-emoji",
    }
};

pub struct Ownership {
    pub user: u32,
    pub is_own: bool,
    pub mode: u32,
}

/// Opens a terminal as a session does, and closes it.
pub fn try_opening_pty() -> io::Result<()> {
    super::pty_system().openpty(PtySize::default()).map(drop).map_err(io::Error::other)
}

/// Only Linux has /proc to ask.
#[cfg(not(target_os = "linux"))]
mod without_proc {
    use super::{Quota, io};

    pub fn process_quota() -> Option<Quota> {
        None
    }

    pub fn pty_quota() -> Option<Quota> {
        None
    }

    pub fn try_inspecting_child() -> io::Result<()> {
        Err(io::ErrorKind::Unsupported.into())
    }

    pub fn missing_kernel_features() -> Vec<crate::MissingFeature> {
        Vec::new()
    }

    pub fn ptrace_scope() -> Option<u64> {
        None
    }
}

#[cfg(not(target_os = "linux"))]
pub use self::without_proc::*;
