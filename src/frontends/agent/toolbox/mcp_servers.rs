//! The MCP servers that the config names, and their tools.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{Read, Seek};
use std::process::Stdio;
use std::time::Duration;

use anyhow::{Context as _, anyhow};
use rmcp::model::{CallToolRequestParams, ContentBlock, ResourceContents};
use rmcp::service::RunningService;
use rmcp::{RoleClient, ServiceExt};
use serde_json::{Map, Value, json};
use shell_use_protocol::{Code, Result};
use shell_use_support::logging::LogFailure;
use shell_use_support::text::{sanitize, truncate_middle};
use shell_use_sys as sys;
use tokio::process::Child;
use tokio::time::timeout;

use super::mcp_http;
use crate::frontends::agent::options::McpServerConfig;
use crate::frontends::tools::ToolOutput;
use crate::llm::ToolDefinition;

const DEFAULT_TIMEOUT: Duration = Duration::from_secs(120);
/// For a server to end by itself once its input is closed.
const SHUTDOWN_TIMEOUT: Duration = Duration::from_secs(2);
/// What both APIs allow.
const MAX_NAME_CHARS: usize = 64;
const MAX_STDERR_BYTES: usize = 2000;

#[derive(Default)]
pub struct McpServers {
    running: BTreeMap<String, RunningServer>,
    pub tools: Vec<ServerTool>,
}

struct RunningServer {
    service: RunningService<RoleClient, ()>,
    /// `None` for a server that is reached over HTTP.
    process: Option<Child>,
    timeout: Duration,
}

pub struct ServerTool {
    /// Its name is `SERVER__TOOL`.
    pub definition: ToolDefinition,
    original_name: String,
    server: String,
}

impl McpServers {
    pub async fn start(configs: &BTreeMap<String, McpServerConfig>) -> Result<Self> {
        let mut servers = Self::default();
        for (name, config) in configs {
            servers.add(name, config).await?;
        }
        Ok(servers)
    }

    pub fn has(&self, name: &str) -> bool {
        self.running.contains_key(name)
    }

    pub async fn add(&mut self, name: &str, config: &McpServerConfig) -> Result<()> {
        let mut stderr_file = tempfile::tempfile().context("cannot make a temporary file")?;
        let started = RunningServer::start(config, &stderr_file).await;
        let (running, tools) = started.map_err(|error| {
            let mut stderr = String::new();
            stderr_file.rewind().and_then(|()| stderr_file.read_to_string(&mut stderr)).ok();
            let stderr = sanitize(&truncate_middle(stderr.trim(), MAX_STDERR_BYTES));
            let message = format!("the MCP server '{name}' did not start: {error:#}\n{stderr}");
            Code::CannotRun.error(message.trim_end())
        })?;
        for tool in tools {
            let definition = ToolDefinition {
                name: self.unique_name(&format!("{name}__{}", tool.name)),
                description: tool.description.unwrap_or_default().into(),
                schema: as_one_object((*tool.input_schema).clone()),
            };
            let (original_name, server) = (tool.name.into(), name.into());
            self.tools.push(ServerTool { definition, original_name, server });
        }
        self.running.insert(name.into(), running);
        Ok(())
    }

    fn unique_name(&self, wanted: &str) -> String {
        let name = wanted.replace(|c: char| !c.is_ascii_alphanumeric() && c != '-', "_");
        let numbered = |number: u32| {
            let suffix = if number == 1 { String::new() } else { format!("_{number}") };
            format!("{name:.room$}{suffix}", room = MAX_NAME_CHARS - suffix.len())
        };
        (1..).map(numbered).find(|name| self.tool(name).is_none()).expect("the numbers do not end")
    }

    pub fn tool(&self, name: &str) -> Option<&ServerTool> {
        self.tools.iter().find(|tool| tool.definition.name == name)
    }

    /// Dropping the future cancels the call at the server.
    pub async fn call(
        &self,
        tool: &ServerTool,
        arguments: Map<String, Value>,
    ) -> Result<ToolOutput> {
        let server = &self.running[&tool.server];
        let request =
            CallToolRequestParams::new(tool.original_name.clone()).with_arguments(arguments);
        let result = timeout(server.timeout, server.service.call_tool(request)).await;
        let result = result.map_err(|_| timed_out(server.timeout))?.context("the call failed")?;
        let mut output =
            ToolOutput { is_error: result.is_error == Some(true), ..ToolOutput::default() };
        for block in result.content {
            match block {
                ContentBlock::Text(block) => output.texts.push(block.text),
                ContentBlock::Image(image)
                    if image.mime_type == "image/png" && output.png.is_none() =>
                {
                    output.png = Some(image.data);
                }
                ContentBlock::Resource(embedded) => output.texts.push(match embedded.resource {
                    ResourceContents::TextResourceContents { text, .. } => text,
                    _ => "[a binary resource is left out]".into(),
                }),
                ContentBlock::ResourceLink(link) => output.texts.push(link.uri),
                _ => output.texts.push("[a picture or a sound is left out]".into()),
            }
        }
        if output.texts.is_empty() {
            output.texts.extend(result.structured_content.map(|data| data.to_string()));
        }
        Ok(output)
    }

