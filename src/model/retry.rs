//! When to try again, by the rules of the makers' own SDKs.

use std::time::{Duration, SystemTime};

use ureq::http::HeaderMap;

pub const MAX_ASKED_DELAY: Duration = Duration::from_secs(120);
const FIRST_DELAY_SECONDS: f64 = 0.5;
const MAX_DELAY_SECONDS: f64 = 8.0;

fn header<'a>(headers: &'a HeaderMap, name: &str) -> Option<&'a str> {
    Some(headers.get(name)?.to_str().ok()?.trim())
}

pub fn may_pass(status: u16, headers: &HeaderMap) -> bool {
    let told = header(headers, "x-should-retry").and_then(|value| value.parse().ok());
    told.unwrap_or(matches!(status, 408 | 409 | 429 | 500..))
}

pub fn asked_delay(headers: &HeaderMap, now: SystemTime) -> Option<Duration> {
    let number = |name, per_second: f64| {
        let number = header(headers, name)?.parse::<f64>().ok().filter(|number| *number >= 0.0)?;
        Some(Duration::try_from_secs_f64(number / per_second).unwrap_or(Duration::MAX))
    };
    let date = |name| httpdate::parse_http_date(header(headers, name)?).ok();
    // The service's own clock, where it gives it, since ours may differ.
    let until_date = || date("retry-after")?.duration_since(date("date").unwrap_or(now)).ok();
    number("retry-after-ms", 1000.0).or_else(|| number("retry-after", 1.0)).or_else(until_date)
}

/// With jitter, so that clients that failed together do not return together.
pub fn delay(retries_so_far: u8, asked: Option<Duration>) -> Duration {
    let seconds = (FIRST_DELAY_SECONDS * 2f64.powi(retries_so_far.into())).min(MAX_DELAY_SECONDS);
    asked.unwrap_or_else(|| Duration::from_secs_f64(seconds * (1.0 - fastrand::f64() / 4.0)))
}
