//! `read_url` and `web_search`.

use std::io::Read;
use std::net::{IpAddr, Ipv4Addr};
use std::time::Duration;
use std::{fmt, io};

use clap::Subcommand;
use encoding_rs::{Encoding, UTF_8};
use percent_encoding::{NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};
use regex::regex;
use serde::Deserialize;
use serde_json::Value;
use shell_use_protocol::{Code, Error, Result, quote};
use ureq::Agent;
use ureq::config::Config;
use ureq::http::Uri;
use ureq::unversioned::resolver::{DefaultResolver, ResolvedSocketAddrs, Resolver};
use ureq::unversioned::transport::{DefaultConnector, NextTimeout};

use super::{Toolbox, on_thread};
use crate::frontends::agent::allowlist::Permission;
use crate::llm;

const DEFAULT_SEARCH: &str = "https://html.duckduckgo.com/html/?q={query}";
const TIMEOUT: Duration = Duration::from_secs(30);
const MAX_REDIRECTS: u32 = 5;
const MAX_PAGE_BYTES: u64 = 4 << 20;
const MAX_RESULT_BYTES: usize = 24 << 10;

#[derive(Debug, Subcommand)]
#[command(rename_all = "snake_case")]
pub enum WebVerb {
    /// Read a web page as text
    ReadUrl {
        /// It starts with https:// or http://
        url: String,
        /// Skip this many bytes of the text
        #[arg(long, default_value_t = 0)]
        offset: usize,
    },
    /// Search the web
    WebSearch {
        /// A few words
        query: String,
    },
}

/// The `[agent.web]` table.
#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct WebSettings {
    /// With `{query}` in it.
    search_url: Option<String>,
    /// They may be read, though their addresses are not public.
    private_hosts: Vec<String>,
}

impl Toolbox {
    pub(super) fn browse(&mut self, verb: WebVerb, title: &str) -> Result<String> {
        let mut allowed = self.web.private_hosts.clone();
        let (url, offset) = match &verb {
            WebVerb::ReadUrl { url, offset } => (url.trim().to_owned(), *offset),
            WebVerb::WebSearch { query } => {
                let url = self.web.search_url.as_deref().unwrap_or(DEFAULT_SEARCH);
                if !url.contains("{query}") {
                    return Err(Error::usage("search_url in the config has no {query}"));
                }
                (
                    url.replace(
                        "{query}",
                        &utf8_percent_encode(query, NON_ALPHANUMERIC).to_string(),
                    ),
                    0,
                )
            }
        };
        let uri =
            url.parse::<Uri>().ok().filter(|it| matches!(it.scheme_str(), Some("http" | "https")));
        let uri = uri.ok_or(Error::usage("that is not an http:// or https:// address"))?;
        let is_search = matches!(verb, WebVerb::WebSearch { .. });
        allowed.extend((is_search && self.web.search_url.is_some()).then(|| host_of(&uri)));
        self.consent.request(Permission::Web(host_of(&uri)), title, None)?;
        let text = on_thread(&self.cancel, move || fetch(uri, allowed))?;
        excerpt(&if is_search { search_results(&text) } else { text }, offset)
    }
}

fn host_of(uri: &Uri) -> String {
    uri.host().unwrap_or_default().trim_matches(['[', ']', '.']).to_ascii_lowercase()
}

/// The check is made on the very addresses that are then connected to, and so at each redirect too.
#[derive(Debug)]
struct PublicResolver {
    allowed: Vec<String>,
}

impl Resolver for PublicResolver {
    fn resolve(
        &self,
        uri: &Uri,
        config: &Config,
        timeout: NextTimeout,
    ) -> Result<ResolvedSocketAddrs, ureq::Error> {
        let (addresses, host) =
            (DefaultResolver::default().resolve(uri, config, timeout)?, host_of(uri));
        if addresses.iter().all(|it| is_public(it.ip()))
            || self.allowed.iter().any(|it| it.eq_ignore_ascii_case(&host))
        {
            return Ok(addresses);
        }
        let why = format!(
            "refused: {host} has a private address, and is not among private_hosts in the config"
        );
        Err(io::Error::other(why).into())
    }
}

