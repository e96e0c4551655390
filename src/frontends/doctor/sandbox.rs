//! The sandbox that this call runs in, and the kernel features that one may lack.

use std::time::Duration;

use serde_json::json;
use shell_use_client::Obstacle;
use shell_use_support::paths::Home;
use shell_use_sys as sys;

use super::check::Check;

pub fn checks(_: Duration) -> Vec<Check> {
    let obstacle = Home::from_env().ok().and_then(|home| Obstacle::find(&home));
    let sessions = obstacle.filter(Obstacle::is_sandbox).map(|obstacle| {
        let error = obstacle.error();
        Check::problem("sessions", error.message, error.hint.unwrap_or_default())
            .with_facts(json!({ "sandbox": sys::host_sandbox().map(|it| it.name) }))
    });
    let lacks = sys::missing_kernel_features().into_iter().map(|feature| {
        Check::warning(
            feature.name,
            feature.cost,
            "use a newer kernel or sandbox, if that matters to you",
        )
    });
    sessions.into_iter().chain(lacks).collect()
}
