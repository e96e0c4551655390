//! Works out the protocol's version: a hash of its source, so that nobody has to remember to raise it.

use std::path::PathBuf;
use std::{env, fs, io};

fn main() -> io::Result<()> {
    println!("cargo::rerun-if-changed=src");
    let entries = fs::read_dir("src")?.map(|entry| Ok(entry?.path()));
    let mut files = entries.collect::<io::Result<Vec<_>>>()?;
    files.retain(|file| file.extension().is_some_and(|ending| ending == "rs"));
    files.sort();
    let source = files.iter().map(fs::read_to_string).collect::<io::Result<String>>()?;
    let version = const_fnv1a_hash::fnv1a_hash_str_32(&source);
    let folder = PathBuf::from(env::var_os("OUT_DIR").expect("cargo sets it"));
    fs::write(folder.join("protocol_version"), format!("{version}_u32"))
}
