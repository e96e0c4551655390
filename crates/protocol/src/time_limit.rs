//! How long each request may take. The engine waits by this table, and the client expects by it.

use std::time::Duration;

use crate::{
    AwaitReaction, CheckHealth, ExecOptions, Expect, FinishWork, Integrate, ReadOutput, SendInput,
    TakeSnapshot, TimeoutClass, Timeouts, Wait, WaitAny,
};

/// A person is slower than a program.
const DETACH_TIMEOUT_MS: u64 = 600_000;

pub trait TimeLimit {
    /// The request's own timeout, or else that of its class.
    fn time_limit(&self, timeouts: &Timeouts) -> Duration;
}

impl TimeLimit for Wait {
    fn time_limit(&self, timeouts: &Timeouts) -> Duration {
        let (class, own) = match *self {
            Self::Text(ref it) => (TimeoutClass::Text, it.timeout),
            Self::Title(ref it) => (TimeoutClass::Text, it.timeout),
            Self::Clipboard { timeout, .. } => (TimeoutClass::Text, timeout),
            Self::Idle { timeout, .. } => (TimeoutClass::Idle, timeout),
            Self::Command(timeout) | Self::Input(timeout) => (TimeoutClass::Command, timeout),
            Self::Exit(timeout) => (TimeoutClass::Exit, timeout),
            Self::Ready(timeout) => (TimeoutClass::Ready, timeout),
            Self::Detach(own) => return timeouts.capped(own.timeout.unwrap_or(DETACH_TIMEOUT_MS)),
        };
        timeouts.resolve(class, own)
    }
}

impl TimeLimit for Expect {
    fn time_limit(&self, timeouts: &Timeouts) -> Duration {
        let (class, own) = match self {
            Self::Text { condition, .. } => (TimeoutClass::Text, condition.timeout),
            Self::Title(it) => (TimeoutClass::Text, it.timeout),
            Self::Cursor(it) => (TimeoutClass::Text, it.timeout),
            Self::Bell { timeout, .. } | Self::Mode { timeout, .. } => {
                (TimeoutClass::Text, *timeout)
            }
            Self::ExitCode { timeout, .. } => (TimeoutClass::Command, *timeout),
            Self::Output(it) => (TimeoutClass::Command, it.timeout),
        };
        timeouts.resolve(class, own)
    }
}

impl SendInput {
    /// For the program to take the input, before any wait for what it does with it.
    pub fn delivery_limit(&self, timeouts: &Timeouts) -> Duration {
        timeouts.resolve(TimeoutClass::Text, self.options.timeout())
    }
}

impl TimeLimit for SendInput {
    fn time_limit(&self, timeouts: &Timeouts) -> Duration {
        if self.waits() {
            timeouts.resolve(TimeoutClass::Command, self.options.timeout())
        } else {
            self.delivery_limit(timeouts)
        }
    }
}

impl TimeLimit for ReadOutput {
    fn time_limit(&self, timeouts: &Timeouts) -> Duration {
        timeouts.resolve(
            if self.wait { TimeoutClass::Command } else { TimeoutClass::Text },
            self.timeout,
        )
    }
}

/// For the requests that have one class, and a field `timeout`.
macro_rules! in_class {
    ($class:ident: $($request:ty),*) => {$(
        impl TimeLimit for $request {
            fn time_limit(&self, timeouts: &Timeouts) -> Duration {
                timeouts.resolve(TimeoutClass::$class, self.timeout)
            }
        }
    )*};
}

in_class!(Command: ExecOptions, WaitAny);
in_class!(Text: AwaitReaction, CheckHealth, FinishWork, Integrate, TakeSnapshot);
