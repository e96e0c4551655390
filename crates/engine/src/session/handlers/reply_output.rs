//! Puts the output that a session has chosen into its reply.

use shell_use_protocol::{ErrorData, ExecResult, InputResult, OutputLimit, Result};

use super::handler::SessionHandler;
use crate::session::output::{Collected, OutputCollector, OutputForm, Spool};

pub trait HasOutput {
    fn set_output(&mut self, output: Collected);
}

impl HasOutput for ExecResult {
    fn set_output(&mut self, output: Collected) {
        self.output = output.text;
        self.printed = output.printed;
        self.truncated = output.truncated;
        self.invalid_utf8 = output.has_invalid_utf8;
    }
}

impl HasOutput for InputResult {
    fn set_output(&mut self, output: Collected) {
        self.output = output.text;
        self.truncated = output.truncated;
        self.invalid_utf8 = output.has_invalid_utf8;
    }
}

impl SessionHandler {
    pub(super) fn collector(&self, OutputLimit { max_output }: OutputLimit) -> OutputCollector {
        OutputCollector::new(move || OutputForm::text(max_output, None))
    }

    pub(super) fn exact_collector(&self) -> OutputCollector {
        let (files, secrets) = (self.session.files.clone(), self.session.secrets.clone());
        OutputCollector::new(move || OutputForm::Bytes(Spool::new(files.clone(), secrets.clone())))
    }
}

/// A call that has asked for more than can be given fails. `as_data` keeps the rest of its result.
pub async fn with_output<T: HasOutput>(
    result: Result<T>,
    collector: OutputCollector,
    as_data: fn(T) -> ErrorData,
) -> Result<T> {
    let Some(mut output) = collector.collect().await else { return result };
    let shortfall = output.shortfall.take();
    match result {
        Ok(mut reply) => {
            reply.set_output(output);
            match shortfall {
                Some(error) => Err(error.with_data(as_data(reply))),
                None => Ok(reply),
            }
        }
        Err(mut error) => {
            match error.data.as_deref_mut() {
                Some(ErrorData::Exec(data)) => data.set_output(output),
                Some(ErrorData::Input(data)) => data.set_output(output),
                _ => return Err(error),
            }
            error.message.extend(shortfall.map(|shortfall| format!("; {shortfall}")));
            Err(error)
        }
    }
}
