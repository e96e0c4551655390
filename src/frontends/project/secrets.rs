//! Recognises files that hold keys.

use std::path::Path;

use regex::regex;

/// By the name of the file, or of a folder on the way to it.
pub fn has_secret_name(path: &Path) -> bool {
    let secret = regex!(
        r"(?xi) ^ (
            \.env (rc | [._~-].*)? | .*\.(env | pem | key | p8 | p12 | pfx | jks | keystore | ppk | kdbx)
            | id_(rsa | dsa | ecdsa | ed25519).*
            | \.(git | ssh | gnupg | aws | kube | netrc | npmrc | pypirc | pgpass | git-credentials)
            | credentials\.(json | toml)
        )
        # Windows ignores a last dot or space, and reads a file's stream after a colon.
        [.\x20]* (:.*)? $"
    );
    // A virtual environment is often a folder called `.env`, and is refused along with the file.
    path.iter().any(|part| secret.is_match(&part.to_string_lossy()))
}

/// A header alone is not a key, since code that reads keys has those too.
pub fn holds_private_key(text: &str) -> bool {
    regex!(r"PRIVATE KEY( BLOCK)?-----(\s|\\[rn]|[\w-]+: .*)*[A-Za-z0-9+/]{40}").is_match(text)
}
