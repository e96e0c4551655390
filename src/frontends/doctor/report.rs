//! The results of all checks, as a table and as JSON.

use shell_use_support::text::pluralize;

use super::check::{Check, Severity};

#[derive(serde::Serialize)]
pub struct DoctorReport {
    version: &'static str,
    pub problems: u64,
    warnings: u64,
    checks: Vec<Check>,
}

impl DoctorReport {
    pub fn new(checks: Vec<Check>) -> Self {
        let count = |status| checks.iter().filter(|check| check.status == status).count() as u64;
        let (problems, warnings) = (count(Severity::Problem), count(Severity::Warning));
        Self { version: env!("CARGO_PKG_VERSION"), problems, warnings, checks }
    }

    pub fn summary(&self) -> String {
        format!("{}, {}", pluralize(self.problems, "problem"), pluralize(self.warnings, "warning"))
    }

    pub fn table(&self) -> String {
        let width = self.checks.iter().map(|check| check.name.len()).max().unwrap_or(0);
        let row = |status, name, text: &str| format!("  {status:7}  {name:width$}  {text}");
        let mut lines = Vec::new();
        for section in self.checks.chunk_by(|a, b| a.section == b.section) {
            lines.push(section[0].section.to_owned());
            for Check { name, status, detail, fix, .. } in section {
                lines.push(row(status.name(), name.as_str(), detail));
                lines.extend(fix.iter().map(|fix| row("", "", &format!("fix: {fix}"))));
            }
        }
        lines.join("\n")
    }
}
