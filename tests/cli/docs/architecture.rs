//! The rules of docs/architecture.md that the compiler does not keep.

use std::collections::HashMap;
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
    let mut files = HashMap::new();
    // Each platform has its own version of the same few types.
    let is_other_platform = |file: &str| {
        file.starts_with("crates/sys/src/windows/")
            || file.starts_with("crates/sys/src/unix/macos/")
    };
    // The library's names are for its users, who see no others.
    let counts = |file: &str| !is_other_platform(file) && !file.starts_with("crates/sdk/");
    for (file, text) in sources().into_iter().filter(|(file, _)| counts(file)) {
        for found in
            regex!(r"(?m)^(?:pub\S* )?(?:struct|enum|trait|type) (\w+)").captures_iter(&text)
        {
            let other = files.insert(found[1].to_owned(), file.clone());
            assert_eq!(other, None, "{} is also in {file}", &found[1]);
        }
    }
    assert!(files.len() > 300, "only {} types were found", files.len());
}

#[test]
fn the_files_of_the_session_import_each_other_in_no_circle() {
    let is_part =
        |file: &str| file.starts_with("crates/engine/src/session/") && !file.ends_with("/mod.rs");
    let files: Vec<_> = sources().into_iter().filter(|(file, _)| is_part(file)).collect();
    let item = regex!(r"(?m)^pub\S* (?:async )?(?:struct|enum|trait|type|const|fn) (\w+)");
    let homes: HashMap<_, _> = (files.iter())
        .flat_map(|(file, text)| {
            item.captures_iter(text).map(move |found| (found[1].to_owned(), file))
        })
        .collect();
    let mut imports: HashMap<_, Vec<_>> = HashMap::new();
    for (file, text) in &files {
        let uses = regex!(r"(?m)^use (super|crate::session)::[^;]*").find_iter(text);
        let names = uses.flat_map(|line| regex!(r"\w+\b(::)?").find_iter(line.as_str()));
        imports.insert(file, names.filter_map(|name| homes.get(name.as_str()).copied()).collect());
    }
    assert!(imports.values().flatten().count() > 100);
    while let Some(&leaf) =
        imports.keys().find(|file| imports[*file].iter().all(|it| !imports.contains_key(it)))
    {
        imports.remove(leaf);
    }
    assert!(imports.is_empty(), "these are in a circle, or import one: {:#?}", imports.keys());
}

#[test]
fn only_the_task_of_a_session_reads_the_clock() {
    let around_the_machine =
        ["task", "pty_reader", "handle", "start"].map(|it| format!("/{it}.rs"));
    for (file, text) in sources() {
        let is_inside = file.starts_with("crates/engine/src/session/")
            || file.starts_with("crates/engine/src/observer/");
        let is_test = file.contains("/simulation/") || file.ends_with("/tests.rs");
        let code = text.split("#[cfg(test)]").next().unwrap();
        let may_read =
            !is_inside || is_test || around_the_machine.iter().any(|it| file.ends_with(it));
        assert!(may_read || !regex!(r"Instant::now|\.elapsed\(").is_match(code), "{file}");
    }
}
