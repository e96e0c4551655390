//! The findings as a table, and as data.

use serde_json::{Value, json};

use super::finding::{Finding, Status};
use crate::support::text::counted;

/// Each section's name and findings.
pub struct Report(pub Vec<(&'static str, Vec<Finding>)>);

impl Report {
    fn findings(&self) -> impl Iterator<Item = (&'static str, &Finding)> {
        self.0.iter().flat_map(|(section, all)| all.iter().map(|finding| (*section, finding)))
    }

    pub fn count(&self, status: Status) -> u64 {
        self.findings().filter(|(_, finding)| finding.status == status).count() as u64
    }

    pub fn summary(&self) -> String {
        let (problems, warnings) = (self.count(Status::Problem), self.count(Status::Warning));
        format!("{}, {}", counted(problems, "problem"), counted(warnings, "warning"))
    }

    pub fn table(&self) -> String {
        let width = self.findings().map(|(_, finding)| finding.name.len()).max().unwrap_or(0);
        let mut lines = Vec::new();
        for (section, findings) in self.0.iter().filter(|(_, findings)| !findings.is_empty()) {
            lines.push(section.to_string());
            let row = |status, name, text: &str| format!("  {status:7}  {name:width$}  {text}");
            for Finding { name, status, detail, fix, .. } in findings {
                lines.push(row(status.name(), name.as_str(), detail));
                lines.extend(fix.iter().map(|fix| row("", "", &format!("fix: {fix}"))));
            }
        }
        lines.join("\n")
    }

    pub fn data(&self) -> Value {
        let check = |(section, Finding { name, status, detail, fix, facts }): (_, &Finding)| {
            json!({
                "section": section,
                "name": name,
                "status": status.name(),
                "detail": detail,
                "fix": fix,
                "facts": facts,
            })
        };
        json!({
            "version": env!("CARGO_PKG_VERSION"),
            "problems": self.count(Status::Problem),
            "warnings": self.count(Status::Warning),
            "checks": self.findings().map(check).collect::<Vec<_>>(),
        })
    }
}
