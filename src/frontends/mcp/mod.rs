//! `mcp`: the verbs as Model Context Protocol tools, on standard input and output.

mod bounded_input;
mod long_calls;
mod workspace;

use std::env;
use std::ffi::OsString;
use std::path::Path;
use std::time::{Duration, Instant};

use anyhow::Context as _;
use clap::Args;
use rmcp::model::{
    CallToolRequestParams, CallToolResponse, CallToolResult, ContentBlock, Implementation,
    ListToolsResult, PaginatedRequestParams, ServerCapabilities, ServerConfig, ToolAnnotations,
};
use rmcp::service::{NotificationContext, RequestContext, ServerInitializeError};
use rmcp::{ErrorData, RoleServer, ServerHandler, ServiceExt};
use serde_json::{Map, Value};
use shell_use_client::Endpoint;
use shell_use_protocol::{Caller, Error, Result, millis, quote, request_too_long};
use shell_use_support::project;
use shell_use_sys as sys;
use tokio_util::sync::CancellationToken;

use self::bounded_input::BoundedInput;
use self::workspace::Workspace;
use crate::frontends::tools::{self, ParsedCall, Tool, ToolOutput, terminal};
use crate::verbs::{Context, Outcome, Verb};

#[derive(Debug, Args)]
pub struct McpOptions {
    /// Return from a call that is still waiting after this long, since many clients give up at 60 s
    #[arg(long, value_name = "MS", default_value_t = 45_000, value_parser = clap::value_parser!(u64).range(100..))]
    max_wait: u64,
}

/// Serves until the client closes standard input. `defaults` holds for calls that name no session.
pub fn serve(options: &McpOptions, defaults: Context) -> Result<()> {
    let endpoint = defaults.client.endpoint().clone();
    let server = McpServer {
        tools: terminal::all().into_iter().map(Tool::with_project).collect(),
        endpoint: endpoint.clone(),
        workspace: Workspace::new(&defaults.caller.project),
        caller: defaults.caller,
        session_was_named: defaults.session_was_named,
        max_wait: millis(options.max_wait),
    };
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build();
    let runtime = runtime.context("cannot start the MCP server")?;
    let input = BoundedInput::from_stdin();
    let refused = input.refused.clone();
    let served = runtime.block_on(async {
        match server.serve((input, tokio::io::stdout())).await {
            Ok(running) => running.waiting().await.map(drop).context("the MCP server failed"),
            Err(ServerInitializeError::ConnectionClosed(_)) => Ok(()),
            Err(error) => Err(error).context("the MCP handshake failed"),
        }
    });
    // A thread that is reading standard input cannot be joined.
    runtime.shutdown_background();
    endpoint.end_fallback();
    if refused.is_cancelled() { Err(request_too_long()) } else { Ok(served?) }
}

struct McpServer {
    tools: Vec<Tool>,
    endpoint: Endpoint,
    workspace: Workspace,
    caller: Caller,
    session_was_named: bool,
    max_wait: Duration,
}

impl McpServer {
    /// Each call has a thread and a connection of its own. Dropping this future ends both.
    async fn run(
        &self,
        tool: &Tool,
        arguments: Map<String, Value>,
        request: &RequestContext<RoleServer>,
    ) -> Result<Outcome> {
        let deadline = Instant::now() + self.max_wait;
        let cwd = arguments.get("cwd").and_then(Value::as_str).map(String::from);
        let ParsedCall::<Verb> { name, verb, session, project, .. } = tool.parse(arguments)?;
        let verb = verb?;
        let cancel = CancellationToken::new();
        let _cancels_when_dropped = cancel.drop_guard_ref();
        let client = self.endpoint.cancellable_client(cancel.clone());
        let mut context = Context::new(client, self.caller.clone());
        context.session_was_named = self.session_was_named || session.is_some();
        (context.takes_pictures, context.max_output) = (true, Some(terminal::MAX_OUTPUT_BYTES));
        context.caller.session = session.unwrap_or(context.caller.session);
        context.defaults.env.extend(missing_variables());

        let named = project.as_deref().or(cwd.as_deref().map(Path::new));
        if let Some(folder) = self.workspace.folder(named, request).await? {
            context.caller.project = project::scope_of(&folder);
            context.environment.directory = Some(folder);
        }
        if let Some(folder) = project.map(|folder| context.environment.resolve(&folder)) {
            context.caller.project = project::named_scope(&folder, self.endpoint.home())?;
        }
        context.deadline = Some(deadline);
        context.apply_deadline();
        tools::spawn_blocking(move || verb.run(&mut context)).await.map_err(|error| {
            match Instant::now() >= deadline {
                true => long_calls::still_running(error, &name, self.max_wait),
                false => error,
            }
        })
    }
}

/// What a shell cannot do without, and a host that starts its servers with a bare environment leaves out.
fn missing_variables() -> impl Iterator<Item = (&'static str, OsString)> {
    let home = env::home_dir().map(|home| ("HOME", home.into()));
    let path = sys::DEFAULT_PATH.map(|path| ("PATH", path.into()));
    home.into_iter()
        .chain(path)
        .filter(|(name, _)| sys::ESSENTIAL_VARIABLES.contains(name) && env::var_os(name).is_none())
}

impl ServerHandler for McpServer {
    fn get_info(&self) -> ServerConfig {
        ServerConfig::new(ServerCapabilities::builder().enable_tools().build())
            .with_server_info(Implementation::new("shell-use", env!("CARGO_PKG_VERSION")))
            .with_instructions(terminal::INSTRUCTIONS)
    }

    async fn on_roots_list_changed(&self, _: NotificationContext<RoleServer>) {
        self.workspace.forget_roots().await;
    }

    async fn list_tools(
        &self,
        _page: Option<PaginatedRequestParams>,
        _context: RequestContext<RoleServer>,
    ) -> Result<ListToolsResult, ErrorData> {
        Ok(ListToolsResult::with_all_items(self.tools.iter().map(listing).collect()))
    }

    async fn call_tool(
        &self,
        request: CallToolRequestParams,
        context: RequestContext<RoleServer>,
    ) -> Result<CallToolResponse, ErrorData> {
        let Some(tool) = self.tools.iter().find(|tool| tool.name == request.name) else {
            let message = format!("there is no tool {}", quote(&request.name));
            return Err(ErrorData::invalid_params(message, None));
        };
        let result = tokio::select! {
            result = self.run(tool, request.arguments.unwrap_or_default(), &context) => result,
            () = context.ct.cancelled() => Err(Error::internal("the call was cancelled")),
            never = long_calls::report_progress(&context, self.max_wait) => match never {},
        };
        Ok(content(terminal::output(result, &self.tools)).into())
    }
}

fn listing(tool: &Tool) -> rmcp::model::Tool {
    let definition = tool.definition();
    rmcp::model::Tool::new(definition.name, definition.description, definition.schema)
        .annotate(ToolAnnotations::new().read_only(tool.read_only))
}

/// There is no `structuredContent`: it would have to repeat the text, and a model would pay twice.
fn content(ToolOutput { is_error, texts, png }: ToolOutput) -> CallToolResult {
    let picture = png.map(|png| ContentBlock::image(png, "image/png"));
    let blocks = texts.into_iter().map(ContentBlock::text).chain(picture).collect();
    if is_error { CallToolResult::error(blocks) } else { CallToolResult::success(blocks) }
}
