//! The rules of docs/architecture.md that the compiler does not keep.

use std::path::Path;

use regex::regex;
use walkdir::WalkDir;

/// Each Rust file of the product, by its path from the root, without its comments.
fn sources() -> Vec<(String, String)> {
    let root = Path::new(env!("CARGO_MANIFEST_DIR"));
    let files = ["src", "crates"].into_iter().flat_map(|folder| WalkDir::new(root.join(folder)));
    let files = files.map(|entry| entry.unwrap().into_path());
    let read = |file: std::path::PathBuf| {
        let name = file.strip_prefix(root).unwrap().to_str().unwrap().replace('\\', "/");
        let text = std::fs::read_to_string(&file).unwrap();
        (name, regex!(r"(?m)^\s*//.*").replace_all(&text, "").into())
    };
    files.filter(|file| file.extension().is_some_and(|ending| ending == "rs")).map(read).collect()
}

#[test]
fn the_engine_and_the_client_handle_no_untyped_json() {
    for (file, text) in sources().into_iter().filter(|(file, _)| !file.ends_with("/tests.rs")) {
        let is_typed = file.starts_with("crates/engine/") || file.starts_with("crates/client/");
        assert!(!is_typed || !regex!(r"\bjson!|\bValue\b|\bto_json\b").is_match(&text), "{file}");
    }
}

#[test]
fn no_two_types_share_a_name() {
    let mut files = std::collections::HashMap::new();
    // Each platform has its own version of the same few types.
    let is_other_platform = |file: &str| {
        file.starts_with("crates/sys/src/windows/") || file == "crates/sys/src/unix/macos.rs"
    };
    for (file, text) in sources().into_iter().filter(|(file, _)| !is_other_platform(file)) {
        for found in
            regex!(r"(?m)^(?:pub\S* )?(?:struct|enum|trait|type) (\w+)").captures_iter(&text)
        {
            let other = files.insert(found[1].to_owned(), file.clone());
            assert_eq!(other, None, "{} is also in {file}", &found[1]);
        }
    }
    assert!(files.len() > 300, "only {} types were found", files.len());
}
