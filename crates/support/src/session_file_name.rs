//! A session's name as a file name, on systems that ignore case or keep some names for devices.

use regex::regex;
use shell_use_sys as sys;

pub fn encode(name: &str) -> String {
    if sys::FOLDS_FILE_NAMES { portable(name) } else { name.into() }
}

/// It also takes a name that is not encoded, as an earlier release or another system wrote it.
pub fn decode(file_name: &str) -> &str {
    let inner = file_name.strip_prefix('_').and_then(|rest| Some(rest.rsplit_once('_')?.0));
    inner.filter(|name| portable(name) == file_name).unwrap_or(file_name)
}

fn portable(name: &str) -> String {
    // Case, accents and a final dot or blank may all be ignored.
    let may_be_folded = regex!(r"[A-Z]|[^ -~]|[. ]$").is_match(name);
    let is_device =
        regex!(r"^(con|conin\$|conout\$|prn|aux|nul|com\d|lpt\d) *(\.|$)").is_match(name);
    match may_be_folded || is_device {
        true => format!("_{name}_{:08x}", const_fnv1a_hash::fnv1a_hash_str_32(name)),
        false => name.into(),
    }
}

#[cfg(test)]
mod tests {
    use std::collections::HashSet;

    use super::*;

    #[test]
    fn each_name_gets_a_file_of_its_own_and_comes_back() {
        let names =
            ["abc", "Abc", "ABC", "abc.", "abc ", "nul", "con.txt", "é", "e\u{301}", "_a_b"];
        let files = names.map(portable);
        assert_eq!(files.each_ref().map(|file| decode(file)), names);
        let folded = |file: &String| file.to_lowercase().trim_end_matches(['.', ' ']).to_owned();
        assert_eq!(files.iter().map(folded).collect::<HashSet<_>>().len(), names.len());
        assert_eq!([&files[0], &files[5][..5], &files[6][..5]], ["abc", "_nul_", "_con."]);
        assert_eq!(decode("Abc"), "Abc");
    }
}
