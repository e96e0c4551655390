//! What is known of the sandboxes that processes are in.

/// How a peer differs from this process.
#[derive(Debug, Clone)]
pub struct SandboxDifference {
    /// Otherwise it is this process that is confined.
    pub is_confined: bool,
    /// It continues "the caller".
    pub cause: String,
}

/// One that is known to end every process in it when its command ends.
#[derive(Debug, Clone, Copy)]
pub struct HostSandbox {
    pub name: &'static str,
    /// That command is this call, or a script around it.
    pub ends_with_call: bool,
}

/// One that a sandbox's own kernel, such as gVisor, may lack.
pub struct MissingFeature {
    pub name: &'static str,
    pub cost: &'static str,
}
