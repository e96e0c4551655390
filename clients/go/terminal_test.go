package shelluse_test

import (
	"context"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"testing"
	"time"

	shelluse "github.com/OWNER/shell-use/clients/go"
)

// TestFailing is run by the next test, which reads its report.
func TestFailing(t *testing.T) {
	switch os.Getenv("FAILURE") {
	case "assertion":
		term := shelluse.New(t)
		term.Run("echo", "hello")
		term.ExpectText("goodbye")
	case "crash":
		term := shelluse.New(t)
		term.Run("sh", "-c", "read key; sleep 0.3; kill -SEGV $$")
		term.Submit("x")
	case "snapshot":
		term := shelluse.New(t)
		term.Run("echo", "hello")
		term.ExpectSnapshot("missing")
	default:
		t.Skip("only on request")
	}
}

func TestAFailureNamesTheCallersLineAndLeavesArtifacts(t *testing.T) {
	for failure, pattern := range map[string]string{
		"assertion": `(?s)terminal_test.go:22: .*"goodbye" was not found.*Terminal content:\s+hello`,
		"crash":     `terminal_test.go:24: .*SIGSEGV`,
		"snapshot":  `-shelluse.update`,
	} {
		folder := t.TempDir()
		command := exec.Command(os.Args[0], "-test.run=^TestFailing$", "-shelluse.artifacts", folder)
		command.Env = append(os.Environ(), "FAILURE="+failure, "CI=1")
		output, err := command.CombinedOutput()
		traces, _ := filepath.Glob(filepath.Join(folder, "*", "trace.html"))
		if err == nil || len(traces) != 1 || !regexp.MustCompile(pattern).Match(output) {
			t.Errorf("%s: %v, %v:\n%s", failure, err, traces, output)
		}
	}
}

func TestAContextEndsAWaitAndTheSessionGoesOn(t *testing.T) {
	t.Parallel()
	term := shelluse.New(t, shelluse.Options{Env: map[string]string{"GIVEN": "yes"}})
	term.Open()
	ctx, cancel := context.WithTimeout(t.Context(), 50*time.Millisecond)
	defer cancel()
	never := shelluse.Text("never").Timeout(time.Hour)
	if _, err := term.Session.Wait(ctx, never); !errors.Is(err, context.DeadlineExceeded) {
		t.Fatal(err)
	}
	if output := term.Exec("echo $GIVEN $CI; ls -A").Output; output != "yes" {
		t.Fatal(output)
	}
}

func TestEventsAreStreamedUntilTheLoopEnds(t *testing.T) {
	t.Parallel()
	term := shelluse.New(t)
	term.Open()
	for event, err := range term.Session.Events(t.Context()) {
		switch {
		case err != nil:
			t.Fatal(err)
		case event.Event == "state":
			term.Submit("(exit 3)")
		case event.ExitCode != nil && *event.ExitCode == 3:
			return
		}
	}
	t.Fatal("the command's end was not reported")
}
