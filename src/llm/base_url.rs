//! A service's address.

use std::fmt;
use std::net::IpAddr;

use shell_use_protocol::{Error, Result};
use ureq::http::Uri;

#[derive(Debug, Clone)]
pub struct BaseUrl(Uri);

impl BaseUrl {
    /// The errors do not repeat the address, which may hold a secret.
    pub fn parse(text: &str) -> Result<Self> {
        let refuse =
            |why: &str, hint| Err(Error::usage(format!("the base URL {why}")).with_hint(hint));
        const EXAMPLE: &str = "write it like http://localhost:8080/v1";
        const KEYS: &str = "a key goes in OPENAI_API_KEY or ANTHROPIC_API_KEY";
        let Ok(uri) = text.trim().parse::<Uri>() else { return refuse("is not a URL", EXAMPLE) };
        let (Some("http" | "https"), Some(authority)) = (uri.scheme_str(), uri.authority()) else {
            return refuse("must start with http:// or https://", EXAMPLE);
        };
        if authority.as_str().contains('@') {
            return refuse("must not contain a user or a password", KEYS);
        }
        if text.contains(['?', '#']) {
            return refuse("must not contain a query or a fragment", KEYS);
        }
        let (host, port) = (authority.host(), authority.port_u16());
        if host.is_empty() || (port.is_none() && authority.as_str() != host) {
            return refuse("has a bad host or port", EXAMPLE);
        }
        Ok(Self(uri))
    }

    fn host(&self) -> String {
        self.0.host().unwrap_or_default().trim_matches(['[', ']', '.']).to_ascii_lowercase()
    }

    pub fn has_host_of(&self, other: &str) -> bool {
        Self::parse(other).is_ok_and(|other| other.host() == self.host())
    }

    pub fn is_https(&self) -> bool {
        self.0.scheme_str() == Some("https")
    }

    pub fn is_loopback(&self) -> bool {
        match self.host().parse::<IpAddr>() {
            Ok(ip) => ip.to_canonical().is_loopback() || ip.is_unspecified(),
            Err(_) => self.host().rsplit('.').next() == Some("localhost"),
        }
    }

    /// Services publish their address with some, all or none of the path, so no part is repeated.
    pub fn join(&self, path: &str) -> String {
        let base = self.to_string();
        let own = self.0.path().trim_end_matches('/');
        let mut ends = path.match_indices('/').map(|(at, _)| at).chain([path.len()]);
        let shared = ends.rfind(|&end| own.ends_with(&path[..end])).unwrap_or(0);
        base + &path[shared..]
    }
}

impl fmt::Display for BaseUrl {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.0.to_string().trim_end_matches('/'))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_path_is_joined_without_repeating_a_part() {
        for base in ["http://h/x", "http://h/x/", "http://h/x/v1/", "http://h/x/v1/messages"] {
            let url = BaseUrl::parse(base).unwrap().join("/v1/messages");
            assert_eq!(url, "http://h/x/v1/messages");
        }
        assert_eq!(BaseUrl::parse("http://v1").unwrap().join("/v1/m"), "http://v1/v1/m");
    }

    #[test]
    fn loopback_is_known_by_each_of_its_names() {
        let is_loopback = |host| BaseUrl::parse(&format!("http://{host}:1")).unwrap().is_loopback();
        assert_eq!(["LocalHost", "a.localhost", "127.0.0.2", "[::1]"].map(is_loopback), [true; 4]);
        assert_eq!(["localhost.example", "192.0.2.1"].map(is_loopback), [false; 2]);
    }
}
