package shelluse

import "strings"

// Error is a call that has failed. Get it with errors.As.
type Error struct {
	// Kind is "assertion", "usage", "no_session", "daemon" or "internal".
	Kind string `json:"kind"`
	// Code is the same as the command line gives, such as "timeout" or "crashed".
	Code    string `json:"code"`
	Message string `json:"message"`
	Hint    string `json:"hint"`
	// Screen is what the terminal showed, if that matters to the failure.
	Screen string `json:"screen"`
	// Output is what a failed command printed.
	Output string `json:"-"`
}

func (e *Error) Error() string {
	text := e.Message
	if e.Hint != "" {
		text += "\nhint: " + e.Hint
	}
	if !strings.Contains(e.Screen, e.Output) {
		text += "\n\nOutput:\n" + e.Output
	}
	if e.Screen != "" {
		text += "\n\nTerminal content:\n" + e.Screen
	}
	return text
}

func usageError(message string) *Error {
	return &Error{Kind: "usage", Code: "invalid_argument", Message: message}
}
