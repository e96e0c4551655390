//! Answers in JSON, for a pipeline to read.

use std::path::Path;

use boon::{Compiler, SchemaIndex, Schemas, SchemeUrlLoader};
use clap::ValueEnum;
use regex::regex;
use serde_json::Value;
use shell_use_protocol::{Code, Result};
use shell_use_support::files;

/// It goes into every request.
const MAX_SCHEMA_BYTES: u64 = 64 << 10;

#[derive(Debug, Clone, Copy, PartialEq, ValueEnum)]
pub enum AnswerFormat {
    Text,
    Json,
}

pub struct JsonAnswers {
    schema: Value,
    compiled: Schemas,
    root: SchemaIndex,
}

impl JsonAnswers {
    pub fn new(schema_file: Option<&Path>) -> Result<Self> {
        let name = schema_file.unwrap_or(Path::new("")).display();
        let invalid = |cause: String| {
            Code::InvalidFile.error(format!("{name} is not a JSON Schema: {cause}"))
        };
        let text = schema_file.map(|path| files::read_text(path, MAX_SCHEMA_BYTES)).transpose()?;
        let schema: Value = serde_json::from_str(text.as_deref().unwrap_or("true"))
            .map_err(|error| invalid(error.to_string()))?;
        let (mut compiler, mut compiled) = (Compiler::new(), Schemas::new());
        // The model would not see another file that the schema refers to.
        compiler.use_loader(Box::new(SchemeUrlLoader::new()));
        let url = "file:///schema.json";
        let explain = |error: boon::CompileError| invalid(format!("{error:#}"));
        compiler.add_resource(url, schema.clone()).map_err(explain)?;
        let root = compiler.compile(url, &mut compiled).map_err(explain)?;
        Ok(Self { root, schema, compiled })
    }

    /// For the system prompt.
    pub fn instruction(&self) -> String {
        let form = "A program reads your final answer, so give one JSON value and nothing else.";
        match &self.schema {
            Value::Bool(true) => form.into(),
            schema => format!("{form} It must match this JSON Schema: {schema}"),
        }
    }

    /// The error says what is wrong, for the model to mend.
    pub fn parse(&self, answer: &str) -> Result<Value, String> {
        let bare = regex!(r"(?s)^\s*```\w*\n(.*)```\s*$").replace(answer, "$1");
        let value = serde_json::from_str(&bare).map_err(|error| format!("is not JSON: {error}"))?;
        match self.compiled.validate(&value, self.root) {
            Ok(()) => Ok(value),
            Err(error) => Err(format!("does not match the schema: {error:#}")),
        }
    }
}
