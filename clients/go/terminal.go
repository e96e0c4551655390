package shelluse

import (
	"cmp"
	"context"
	"encoding/json"
	"flag"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
)

var (
	update    bool
	artifacts string
	testCount atomic.Int64
)

func init() {
	if testing.Testing() {
		flag.BoolVar(&update, "shelluse.update", false, "write each snapshot, even if it differs")
		flag.StringVar(&artifacts, "shelluse.artifacts", "", "save a trace of each failed test in this `folder`")
	}
}

// Terminal is a test's terminal. Its methods end the test when they fail, and report your line.
// It opens a shell if its first call is no Open, Run or Exec.
type Terminal struct {
	// Session has the same methods, with a context and an error.
	Session *Session
	// Directory is the empty folder in which the test's programs start.
	Directory string
	// Home is their HOME.
	Home string

	t testing.TB
}

// Options are the settings of a test.
type Options struct {
	// Shell is the shell of Exec, and of an Open that names none.
	Shell string `rpc:"shell"`
	// Env has more variables for its programs.
	Env map[string]string `rpc:"env"`
}

type sourceLine struct {
	File string `json:"file"`
	Line int    `json:"line"`
}

type testScope struct {
	connection *connection
	name       string

	mutex    sync.Mutex
	lastLine sourceLine
	// The call that has ended the test.
	failure error
}

// New gives a test a terminal with an empty directory, an empty home and a clean environment.
//
// When the test ends, it fails if a program has crashed, hung or exited with a failure that the test
// has not asked about. Its processes then end, and its folders are removed.
func New(t testing.TB, options ...Options) *Terminal {
	t.Helper()
	server, err := connect()
	if err != nil {
		t.Fatal(err)
	}
	scope := &testScope{connection: server, name: fmt.Sprint("test-", testCount.Add(1))}
	file := scope.noteCaller().File
	// With -trimpath the file has no real folder, but a test runs in its package's.
	folder := filepath.Dir(file)
	if !filepath.IsAbs(folder) {
		folder = "."
	}
	params := map[string]any{
		"title":            filepath.Base(filepath.Dir(file)) + " > " + t.Name(),
		"folder":           folder,
		"update_snapshots": update || os.Getenv("SHELL_USE_UPDATE_SNAPSHOTS") == "1",
		"how_to_update":    "run go test with -shelluse.update",
	}
	for _, it := range options {
		params["shell"] = orNil(it.Shell)
		if it.Env != nil {
			params["env"] = it.Env
		}
	}
	var started struct {
		Directory, Home string
		ArtifactsName   string `json:"artifacts_name"`
	}
	if err := scope.control("start_test", params, &started); err != nil {
		t.Fatal(err)
	}
	evidence := cmp.Or(artifacts, os.Getenv("SHELL_USE_ARTIFACTS"))
	if evidence != "" && started.ArtifactsName != "" {
		if evidence, err = filepath.Abs(filepath.Join(evidence, started.ArtifactsName)); err != nil {
			t.Fatal(err)
		}
		// Those of an earlier run.
		os.RemoveAll(evidence)
	}
	t.Cleanup(func() {
		t.Helper()
		scope.finish(t, evidence)
	})
	return &Terminal{&Session{name: "default", test: scope}, started.Directory, started.Home, t}
}

// Another returns a second terminal of the same test, with the same directory and home.
func (term *Terminal) Another(name string) *Terminal {
	return &Terminal{&Session{name: name, test: term.Session.test}, term.Directory, term.Home, term.t}
}

func (term *Terminal) must(err error) {
	term.t.Helper()
	if err != nil {
		scope := term.Session.test
		scope.mutex.Lock()
		scope.failure = err
		scope.mutex.Unlock()
		term.t.Fatal(err)
	}
}

// noteCaller returns the first line outside this library.
func (scope *testScope) noteCaller() sourceLine {
	var counters [16]uintptr
	frames := runtime.CallersFrames(counters[:runtime.Callers(1, counters[:])])
	own, more := frames.Next()
	frame := own
	for more && filepath.Dir(frame.File) == filepath.Dir(own.File) && !strings.HasSuffix(frame.File, "_test.go") {
		frame, more = frames.Next()
	}
	scope.mutex.Lock()
	defer scope.mutex.Unlock()
	scope.lastLine = sourceLine{frame.File, frame.Line}
	return scope.lastLine
}

func (scope *testScope) control(method string, params map[string]any, result any) error {
	directory, err := os.Getwd()
	if err != nil {
		return err
	}
	scope.mutex.Lock()
	request := map[string]any{"method": method, "test": scope.name, "location": scope.lastLine}
	scope.mutex.Unlock()
	if params != nil {
		request["params"], request["directory"], request["environment"] = params, directory, environment()
	}
	// The test's own context has ended by the time that it is cleaned up.
	answer, err := scope.connection.call(context.Background(), request, nil)
	switch {
	case err != nil:
		return err
	case !answer.OK:
		return &answer.Error
	case result == nil:
		return nil
	}
	return json.Unmarshal(answer.Data, result)
}

func (scope *testScope) finish(t testing.TB, folder string) {
	t.Helper()
	scope.mutex.Lock()
	failure := scope.failure
	scope.mutex.Unlock()
	if crash := scope.control("check_test", nil, nil); crash != nil && !t.Skipped() {
		t.Error(crash)
		failure = crash
	}
	if t.Failed() {
		scope.report(t, failure, folder)
	}
	if err := scope.control("end_test", nil, nil); err != nil {
		t.Error(err)
	}
}

func (scope *testScope) report(t testing.TB, failure error, folder string) {
	t.Helper()
	message := "the test has failed"
	if failure != nil {
		message = failure.Error()
	}
	var evidence struct {
		Screens  map[string]string
		Warnings []string
	}
	if err := scope.control("report_test", map[string]any{"message": message, "artifacts": orNil(folder)}, &evidence); err != nil {
		t.Log("cannot report the screens:", err)
		return
	}
	for _, name := range slices.Sorted(maps.Keys(evidence.Screens)) {
		if screen := evidence.Screens[name]; !strings.Contains(message, screen) {
			t.Logf("Terminal content of %q:\n%s", name, screen)
		}
	}
	for _, warning := range evidence.Warnings {
		t.Log(warning)
	}
	if folder != "" {
		t.Log("the artifacts are in", folder)
	}
}
