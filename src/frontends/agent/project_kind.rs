//! What kind of project a folder holds, and how its tests are run.

use crate::frontends::project::ProjectFiles;

struct Manifest {
    file: &'static str,
    kind: &'static str,
    /// The first command whose sign is there counts.
    tests: &'static [(Sign, &'static str)],
}

enum Sign {
    Always,
    /// The manifest matches this regular expression.
    Text(&'static str),
    /// It does, and this file is beside it.
    TextAndFile(&'static str, &'static str),
}

use Sign::{Always, Text, TextAndFile};

/// Not the script that `npm init` writes, which only fails.
const NPM_TEST: &str = r#""test"\s*:\s*"([^e"]|e[^c])"#;

#[rustfmt::skip]
const MANIFESTS: &[Manifest] = &[
    Manifest { file: "Cargo.toml", kind: "Rust", tests: &[(Text(r"(?m)^\[workspace\]"), "cargo test --workspace"), (Always, "cargo test")] },
    Manifest { file: "go.mod", kind: "Go", tests: &[(Always, "go test ./...")] },
    Manifest { file: "package.json", kind: "JavaScript", tests: &[
        (TextAndFile(NPM_TEST, "pnpm-lock.yaml"), "pnpm test"),
        (TextAndFile(NPM_TEST, "yarn.lock"), "yarn test"),
        (TextAndFile(NPM_TEST, "bun.lock"), "bun run test"),
        (Text(NPM_TEST), "npm test"),
    ] },
    Manifest { file: "pyproject.toml", kind: "Python", tests: &[
        (TextAndFile("pytest", "uv.lock"), "uv run pytest"),
        (TextAndFile("pytest", "poetry.lock"), "poetry run pytest"),
        (Text("pytest"), "pytest"),
    ] },
    Manifest { file: "pom.xml", kind: "Maven", tests: &[(TextAndFile("", "mvnw"), "./mvnw test"), (Always, "mvn test")] },
    Manifest { file: "build.gradle", kind: "Gradle", tests: GRADLE },
    Manifest { file: "build.gradle.kts", kind: "Gradle", tests: GRADLE },
    Manifest { file: "Gemfile", kind: "Ruby", tests: &[(Text("rspec"), "bundle exec rspec"), (Text("minitest|rails"), "bundle exec rake test")] },
    Manifest { file: "mix.exs", kind: "Elixir", tests: &[(Always, "mix test")] },
    Manifest { file: "Makefile", kind: "make", tests: &[(Text(r"(?m)^test *:"), "make test"), (Text(r"(?m)^check *:"), "make check")] },
];
const GRADLE: &[(Sign, &str)] =
    &[(TextAndFile("", "gradlew"), "./gradlew test"), (Always, "gradle test")];

/// A sentence for each manifest. None quotes the project's files.
pub fn describe(project: &ProjectFiles) -> String {
    let sentence = |Manifest { file, kind, tests }: &Manifest| {
        let text = project.text(file).ok()?;
        let matches = |pattern| regex::Regex::new(pattern).is_ok_and(|it| it.is_match(&text));
        let test = tests.iter().find(|(sign, _)| match *sign {
            Always => true,
            Text(pattern) => matches(pattern),
            TextAndFile(pattern, file) => matches(pattern) && project.root().join(file).exists(),
        });
        let test = test.map(|(_, command)| format!(", whose tests run with `{command}`"));
        Some(format!(" Its {file} makes it a {kind} project{}.", test.unwrap_or_default()))
    };
    MANIFESTS.iter().filter_map(sentence).collect()
}
