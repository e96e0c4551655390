//! The MCP servers that the config names, and their tools.

use std::collections::BTreeMap;
use std::io::{Read, Seek};
use std::process::Stdio;
use std::time::Duration;

use anyhow::{Context as _, anyhow};
use rmcp::model::{CallToolRequestParams, ContentBlock, ResourceContents};
use rmcp::service::RunningService;
use rmcp::{RoleClient, ServiceExt};
use serde_json::{Map, Value};
use tokio::process::Child;
use tokio::time::timeout;

use crate::frontends::agent::options::Server as Config;
use crate::frontends::tools::Reply;
use crate::protocol::{Error, Result};
use crate::support::text::{clipped, harmless};
use crate::{llm, sys};

const DEFAULT_TIMEOUT: Duration = Duration::from_secs(120);
/// For a server to end by itself once its input is closed.
const GRACE: Duration = Duration::from_secs(2);
/// What both APIs allow.
const MAX_NAME_CHARS: usize = 64;
const MAX_COMPLAINT_BYTES: usize = 2000;

#[derive(Default)]
pub struct Servers {
    running: Vec<Running>,
    pub tools: Vec<ServerTool>,
}

struct Running {
    service: RunningService<RoleClient, ()>,
    child: Child,
    timeout: Duration,
}

pub struct ServerTool {
    /// Its name is `SERVER__TOOL`.
    pub definition: llm::Tool,
    own_name: String,
    server: usize,
}

impl Servers {
    pub async fn start(configs: &BTreeMap<String, Config>) -> Result<Self> {
        let mut servers = Self::default();
        for (name, config) in configs {
            let mut complaints = tempfile::tempfile().context("cannot make a temporary file")?;
            let started = Running::start(config, &complaints).await;
            let (running, tools) = started.map_err(|error| {
                let mut said = String::new();
                complaints.rewind().and_then(|()| complaints.read_to_string(&mut said)).ok();
                let said = harmless(&clipped(said.trim(), MAX_COMPLAINT_BYTES));
                let message = format!("the MCP server '{name}' did not start: {error:#}\n{said}");
                Error::usage(message.trim_end())
            })?;
            for tool in tools {
                let definition = llm::Tool {
                    name: servers.free_name(&format!("{name}__{}", tool.name)),
                    description: tool.description.unwrap_or_default().into(),
                    schema: (*tool.input_schema).clone(),
                };
                let server = servers.running.len();
                servers.tools.push(ServerTool { definition, own_name: tool.name.into(), server });
            }
            servers.running.push(running);
        }
        Ok(servers)
    }

    fn free_name(&self, wanted: &str) -> String {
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
    pub async fn call(&self, tool: &ServerTool, arguments: Map<String, Value>) -> Result<Reply> {
        let server = &self.running[tool.server];
        let request = CallToolRequestParams::new(tool.own_name.clone()).with_arguments(arguments);
        let result = timeout(server.timeout, server.service.call_tool(request)).await;
        let result = result.map_err(|_| silent_for(server.timeout))?.context("the call failed")?;
        let mut reply = Reply { is_error: result.is_error == Some(true), ..Reply::default() };
        for block in result.content {
            match block {
                ContentBlock::Text(block) => reply.texts.push(block.text),
                ContentBlock::Image(image)
                    if image.mime_type == "image/png" && reply.png.is_none() =>
                {
                    reply.png = Some(image.data);
                }
                ContentBlock::Resource(embedded) => reply.texts.push(match embedded.resource {
                    ResourceContents::TextResourceContents { text, .. } => text,
                    _ => "[a binary resource is left out]".into(),
                }),
                ContentBlock::ResourceLink(link) => reply.texts.push(link.uri),
                _ => reply.texts.push("[a picture or a sound is left out]".into()),
            }
        }
        if reply.texts.is_empty() {
            reply.texts.extend(result.structured_content.map(|data| data.to_string()));
        }
        Ok(reply)
    }

    pub async fn stop(&mut self) {
        for Running { mut service, mut child, .. } in self.running.drain(..) {
            service.close_with_timeout(GRACE).await.ok();
            timeout(GRACE, child.wait()).await.ok();
        }
    }
}

fn silent_for(timeout: Duration) -> anyhow::Error {
    anyhow!("the server gave no answer in {} s", timeout.as_secs())
}

impl Running {
    async fn start(
        config: &Config,
        complaints: &std::fs::File,
    ) -> anyhow::Result<(Self, Vec<rmcp::model::Tool>)> {
        // Windows does not find `npx.cmd` by itself.
        let program = which::which(&config.command);
        let program = program.with_context(|| format!("cannot run {}", config.command))?;
        let mut command = std::process::Command::new(program);
        sys::in_own_group(&mut command).args(&config.args).envs(&config.env);
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(complaints.try_clone()?);
        let mut child = tokio::process::Command::from(command).kill_on_drop(true).spawn()?;
        let pipes = child.stdout.take().zip(child.stdin.take()).expect("both are piped");
        let limit =
            config.timeout.map_or(DEFAULT_TIMEOUT, |limit| Duration::from_secs(limit.get()));
        let greet = async {
            let service = ().serve(pipes).await?;
            let tools = service.list_all_tools().await?;
            Ok((Self { service, child, timeout: limit }, tools))
        };
        timeout(limit, greet).await.map_err(|_| silent_for(limit))?
    }
}