fn is_public(address: IpAddr) -> bool {
    let embedded = |high: u16, low: u16| {
        is_public(Ipv4Addr::from(u32::from(high) << 16 | u32::from(low)).into())
    };
    match address.to_canonical() {
        IpAddr::V4(ip) => {
            let is_special = matches!(
                ip.octets(),
                [0 | 224.., ..] | [100, 64..128, ..] | [192, 0, 0, _] | [198, 18 | 19, ..]
            );
            !(is_special || ip.is_private() || ip.is_loopback() || ip.is_link_local())
        }
        IpAddr::V6(ip) => match ip.segments() {
            // NAT64 and 6to4 lead to an IPv4 address.
            [0x64, 0xff9b, 0, 0, 0, 0, high, low] | [0x2002, high, low, ..] => embedded(high, low),
            [0x2001, 0, ..] => false,
            [first, ..] => first >> 13 == 1,
        },
    }
}

fn fetch(uri: Uri, allowed: Vec<String>) -> Result<String> {
    // A proxy would look the host up itself, past the check. Plain HTTP may redirect to HTTPS.
    let config = llm::http_config(true, TIMEOUT).or_else(|error| match uri.scheme_str() {
        Some("http") => llm::http_config(false, TIMEOUT),
        _ => Err(error),
    })?;
    let config =
        config.proxy(None).max_redirects(MAX_REDIRECTS).timeout_global(Some(TIMEOUT)).build();
    let agent = Agent::with_parts(config, DefaultConnector::default(), PublicResolver { allowed });
    let failed =
        |cause: &dyn fmt::Display| Code::CannotRead.error(format!("cannot read the page: {cause}"));
    let (head, body) = agent.get(uri).call().map_err(|it| failed(&it))?.into_parts();
    if !head.status.is_success() {
        return Err(failed(&format_args!("HTTP {}", head.status)));
    }
    let kind = body.mime_type().unwrap_or("text/plain").to_ascii_lowercase();
    if !regex!("^text/|json|xml|javascript").is_match(&kind) {
        return Err(failed(&format_args!("it is {}, not text", quote(&kind))));
    }
    let charset = body.charset().and_then(|label| Encoding::for_label(label.as_bytes()));
    let mut bytes = Vec::new();
    body.into_reader().take(MAX_PAGE_BYTES).read_to_end(&mut bytes).map_err(|it| failed(&it))?;
    let (text, ..) = charset.unwrap_or(UTF_8).decode(&bytes);
    let text = if kind.contains("html") { nanohtml2text::html2text(&text) } else { text.into() };
    let cut = if bytes.len() as u64 == MAX_PAGE_BYTES {
        "\n[the rest of the page is past the limit]"
    } else {
        ""
    };
    Ok(regex!(r"\r?\n(\s*\n)+").replace_all(text.trim(), "\n\n").replace("\r\n", "\n") + cut)
}

/// From SearXNG's JSON, or from a page.
fn search_results(text: &str) -> String {
    if let Some(results) =
        serde_json::from_str::<Value>(text).ok().as_ref().and_then(|it| it["results"].as_array())
    {
        let lines = |result: &Value| {
            ["title", "url", "content"].map(|it| result[it].as_str().unwrap_or_default()).join("\n")
        };
        return results.iter().map(lines).collect::<Vec<_>>().join("\n\n");
    }
    // DuckDuckGo's links lead through itself.
    let target =
        |link: &regex::Captures| percent_decode_str(&link[1]).decode_utf8_lossy().into_owned();
    regex!(r"//duckduckgo\.com/l/\?uddg=([^&\s)]+)[^\s)]*").replace_all(text, target).into()
}

fn excerpt(text: &str, offset: usize) -> Result<String> {
    if offset > text.len() {
        return Err(Error::usage(format!("the text has only {} bytes", text.len())));
    }
    let [start, end] = [offset, offset + MAX_RESULT_BYTES].map(|at| text.floor_char_boundary(at));
    let more = (end < text.len())
        .then(|| format!("\n[{} bytes in all; `read_url` goes on with offset={end}]", text.len()));
    Ok(text[start..end].to_owned() + &more.unwrap_or_default())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_public_addresses_pass() {
        let private = "0.0.0.0 10.1.2.3 100.64.0.1 127.0.0.2 169.254.1.1 172.31.0.1 192.168.0.1 198.18.0.1 224.0.0.1 \
                   255.255.255.255 :: ::1 ::ffff:10.0.0.1 ::10.0.0.1 64:ff9b::a00:1 2002:7f00:1:: 2001::1 fd00::1 fe80::1 ff02::1";
        for (addresses, expected) in [
            (private, false),
            ("203.0.113.7 172.32.0.1 100.128.0.1 2001:db8::1 64:ff9b::cb00:7107", true),
        ] {
            for address in addresses.split_whitespace() {
                assert_eq!(is_public(address.parse().unwrap()), expected, "{address}");
            }
        }
    }
}
