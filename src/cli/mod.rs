//! The command line: global options, and the way from arguments to an exit code.

mod agent_context;
mod docs;
mod manual;
mod once;
mod usage;

use std::ffi::OsString;
use std::process::ExitCode;

use clap::error::ErrorKind as ClapErrorKind;
use clap::{CommandFactory, Parser, Subcommand};
use shell_use_engine::daemon;
use shell_use_protocol::Code;
use shell_use_support::paths::Home;
use shell_use_sys as sys;
use shell_use_sys::DEBUG_VARIABLE;
use tracing_subscriber::filter::Targets;
use tracing_subscriber::prelude::__tracing_subscriber_SubscriberExt;
use tracing_subscriber::util::SubscriberInitExt;

use crate::frontends::once::Once;
use crate::frontends::script::{BatchOptions, ChecklistOptions, batch, checklist};
use crate::frontends::{agent, codegen, doctor, explore, mcp, monitor, rpc, runner};
use crate::sandbox;
use crate::verbs::grammar::usage_error;
use crate::verbs::lifecycle::LifecycleVerb;
use crate::verbs::spec::Effect::Other;
use crate::verbs::spec::UsageEntry::{Beside, Line};
use crate::verbs::spec::{Topic, VerbSpec, spec};
use crate::verbs::{Context, Globals, Invocation, Outcome, Verb, print};

#[derive(Debug, Parser)]
#[command(name = "shell-use", bin_name = "shell-use", version, about, max_term_width = 100)]
struct Cli {
    #[command(flatten)]
    globals: Globals,
    #[command(subcommand)]
    action: Option<TopLevelVerb>,
}

#[derive(Debug, Subcommand)]
enum TopLevelVerb {
    #[command(flatten)]
    Verb(Box<Verb>),
    /// Run one program without a session, and report as JSON how it ended or that it asked for
    /// input
    Once(Once),
    /// Run a .su script, which has one shell-use command per line, and stop at the first failure
    Batch(BatchOptions),
    /// Run .su files as tests in parallel, each with its own sessions, directory and home
    Test(runner::TestOptions),
    /// Merge the reports of a sharded test run into one report
    MergeReports(runner::MergeOptions),
    #[command(name = runner::WORKER_VERB, hide = true)]
    TestWorker,
    /// Repeat a command until every checkbox in a Markdown file is checked
    Checklist(ChecklistOptions),
    /// Find crashes in a terminal app, and write a short test that reproduces each one
    Explore(Box<explore::ExploreOptions>),
    /// Turn an `explore` run into one HTML page, and open it in a browser
    Replay(explore::replay::ReplayOptions),
    #[command(name = sandbox::LAUNCH_VERB, hide = true)]
    Sandboxed(sandbox::launch::SandboxedArgs),
    /// Record a test by using a program by hand in this terminal
    Codegen(codegen::CodegenOptions),
    /// Let a language model work toward a goal in a recorded session, asking you before it acts
    Agent(Box<agent::AgentOptions>),
    /// Run an MCP server on standard input and output
    Mcp(mcp::McpOptions),
    /// Answer JSON requests on standard input and output, one per line, for client libraries
    Rpc(rpc::RpcOptions),
    /// Watch a session live in this terminal, or type into it
    Monitor(monitor::MonitorOptions),
    /// Check shell-use's home folder, daemon, shells, system limits and optional programs, and say
    /// how to fix each problem
    Doctor(doctor::DoctorOptions),
    #[command(flatten)]
    Docs(docs::DocsVerb),
}

const SPECS: &[VerbSpec] = &[
    spec(
        "once",
        Other,
        None,
        Line(Topic::Commands, "once PROGRAM ARG...", "run without a session, and print JSON"),
    ),
    spec("batch", Other, None, Line(Topic::Scripts, "batch FILE.su", "run a script")),
    spec("checklist", Other, None, Beside("batch")),
    spec(
        "test",
        Other,
        None,
        Line(Topic::Tests, "test [PATH]... [-u]", "run .su files in parallel"),
    ),
    spec("merge-reports", Other, None, Beside("test")),
    spec(
        "explore",
        Other,
        None,
        Line(Topic::Crashes, "explore -- PROGRAM ARG...", "find and shrink crashes"),
    ),
    spec("replay", Other, None, Beside("explore")),
    spec(
        "monitor",
        Other,
        None,
        Line(Topic::Look, "monitor [--interactive]", "watch a session live"),
    ),
    spec("codegen", Other, None, Beside("monitor")),
    spec(
        "agent",
        Other,
        None,
        Line(Topic::Model, "agent \"GOAL\"", "let a language model use the terminal"),
    ),
    spec("doctor", Other, None, Line(Topic::More, "VERB -h, doctor", "")),
    spec("mcp", Other, None, Beside("doctor")),
    spec("rpc", Other, None, Beside("batch")),
];

fn specs() -> Vec<VerbSpec> {
    Verb::specs().chain(SPECS).chain(docs::SPECS).copied().collect()
}

