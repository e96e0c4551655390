//! Drive, inspect, test and record shells and terminal apps. See docs/architecture.md.

mod agent;
mod cast;
mod cli;
mod client;
mod codegen;
mod crash;
mod daemon;
mod doctor;
mod error;
mod explore;
mod export;
mod files;
mod interrupt;
mod mcp;
mod model;
mod monitor;
mod once;
mod paths;
mod project;
mod protocol;
mod render;
mod runner;
mod sandbox;
mod script;
mod session;
mod shell;
mod sys;
mod term;
mod text;
mod tools;
mod verbs;

fn main() -> std::process::ExitCode {
    cli::run(std::env::args_os().collect())
}
