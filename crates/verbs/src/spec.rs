//! What front ends need to know of a verb besides its arguments. Each file that defines verbs has
//! a `SPECS` table, with one entry for each, and a `RESULTS` table for those that return data.

use schemars::{JsonSchema, Schema, SchemaGenerator};

#[derive(Debug, Clone, Copy)]
pub struct VerbSpec {
    pub name: &'static str,
    pub effect: Effect,
    /// `None` keeps it from MCP clients and from the agent. docs/mcp.md gives each reason.
    pub tool: Option<McpTool>,
    pub usage: UsageEntry,
}

/// Decides whether an MCP tool is read-only, and what the agent asks before it uses the verb.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Effect {
    /// The agent never asks.
    ReadOnly,
    /// It acts on the session alone, as `resize` does. The agent asks unless the session is its own.
    ControlsSession,
    /// The agent asks whether it may type into that program, and never types at a password prompt.
    SendsInput,
    /// It may run a program or write a file. The agent asks.
    Other,
}

/// The tool of which the verb is an action.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum McpTool {
    Exec,
    Start,
    Send,
    Mouse,
    Screen,
    Screenshot,
    Output,
    Wait,
    Expect,
    Control,
    Sessions,
}

/// Where the verb stands in `shell-use usage`, which must fit on one screen.
#[derive(Debug, Clone, Copy)]
pub enum UsageEntry {
    /// A line of its own: an example, and a remark that may be empty.
    Line(Topic, &'static str, &'static str),
    /// Only its name, at the end of the line of this other verb.
    Beside(&'static str),
}

/// The headings of `usage`, in their order.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Topic {
    Commands,
    Start,
    Send,
    Look,
    Wait,
    Assert,
    Control,
    Record,
    Scripts,
    Tests,
    Crashes,
    Model,
    More,
}

pub const fn spec(
    name: &'static str,
    effect: Effect,
    tool: Option<McpTool>,
    usage: UsageEntry,
) -> VerbSpec {
    VerbSpec { name, effect, tool, usage }
}

/// A verb, or one of its subcommands as in `wait text`, with the schema of its `data`.
pub type ResultSpec = (&'static str, fn(&mut SchemaGenerator) -> Schema);

/// An `Option` says that there may be no data.
pub const fn returns<Data: JsonSchema>(verb: &'static str) -> ResultSpec {
    (verb, SchemaGenerator::subschema_for::<Data>)
}