pub fn run(arguments: Vec<OsString>) -> ExitCode {
    crate::lookups::prepare_user_lookups();
    log_ignored_failures();
    // How a client starts the daemon. It is no verb.
    if let [_, verb, action, home] = &arguments[..]
        && verb == "daemon"
        && action == "serve"
    {
        let served = daemon::serve(Home::at(home.into())).map(Outcome::from);
        return print::result(
            served.map_err(|e| Code::DaemonStartFailed.error(format!("{e:#}"))),
            false,
        );
    }
    match Invocation::match_quickly(arguments.get(1..).unwrap_or_default()).map(Invocation::of) {
        Some(Ok(Invocation { globals, verb })) => run_verb(verb, &globals),
        _ => run_any(&arguments),
    }
}

/// To stderr, which in the daemon is its log.
fn log_ignored_failures() {
    if std::env::var_os(DEBUG_VARIABLE).is_some_and(|value| !value.is_empty()) {
        // A dependency's events may hold what a server has sent.
        let ours = Targets::new().with_target("shell_use", tracing::Level::DEBUG);
        let lines =
            tracing_subscriber::fmt::layer().with_target(false).with_writer(std::io::stderr);
        tracing_subscriber::registry().with(lines).with(ours).init();
    }
}

fn run_verb(verb: Verb, globals: &Globals) -> ExitCode {
    if let Verb::Lifecycle(LifecycleVerb::Events(events)) = verb {
        let streamed = globals.context().and_then(|mut context| events.print_all(&mut context));
        // Its lines are JSON anyway, and no envelope follows them.
        let json = globals.json && streamed.is_err();
        return print::result(streamed.map(Outcome::from), json);
    }
    let is_plain = !globals.json;
    let run = |context| {
        verb.run(&mut Context { plain_only: is_plain, prints_bytes: is_plain, ..context })
    };
    print::result(globals.context().and_then(run), globals.json)
}

/// Kept apart, or every call would pay for the pages of the front ends' stack.
#[inline(never)]
fn run_any(arguments: &[OsString]) -> ExitCode {
    let cli = match Cli::try_parse_from(arguments) {
        Ok(cli) => cli,
        Err(error) => return refuse(&error, arguments),
    };
    sys::keep_exit_statuses();
    let result = match cli.action {
        Some(TopLevelVerb::Verb(verb)) => return run_verb(*verb, &cli.globals),
        Some(TopLevelVerb::Once(program)) => return once::finish(program.run()),
        Some(TopLevelVerb::Batch(options)) => {
            return batch::run(options, &cli.globals, Cli::command);
        }
        Some(TopLevelVerb::Test(options)) => {
            return runner::run(options, &cli.globals, Cli::command);
        }
        Some(TopLevelVerb::MergeReports(options)) => runner::merge(&options),
        Some(TopLevelVerb::TestWorker) => runner::run_worker(Cli::command),
        Some(TopLevelVerb::Checklist(options)) => {
            checklist::run(options, &cli.globals, Cli::command)
        }
        Some(TopLevelVerb::Explore(options)) => return explore::run(*options, &cli.globals),
        Some(TopLevelVerb::Replay(options)) => explore::replay::run(&options),
        Some(TopLevelVerb::Sandboxed(options)) => return sandbox::launch::run(options),
        Some(TopLevelVerb::Codegen(options)) => codegen::run(options),
        Some(TopLevelVerb::Agent(options)) => return agent::run(*options, &cli.globals),
        Some(TopLevelVerb::Mcp(options)) => {
            // Standard output is the protocol's, so no envelope goes there.
            let served = cli.globals.front_end_context().and_then(|it| mcp::serve(&options, it));
            return print::result(served.map(Outcome::from), false);
        }
        Some(TopLevelVerb::Rpc(options)) => {
            return print::result(rpc::run(&options, &cli.globals), false);
        }
        Some(TopLevelVerb::Monitor(options)) => {
            let shown = cli.globals.context().and_then(|context| monitor::run(options, context));
            shown.map(Outcome::from)
        }
        Some(TopLevelVerb::Doctor(options)) => doctor::run(options),
        Some(TopLevelVerb::Docs(verb)) => verb.run(Cli::command),
        None => Ok(Outcome::plain(Cli::command().render_help().to_string().trim_end())),
    };
    print::result(result, cli.globals.json)
}

fn refuse(error: &clap::Error, arguments: &[OsString]) -> ExitCode {
    let is_help =
        matches!(error.kind(), ClapErrorKind::DisplayHelp | ClapErrorKind::DisplayVersion);
    if !is_help && once::is_meant(arguments) {
        return once::finish(Err(usage_error(error)));
    }
    let json = arguments
        .iter()
        .take_while(|&argument| argument != "--")
        .any(|argument| argument == "--json");
    if is_help || !json {
        error.print().ok();
        return ExitCode::from(error.exit_code() as u8);
    }
    print::result(Err(usage_error(error)), true)
}
