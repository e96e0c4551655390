//! Reads keys. The marks say what a run with enough keys must, and must not, have covered.

use std::io::Read;

fn main() {
    let has = |word: &str| std::env::args().any(|argument| argument == word);
    println!("a: add  q: quit"); // runs
    let mut keys = vec![0; 4096];
    while let Ok(count @ 1..) = std::io::stdin().read(&mut keys) {
        if &keys[..count] == b"q" && !has("stay") {
            return;
        }
        if &keys[..count] == b"a" {
            println!("added"); // runs
        }
        if has("unused") {
            println!("unused"); // never
        }
    }
}
