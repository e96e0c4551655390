//! When to try again, by the rules of OpenAI's and Anthropic's own SDKs.

use std::time::{Duration, SystemTime};

use ureq::http::HeaderMap;

pub const MAX_RETRY_AFTER: Duration = Duration::from_secs(120);
const FIRST_DELAY_SECONDS: f64 = 0.5;
const MAX_DELAY_SECONDS: f64 = 8.0;

fn header<'a>(headers: &'a HeaderMap, name: &str) -> Option<&'a str> {
    Some(headers.get(name)?.to_str().ok()?.trim())
}

pub fn is_retryable(status: u16, headers: &HeaderMap) -> bool {
    let told = header(headers, "x-should-retry").and_then(|value| value.parse().ok());
    told.unwrap_or(matches!(status, 408 | 409 | 429 | 500..))
}

pub fn retry_after(headers: &HeaderMap, now: SystemTime) -> Option<Duration> {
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

#[cfg(test)]
mod tests {
    use super::*;

    fn asked(headers: &[(&'static str, &str)]) -> Option<f64> {
        let headers =
            headers.iter().map(|(name, value)| (name.parse().unwrap(), value.parse().unwrap()));
        let now = httpdate::parse_http_date("Sun, 06 Nov 1994 08:49:00 GMT").unwrap();
        retry_after(&headers.collect(), now).map(|delay| delay.as_secs_f64())
    }

    #[test]
    fn a_delay_is_asked_for_in_milliseconds_seconds_or_as_a_date() {
        assert_eq!(asked(&[("retry-after", "7"), ("retry-after-ms", "250")]), Some(0.25));
        assert_eq!(asked(&[("retry-after", "1.5"), ("retry-after-ms", "-1")]), Some(1.5));
        let date = ("retry-after", "Sun, 06 Nov 1994 08:49:37 GMT");
        assert_eq!(asked(&[date]), Some(37.0));
        assert_eq!(asked(&[date, ("date", "Sun, 06 Nov 1994 08:49:30 GMT")]), Some(7.0));
        assert!(asked(&[("retry-after", "1e999")]) > Some(1e9));
        for useless in ["", "soon", "NaN", "-3", "Sun, 06 Nov 1994 08:00:00 GMT"] {
            assert_eq!(asked(&[("retry-after", useless)]), None, "{useless}");
        }
    }

    #[test]
    fn the_delay_doubles_up_to_a_limit() {
        for (retries, most) in [(0, 0.5), (1, 1.0), (4, 8.0), (255, 8.0)] {
            assert!((most * 0.75..=most).contains(&delay(retries, None).as_secs_f64()));
        }
    }
}
