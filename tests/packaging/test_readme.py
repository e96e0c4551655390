"""The script with which each system's CI job runs the README's examples."""

from fixtures import BINARY, Case, Finished, run, yaml
from release import ROOT

SAVE = "Save this one as `a.su`, and run it with\n`shell-use test a.su`:"


class Readme(Case):
    def follow(self, language: str, code: str, paragraph: str = "Try this:") -> Finished:
        page = self.folder / "page.md"
        page.write_text(f"# Title\n\n{paragraph}\n\n```{language}\n{code}\n```\n")
        return run(ROOT / "packaging/readme.py", BINARY.parent, "--page", page)

    def test_commands_must_succeed_and_print_what_they_promise(self) -> None:
        self.passes(self.follow("sh", "shell-use exec 'echo hi'  # prints: hi"))
        self.refuses(self.follow("sh", "echo hi  # prints: bye"), "did not print 'bye'")
        self.refuses(self.follow("sh", "false\ntrue"), "exited with 1")

    def test_a_saved_test_must_pass(self) -> None:
        self.assertIn("1 passed", self.passes(self.follow("text", "exec true", SAVE)))
        self.refuses(self.follow("text", "exec false", SAVE), "exited with 1")

    def test_no_example_is_passed_over(self) -> None:
        self.refuses(self.follow("text", "exec true"), "does not say how to run")
        self.refuses(self.follow("console", "$ cargo test"), "has no examples")

    def test_each_system_runs_it(self) -> None:
        jobs = yaml(ROOT / ".github/workflows/ci.yml")["jobs"]
        for system in ("linux", "macos", "windows"):
            self.assertIn("packaging/readme.py", jobs[system]["steps"][-1]["run"], system)
