package shelluse

import (
	"context"
	"encoding/json"
	"iter"
	"maps"
	"os"
	"slices"
	"strings"
	"sync/atomic"
)

// Session is a terminal. Several goroutines may use it at once.
//
// Cancelling a call's context ends its wait. That takes back no input, and stops no command.
type Session struct {
	name string
	// It stays open when this process ends.
	isShared bool
	// The folder that this process was in at the start.
	project   string
	test      *testScope
	hasOpened atomic.Bool
}

// NewSession names a session of your daemon, which is closed when this process ends. Nothing starts
// until you call Open, Run or Exec.
func NewSession(name string) *Session {
	project, _ := os.Getwd()
	return &Session{name: name, project: project}
}

// Attach is like [NewSession], for a session that stays open when this process ends, such as one
// that you have opened from the command line.
func Attach(name string) *Session {
	session := NewSession(name)
	session.isShared = true
	return session
}

// How a command that has started can end, which Exec returns instead of an error.
var commandEnds = []string{"command_failed", "needs_input", "incomplete_command", "timeout"}

// Call calls any method of `shell-use rpc`, and decodes its data into result unless that is nil.
func (s *Session) Call(ctx context.Context, method string, params map[string]any, result any) error {
	check, retries := params["check"] == true, 0
	if count, isSet := params["retries"].(int); isSet {
		retries = count
	}
	params = maps.Clone(params)
	delete(params, "check")
	delete(params, "retries")
	answer, err := s.send(ctx, method, params, nil)
	if err == nil && s.test != nil && answer.Code == "session_not_found" && !s.hasOpened.Load() {
		if err := s.Call(ctx, "open", map[string]any{"reuse": true}, nil); err != nil {
			return err
		}
		answer, err = s.send(ctx, method, params, nil)
	}
	for ; retries > 0 && err == nil && !answer.OK && answer.Kind != "usage"; retries-- {
		answer, err = s.send(ctx, method, params, nil)
	}
	if err != nil {
		return err
	}
	if starts(method) && (answer.OK || answer.Data != nil) {
		s.hasOpened.Store(true)
	}
	if !answer.OK {
		var command struct {
			Output  string
			Started *bool
		}
		hasRun := json.Unmarshal(answer.Data, &command) == nil && (command.Started == nil || *command.Started)
		if method != "exec" || !hasRun || check || params["until"] != nil || !slices.Contains(commandEnds, answer.Code) {
			answer.Output = command.Output
			return &answer.Error
		}
	}
	if result == nil || answer.Data == nil {
		return nil
	}
	return json.Unmarshal(answer.Data, result)
}

func starts(method string) bool { return method == "open" || method == "run" || method == "exec" }

func (s *Session) send(ctx context.Context, method string, params map[string]any, onEvent func([]byte) bool) (*reply, error) {
	if err := checkText(params); err != nil {
		return nil, err
	}
	request := map[string]any{"method": method, "session": s.name}
	if params != nil {
		request["params"] = params
	}
	needsVariables := method == "expect_snapshot" || params["from_env"] != nil
	if needsVariables || s.test == nil && starts(method) {
		request["environment"] = environment()
	}
	if s.test != nil {
		request["test"], request["location"] = s.test.name, s.test.noteCaller()
		return s.test.connection.call(ctx, request, onEvent)
	}
	directory, err := os.Getwd()
	if err != nil {
		return nil, err
	}
	request["own"], request["directory"] = !s.isShared, directory
	if directory != s.project && os.Getenv("SHELL_USE_PROJECT") == "" && os.Getenv("SHELL_USE_SESSION_PROJECT") == "" {
		request["project"] = s.project
	}
	server, err := connect()
	if err != nil {
		return nil, err
	}
	return server.call(ctx, request, onEvent)
}

func environment() map[string]string {
	variables := map[string]string{}
	for _, pair := range os.Environ() {
		if name, value, _ := strings.Cut(pair, "="); name != "" {
			variables[name] = value
		}
	}
	return variables
}

// invoke returns the call's data, or else the first of the fields that it has.
func invoke[T any](ctx context.Context, s *Session, method string, params map[string]any, fields ...string) (T, error) {
	var result T
	if len(fields) == 0 {
		err := s.Call(ctx, method, params, &result)
		return result, err
	}
	var data map[string]json.RawMessage
	err := s.Call(ctx, method, params, &data)
	if index := slices.IndexFunc(fields, func(it string) bool { return data[it] != nil }); index >= 0 {
		err = json.Unmarshal(data[fields[index]], &result)
	}
	return result, err
}

// Events yields the session's present state, and then what happens in it, until the loop or the
// context ends. An error is the last thing that it yields.
func (s *Session) Events(ctx context.Context, options ...EventsOptions) iter.Seq2[SessionEvent, error] {
	return func(yield func(SessionEvent, error) bool) {
		answer, err := s.send(ctx, "events", withOptions(map[string]any{}, options...), func(line []byte) bool {
			var event SessionEvent
			err := json.Unmarshal(line, &event)
			return yield(event, err) && err == nil
		})
		if answer != nil && !answer.OK {
			err = &answer.Error
		}
		if err != nil {
			yield(SessionEvent{}, err)
		}
	}
}
