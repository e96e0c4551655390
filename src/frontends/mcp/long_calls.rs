//! Keeps a client from giving up on a call that waits for long.

use std::convert::Infallible;
use std::time::Duration;

use rmcp::RoleServer;
use rmcp::model::ProgressNotificationParam;
use rmcp::service::RequestContext;
use serde_json::json;
use shell_use_protocol::{Code, Error, ErrorData};
use shell_use_support::logging::LogFailure;
use tokio::time::{Instant, interval_at};

const PROGRESS_INTERVAL: Duration = Duration::from_secs(5);

/// Sends progress until it is dropped, if the client has asked for that.
pub async fn report_progress(request: &RequestContext<RoleServer>, limit: Duration) -> Infallible {
    let Some(token) = request.meta.get_progress_token() else {
        return std::future::pending().await;
    };
    let period = PROGRESS_INTERVAL.min(limit / 3);
    let started = Instant::now();
    let mut ticks = interval_at(started + period, period);
    loop {
        let seconds = (ticks.tick().await - started).as_secs_f64();
        let progress = ProgressNotificationParam::new(token.clone(), seconds)
            .with_message(format!("still waiting after {seconds:.0} s"));
        request.peer.notify_progress(progress).await.log_failure("send progress");
    }
}

/// For a wait that the server's limit has ended before its own timeout. `verb` is the call's.
pub fn still_running(error: Error, verb: &str, limit: Duration) -> Error {
    if error.code != Code::Timeout {
        return error;
    }
    let (output, data) = (error.output().map(String::from), error.data.clone());
    let advice = match data.as_deref() {
        Some(ErrorData::Exec(_)) => "go on with `exec --resume`",
        _ if ["wait", "expect", "read"].contains(&verb) => "repeat the call to go on waiting",
        _ => {
            "do not repeat the call; `wait input` goes on waiting, and `read` then gives the new output"
        }
    };
    let ms = limit.as_millis();
    let hint = format!("a call returns after {ms} ms, whatever its timeout; {advice}");
    let mut json = data.map_or(json!({}), |data| data.into_json());
    if json["status"].is_null() {
        json["status"] = "running".into();
    }
    error.with_hint(hint).with_data(ErrorData::Report { json, text: output })
}
