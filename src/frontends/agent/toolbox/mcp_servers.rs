//! The MCP servers that the config names, and their tools.

use std::io::Seek;
use std::process::Stdio;

use anyhow::anyhow;
use rmcp::model::{CallToolRequestParams, ContentBlock, ResourceContents};
use rmcp::service::RunningService;
use rmcp::{RoleClient, ServiceExt};
use serde_json::{Map, Value};
use tokio::process::Child;
use tokio::time::timeout;

use crate::frontends::agent::options::McpServerConfig;
use crate::frontends::tools::ToolOutput;
use crate::llm::ToolDefinition;
use crate::prelude::*;
use crate::support::text::{sanitize, truncate_middle};
use crate::sys;

const DEFAULT_TIMEOUT: Duration = Duration::from_secs(120);
/// For a server to end by itself once its input is closed.
const SHUTDOWN_TIMEOUT: Duration = Duration::from_secs(2);
/// What both APIs allow.
const MAX_NAME_CHARS: usize = 64;
const MAX_STDERR_BYTES: usize = 2000;

#[derive(Default)]
pub struct McpServers {
    running: Vec<RunningServer>,
    pub tools: Vec<ServerTool>,
}

struct RunningServer {
    service: RunningService<RoleClient, ()>,
    child: Child,
    timeout: Duration,
}

pub struct ServerTool {
    /// Its name is `SERVER__TOOL`.
    pub definition: ToolDefinition,
    original_name: String,
    server: usize,
}

impl McpServers {
    pub async fn start(configs: &BTreeMap<String, McpServerConfig>) -> Result<Self> {
        let mut servers = Self::default();
        for (name, config) in configs {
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
                    name: servers.unique_name(&format!("{name}__{}", tool.name)),
                    description: tool.description.unwrap_or_default().into(),
                    schema: (*tool.input_schema).clone(),
                };
                let server = servers.running.len();
                servers.tools.push(ServerTool {
                    definition,
                    original_name: tool.name.into(),
                    server,
                });
            }
            servers.running.push(running);
        }
        Ok(servers)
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
        let server = &self.running[tool.server];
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
        for RunningServer { mut service, mut child, .. } in self.running.drain(..) {
            service.close_with_timeout(SHUTDOWN_TIMEOUT).await.ok();
            timeout(SHUTDOWN_TIMEOUT, child.wait()).await.ok();
        }
    }
}

fn timed_out(timeout: Duration) -> anyhow::Error {
    anyhow!("the server gave no answer in {} s", timeout.as_secs())
}

impl RunningServer {
    async fn start(
        config: &McpServerConfig,
        stderr_file: &std::fs::File,
    ) -> anyhow::Result<(Self, Vec<rmcp::model::Tool>)> {
        // Windows does not find `npx.cmd` by itself.
        let program = which::which(&config.command);
        let program = program.with_context(|| format!("cannot run {}", config.command))?;
        let mut command = std::process::Command::new(program);
        sys::in_own_group(&mut command).args(&config.args).envs(&config.env);
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(stderr_file.try_clone()?);
        let mut child = tokio::process::Command::from(command).kill_on_drop(true).spawn()?;
        let pipes = child.stdout.take().zip(child.stdin.take()).expect("both are piped");
        let limit =
            config.timeout.map_or(DEFAULT_TIMEOUT, |limit| Duration::from_secs(limit.get()));
        let handshake = async {
            let service = ().serve(pipes).await?;
            let tools = service.list_all_tools().await?;
            Ok((Self { service, child, timeout: limit }, tools))
        };
        timeout(limit, handshake).await.map_err(|_| timed_out(limit))?
    }
}
