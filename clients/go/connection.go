package shelluse

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strings"
	"sync"
)

type reply struct {
	Error
	ID    *int64          `json:"id"`
	OK    bool            `json:"ok"`
	Data  json.RawMessage `json:"data"`
	Event json.RawMessage `json:"event"`
}

// inbox holds a call's lines, so that a slow reader of events holds up no other call.
type inbox struct {
	lines []*reply
	ready chan struct{}
}

// connection is a `shell-use rpc` process, which ends when this process does.
type connection struct {
	writing sync.Mutex
	input   io.Writer

	mutex  sync.Mutex
	lastID int64
	calls  map[int64]*inbox

	ended chan struct{}
	// failure is set before ended is closed.
	failure *Error
}

var shared struct {
	sync.Mutex
	current *connection
}

// connect returns the process's connection, and replaces one that has ended.
func connect() (*connection, error) {
	shared.Lock()
	defer shared.Unlock()
	if shared.current == nil || shared.current.hasEnded() {
		started, err := startServer()
		if err != nil {
			hint := "install shell-use, or put its path in SHELL_USE_BIN"
			return nil, &Error{Kind: "usage", Code: "cannot_run", Message: err.Error(), Hint: hint}
		}
		shared.current = started
	}
	return shared.current, nil
}

func startServer() (*connection, error) {
	command := exec.Command(cmp.Or(os.Getenv("SHELL_USE_BIN"), "shell-use"), "rpc")
	detach(command)
	var stderr bytes.Buffer
	command.Stderr = &stderr
	input, err := command.StdinPipe()
	if err != nil {
		return nil, err
	}
	output, err := command.StdoutPipe()
	if err != nil {
		return nil, err
	}
	if err := command.Start(); err != nil {
		return nil, err
	}
	c := &connection{input: input, calls: map[int64]*inbox{}, ended: make(chan struct{})}
	go func() {
		c.read(bufio.NewReader(output))
		message := fmt.Sprintf("shell-use rpc has ended (%v)\n%s", command.Wait(), &stderr)
		c.failure = &Error{Kind: "daemon", Code: "connection_lost", Message: strings.TrimSpace(message)}
		close(c.ended)
	}()
	return c, nil
}

func (c *connection) hasEnded() bool {
	select {
	case <-c.ended:
		return true
	default:
		return false
	}
}

func (c *connection) read(output *bufio.Reader) {
	for {
		line, err := output.ReadBytes('\n')
		if err != nil {
			return
		}
		received := &reply{}
		// The greeting has no id.
		if json.Unmarshal(line, received) != nil || received.ID == nil {
			continue
		}
		c.mutex.Lock()
		if box := c.calls[*received.ID]; box != nil {
			box.lines = append(box.lines, received)
			select {
			case box.ready <- struct{}{}:
			default:
			}
		}
		c.mutex.Unlock()
	}
}

// send gives the request an id. A write fails only if the server has ended, which read reports.
func (c *connection) send(request map[string]any, box *inbox) (int64, error) {
	fields, err := json.Marshal(request)
	if err != nil {
		return 0, usageError(err.Error())
	}
	c.mutex.Lock()
	c.lastID++
	id := c.lastID
	if box != nil {
		c.calls[id] = box
	}
	c.mutex.Unlock()
	c.writing.Lock()
	defer c.writing.Unlock()
	// The id comes first, so that even a line that is too long gets its reply.
	fmt.Fprintf(c.input, "{\"id\":%d,%s\n", id, fields[1:])
	return id, nil
}

// call returns the reply, or nil if onEvent has returned false.
func (c *connection) call(ctx context.Context, request map[string]any, onEvent func([]byte) bool) (*reply, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	box := &inbox{ready: make(chan struct{}, 1)}
	id, err := c.send(request, box)
	if err != nil {
		return nil, err
	}
	isAnswered := false
	defer func() {
		c.mutex.Lock()
		delete(c.calls, id)
		c.mutex.Unlock()
		if !isAnswered {
			c.send(map[string]any{"method": "cancel", "params": map[string]any{"id": id}}, nil)
		}
	}()
	for hasEnded := false; !hasEnded; {
		select {
		case <-ctx.Done():
			return nil, ctx.Err()
		case <-c.ended:
			hasEnded = true
		case <-box.ready:
		}
		c.mutex.Lock()
		lines := box.lines
		box.lines = nil
		c.mutex.Unlock()
		for _, line := range lines {
			if isAnswered = line.Event == nil; isAnswered {
				return line, nil
			}
			if onEvent != nil && !onEvent(line.Event) {
				return nil, nil
			}
		}
	}
	return nil, c.failure
}
