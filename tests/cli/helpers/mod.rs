//! What several areas need besides the harness.

#[cfg(unix)]
pub mod browser;
pub mod mcp_client;
#[cfg(unix)]
pub mod model_server;
#[cfg(unix)]
pub mod socket;
