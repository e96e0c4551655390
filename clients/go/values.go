package shelluse

import (
	"fmt"
	"reflect"
	"time"
	"unicode/utf8"
)

// NoWait is a timeout with which a wait looks only once. A timeout of 0 means the default.
const NoWait time.Duration = -1

// Size is the size of a terminal.
type Size struct {
	Cols int `json:"cols"`
	Rows int `json:"rows"`
}

// Region is a rectangle of cells.
type Region struct{ X, Y, Width, Height int }

// Timeouts are a session's default timeouts in milliseconds, for each class of wait.
type Timeouts struct {
	Text    int `json:"text" rpc:"timeout_text"`
	Idle    int `json:"idle" rpc:"timeout_idle"`
	Command int `json:"command" rpc:"timeout_command"`
	Exit    int `json:"exit" rpc:"timeout_exit"`
	Ready   int `json:"ready" rpc:"timeout_ready"`
}

// Ptr is for the options in which 0 differs from no value, such as X and Nth.
func Ptr(value int) *int { return &value }

func orNil(text string) any {
	if text == "" {
		return nil
	}
	return text
}

// withOptions adds the fields that are set, by their `rpc` tags.
func withOptions[T any](params map[string]any, all ...T) map[string]any {
	for _, options := range all {
		fields := reflect.ValueOf(options)
		for i := range fields.NumField() {
			if !fields.Field(i).IsZero() {
				setOption(params, fields.Type().Field(i).Tag.Get("rpc"), fields.Field(i).Interface())
			}
		}
	}
	return params
}

func setOption(params map[string]any, name string, value any) {
	switch value := value.(type) {
	case Timeouts:
		withOptions(params, value)
	case time.Duration:
		params[name] = (value - 1).Milliseconds() + 1
		if value < 0 {
			params[name] = 0
		}
	case Region:
		params[name] = fmt.Sprintf("%d,%d,%d,%d", value.X, value.Y, value.Width, value.Height)
	case map[string]string:
		pairs := []string{}
		for variable, text := range value {
			pairs = append(pairs, variable+"="+text)
		}
		params[name] = pairs
	default:
		params[name] = value
	}
}

// checkText refuses what encoding/json would silently change.
func checkText(params map[string]any) error {
	for name, value := range params {
		texts, _ := value.([]string)
		if text, isText := value.(string); isText {
			texts = []string{text}
		}
		for _, text := range texts {
			if !utf8.ValidString(text) {
				return usageError(name + " is not UTF-8")
			}
		}
	}
	return nil
}
