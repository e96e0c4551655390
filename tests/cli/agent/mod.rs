//! The agent, with a scripted model and real sessions.

mod commands;
mod consent;
mod files;
mod person;
mod services;
mod transcripts;
mod web;
mod work;

use serde_json::{Value, json};

use crate::harness::{Output, Sandbox};
use crate::helpers::model_server::{Dialect, ModelServer, Step};

struct AgentFixture {
    su: Sandbox,
    server: ModelServer,
}

impl AgentFixture {
    fn new(steps: Vec<Step>) -> Self {
        Self::speaking(Dialect::OpenAi, steps)
    }

    fn speaking(dialect: Dialect, steps: Vec<Step>) -> Self {
        Self { su: Sandbox::new(), server: ModelServer::start(dialect, steps) }
    }

    /// Makes each call in a reply of its own, then answers.
    fn calling(calls: &[(&str, Value)]) -> Self {
        let calls = calls.iter().map(|(name, arguments)| Step::call(name, arguments.clone()));
        Self::new(calls.chain([Step::say("Finished.")]).collect())
    }

    fn with_line<T>(&self, before: &[&str], args: &[&str], run: impl FnOnce(&[&str]) -> T) -> T {
        let model = self.server.args();
        let model: Vec<_> = model.iter().map(String::as_str).collect();
        run(&[before, &["agent"], &model, args].concat())
    }

    fn call(&self, args: &[&str]) -> Output {
        self.with_line(&[], args, |line| self.su.call(line))
    }

    #[track_caller]
    fn data(&self, args: &[&str]) -> Value {
        self.with_line(&[], args, |line| self.su.data(line))
    }

    /// In the default session, where the test is the person.
    fn at_terminal(&self, args: &[&str]) {
        self.with_line(&["run", "--cols", "150", "--rows", "60", "shell-use"], args, |line| {
            self.su.ok(line)
        });
    }

    #[track_caller]
    fn sees(&self, text: &str) {
        self.su.ok(&["wait", "text", "--new", "--", text]);
    }

    /// Of the latest request.
    fn results(&self) -> Vec<String> {
        self.server.seen().pop().unwrap().results
    }

    #[track_caller]
    fn has_results(&self, parts: &[&str]) {
        let results = self.results();
        assert_eq!(results.len(), parts.len(), "{results:#?}");
        for (result, part) in results.iter().zip(parts) {
            assert!(result.contains(part), "{part:?} is not in {result:?}, of {results:#?}");
        }
    }

    fn exists(&self, path: &str) -> bool {
        self.su.dir().join(path).exists()
    }

    fn configure(&self, text: &str) {
        std::fs::create_dir_all(self.su.home()).unwrap();
        std::fs::write(self.su.home().join("config.toml"), text).unwrap();
    }

    /// Whether any file of the home holds the text.
    fn has_stored(&self, text: &str) -> bool {
        let files = walkdir::WalkDir::new(self.su.home()).into_iter().flatten();
        let files = files.filter(|entry| entry.file_type().is_file());
        files
            .flat_map(|entry| std::fs::read(entry.path()))
            .any(|bytes| String::from_utf8_lossy(&bytes).contains(text))
    }
}

fn exec(command: &str) -> (&'static str, Value) {
    ("exec", json!({ "command": command }))
}

fn submit(text: &str) -> (&'static str, Value) {
    ("send", json!({ "action": "submit", "text": text, "wait": true }))
}

fn write(path: &str, content: &str) -> (&'static str, Value) {
    ("write_file", json!({ "path": path, "content": content }))
}

fn patch(path: &str, old: &str, new: &str) -> (&'static str, Value) {
    ("patch_file", json!({ "path": path, "old": old, "new": new }))
}

fn read(path: &str) -> (&'static str, Value) {
    ("read_file", json!({ "path": path }))
}

fn step((name, arguments): (&str, Value)) -> Step {
    Step::call(name, arguments)
}