    pub async fn stop(&mut self) {
        while let Some(name) = self.running.keys().next().cloned() {
            self.remove(&name).await;
        }
    }

    pub async fn remove(&mut self, name: &str) {
        self.tools.retain(|tool| tool.server != name);
        if let Some(RunningServer { mut service, process, .. }) = self.running.remove(name) {
            service.close_with_timeout(SHUTDOWN_TIMEOUT).await.log_failure("close an MCP server");
            if let Some(mut child) = process {
                timeout(SHUTDOWN_TIMEOUT, child.wait()).await.log_failure("wait for an MCP server");
            }
        }
    }
}

/// Services refuse a whole request if a tool's schema has alternatives at its top. This takes the
/// properties of them all, and leaves the finer check to the tool's server.
fn as_one_object(mut schema: Map<String, Value>) -> Map<String, Value> {
    let required = |schema: &Map<String, Value>| {
        schema.get("required").and_then(Value::as_array).cloned().unwrap_or_default()
    };
    let (whole, mut names) = (Value::from(schema.clone()), required(&schema));
    let mut properties =
        schema.get("properties").and_then(Value::as_object).cloned().unwrap_or_default();
    for keyword in ["anyOf", "oneOf", "allOf"] {
        let Some(Value::Array(parts)) = schema.remove(keyword) else { continue };
        let resolve = |part: &Value| {
            let target = part["$ref"].as_str().and_then(|it| whole.pointer(it.strip_prefix('#')?));
            target.unwrap_or(part).as_object().cloned()
        };
        let parts: Vec<_> = parts.iter().filter_map(resolve).collect();
        for (name, new) in parts.iter().filter_map(|it| it.get("properties")?.as_object()).flatten()
        {
            let known = properties.entry(name).or_insert(new.clone());
            if known != new && keyword != "allOf" {
                *known = json!({ "anyOf": [known.take(), new] });
            }
        }
        for name in parts.iter().flat_map(required) {
            let is_needed =
                keyword == "allOf" || parts.iter().all(|it| required(it).contains(&name));
            names.extend((is_needed && !names.contains(&name)).then_some(name));
        }
    }
    schema.retain(|keyword, _| !["not", "enum"].contains(&keyword.as_str()));
    schema.extend([("type".into(), "object".into()), ("properties".into(), properties.into())]);
    schema.extend((!names.is_empty()).then(|| ("required".into(), names.into())));
    schema
}

fn timed_out(timeout: Duration) -> anyhow::Error {
    anyhow!("the server gave no answer in {} s", timeout.as_secs())
}

impl RunningServer {
    async fn start(
        config: &McpServerConfig,
        stderr_file: &std::fs::File,
    ) -> anyhow::Result<(Self, Vec<rmcp::model::Tool>)> {
        let limit =
            config.timeout.map_or(DEFAULT_TIMEOUT, |limit| Duration::from_secs(limit.get()));
        let handshake = async {
            let (service, process) = match (&config.command, &config.url) {
                (Some(program), None) => {
                    let mut child = spawn(program, config, stderr_file)?;
                    let pipes =
                        child.stdout.take().zip(child.stdin.take()).expect("both are piped");
                    (().serve(pipes).await?, Some(child))
                }
                (None, Some(url)) => {
                    (().serve(mcp_http::transport(url, &config.headers, limit)?).await?, None)
                }
                _ => anyhow::bail!("it needs either a command or a url"),
            };
            let tools = service.list_all_tools().await?;
            Ok((Self { service, process, timeout: limit }, tools))
        };
        timeout(limit, handshake).await.map_err(|_| timed_out(limit))?
    }
}

fn spawn(program: &str, config: &McpServerConfig, stderr_file: &File) -> anyhow::Result<Child> {
    // Windows does not find `npx.cmd` by itself.
    let program = which::which(program).with_context(|| format!("cannot run {program}"))?;
    let mut command = std::process::Command::new(program);
    sys::in_own_group(&mut command).args(&config.args).envs(&config.env);
    command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(stderr_file.try_clone()?);
    Ok(tokio::process::Command::from(command).kill_on_drop(true).spawn()?)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn alternatives_at_the_top_of_a_schema_become_one_object() {
        let by = |name: &str| json!({ "properties": { "kind": { "const": name }, name: {} }, "required": ["kind", name] });
        let schema =
            json!({ "anyOf": [by("id"), { "$ref": "#/$defs/b" }], "$defs": { "b": by("url") } });
        let merged = Value::from(as_one_object(schema.as_object().unwrap().clone()));
        let kind = json!({ "anyOf": [{ "const": "id" }, { "const": "url" }] });
        assert_eq!(merged["properties"], json!({ "kind": kind, "id": {}, "url": {} }));
        assert_eq!(
            [&merged["required"], &merged["type"], &merged["anyOf"]],
            [&json!(["kind"]), &json!("object"), &Value::Null]
        );
    }
}
