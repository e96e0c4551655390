//! `mcp`: the verbs as Model Context Protocol tools, on standard input and output.

use anyhow::Context as _;
use rmcp::model::{
    CallToolRequestParams, CallToolResponse, CallToolResult, ContentBlock, Implementation,
    ListToolsResult, PaginatedRequestParams, ServerCapabilities, ServerConfig, ToolAnnotations,
};
use rmcp::service::{RequestContext, ServerInitializeError};
use rmcp::{ErrorData, RoleServer, ServerHandler, ServiceExt};
use shell_use_client::Endpoint;
use shell_use_protocol::{Caller, Error, Result, quote};
use shell_use_support::project;
use tokio_util::sync::CancellationToken;

use crate::frontends::tools::{self, ParsedCall, Tool, ToolOutput, terminal};
use crate::verbs::{Context, Outcome, Verb};

const PROJECTS: &str = "Sessions belong to the project that this server was started in; to work in \
    another, give its folder as `project`.";

/// Serves until the client closes standard input. `defaults` holds for calls that name no session.
pub fn serve(defaults: Context) -> Result<()> {
    let server = McpServer {
        tools: terminal::all().into_iter().map(Tool::with_project).collect(),
        endpoint: defaults.client.endpoint().clone(),
        caller: defaults.caller,
        session_was_named: defaults.session_was_named,
    };
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build();
    let runtime = runtime.context("cannot start the MCP server")?;
    let served = runtime.block_on(async {
        match server.serve(rmcp::transport::stdio()).await {
            Ok(running) => running.waiting().await.map(drop).context("the MCP server failed"),
            Err(ServerInitializeError::ConnectionClosed(_)) => Ok(()),
            Err(error) => Err(error).context("the MCP handshake failed"),
        }
    });
    // A thread that is reading standard input cannot be joined.
    runtime.shutdown_background();
    Ok(served?)
}

struct McpServer {
    tools: Vec<Tool>,
    endpoint: Endpoint,
    caller: Caller,
    session_was_named: bool,
}

impl McpServer {
    /// Each call has a thread and a connection of its own. Dropping this future ends both.
    async fn run(&self, call: Result<ParsedCall<Verb>>) -> Result<Outcome> {
        let ParsedCall { verb, session, project, .. } = call?;
        let verb = verb?;
        let cancel = CancellationToken::new();
        let _cancels_when_dropped = cancel.drop_guard_ref();
        let client = self.endpoint.cancellable_client(cancel.clone());
        let mut context = Context::new(client, self.caller.clone());
        context.session_was_named = self.session_was_named || session.is_some();
        (context.takes_pictures, context.max_output) = (true, Some(terminal::MAX_OUTPUT_BYTES));
        context.caller.session = session.unwrap_or(context.caller.session);
        if let Some(folder) = project {
            context.caller.project = project::named_scope(&folder, self.endpoint.home())?;
        }
        tools::spawn_blocking(move || verb.run(&mut context)).await
    }
}

impl ServerHandler for McpServer {
    fn get_info(&self) -> ServerConfig {
        ServerConfig::new(ServerCapabilities::builder().enable_tools().build())
            .with_server_info(Implementation::new("shell-use", env!("CARGO_PKG_VERSION")))
            .with_instructions(format!("{} {PROJECTS}", terminal::INSTRUCTIONS))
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
        let call = tool.parse(request.arguments.unwrap_or_default());
        let result = context.ct.run_until_cancelled(self.run(call)).await;
        let result = result.unwrap_or_else(|| Err(Error::internal("the call was cancelled")));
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
