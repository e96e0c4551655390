// The table that the Python and JavaScript libraries run too.

package shelluse

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"reflect"
	"regexp"
	"strings"
	"testing"
	"time"
)

type object = map[string]any

// plain turns each {"pattern": …} into a text. It escapes the other texts if there is any.
func plain(value any, escapes bool) any {
	switch value := value.(type) {
	case []any:
		all := []any{}
		for _, item := range value {
			all = append(all, plain(item, escapes))
		}
		return all
	case object:
		if pattern, isPattern := value["pattern"].(string); isPattern {
			return "(?i)" + pattern
		}
	case string:
		if escapes {
			return regexp.QuoteMeta(value)
		}
		return strings.ReplaceAll(value, "\ufffd", "\xed\xa0\x80")
	}
	return value
}

func convert(value any, kind reflect.Type) reflect.Value {
	result := reflect.New(kind).Elem()
	list, isList := value.([]any)
	switch {
	case kind == reflect.TypeFor[time.Duration]():
		result.SetInt(max(int64(value.(float64)*1e6), 1))
	case kind == reflect.TypeFor[Region]():
		for i, item := range list {
			result.Field(i).SetInt(int64(item.(float64)))
		}
	case kind.Kind() == reflect.String && isList:
		result.SetString(fmt.Sprintf("%v,%v,%v", list...))
	case kind.Kind() == reflect.String:
		result.SetString(fmt.Sprint(value))
	case kind.Kind() == reflect.Slice && !isList:
		return convert([]any{value}, kind)
	case kind.Kind() == reflect.Map:
		variables := map[string]string{}
		for name, it := range value.(object) {
			variables[name] = fmt.Sprint(it)
		}
		return reflect.ValueOf(variables)
	default:
		text, _ := json.Marshal(value)
		if err := json.Unmarshal(text, result.Addr().Interface()); err != nil {
			panic(err)
		}
	}
	return result
}

func optionsOf(given object, kind reflect.Type) (reflect.Value, bool) {
	options := reflect.New(kind).Elem()
	for name, value := range given {
		if name == "strict" {
			name, value = "no_strict", value == false
		}
		field := options.FieldByNameFunc(func(it string) bool {
			return strings.EqualFold(it, strings.ReplaceAll(name, "_", ""))
		})
		if !field.IsValid() {
			return options, false
		}
		field.Set(convert(value, field.Type()))
	}
	return options, true
}

func methodNamed(owner any, path string) reflect.Value {
	value := reflect.ValueOf(owner)
	for i := range value.NumMethod() {
		if strings.EqualFold(value.Type().Method(i).Name, strings.NewReplacer("_", "", ".", "").Replace(path)) {
			return value.Method(i)
		}
	}
	return reflect.Value{}
}

// locate follows a path such as `enclosing_box.get_by_text.first`, whose texts are in args.
func locate(steps []string, args []any, given object) Locator {
	var located any = Text(args[0].(string))
	for _, step := range steps {
		var arguments []reflect.Value
		switch step {
		case "get_by_text":
			args, step = args[1:], "text"
			arguments = append(arguments, reflect.ValueOf(args[0]))
		case "or", "within":
			args = args[1:]
			arguments = append(arguments, reflect.ValueOf(Text(args[0].(string))))
		}
		located = methodNamed(located, step).Call(arguments)[0].Interface()
	}
	options, _ := optionsOf(given, reflect.TypeFor[FindOptions]())
	return located.(Locator).Filter(options.Interface().(FindOptions))
}

func call(ctx context.Context, s *Session, path string, args []any, given object) (any, error) {
	arguments := []reflect.Value{reflect.ValueOf(ctx)}
	if steps := strings.Split(path, "."); steps[0] == "locator" {
		locator := locate(steps[1:len(steps)-1], args, given)
		if path = steps[len(steps)-1]; path == "count" {
			all, err := s.All(ctx, locator)
			return len(all), err
		}
		return results(methodNamed(s, path).Call(append(arguments, reflect.ValueOf(locator))))
	}
	hasPattern := strings.Contains(fmt.Sprint(args, given), "map[pattern:")
	args = plain(args, false).([]any)
	for name, value := range given {
		given[name] = plain(value, hasPattern)
	}
	if hasPattern {
		given["regex"] = true
	}
	if method := methodNamed(s, path+"With"); method.IsValid() {
		options, _ := optionsOf(given, method.Type().In(1))
		arguments = append(arguments, options)
		for _, it := range args {
			arguments = append(arguments, reflect.ValueOf(it))
		}
		return results(method.Call(arguments))
	}
	method := methodNamed(s, path)
	kind := method.Type()
	count := kind.NumIn()
	if kind.IsVariadic() {
		count--
	}
	for i := 1; i < count; i++ {
		if len(args) == 0 {
			args = []any{""}
		}
		arguments, args = append(arguments, convert(args[0], kind.In(i))), args[1:]
	}
	if kind.IsVariadic() {
		// The optional numbers are the first options.
		for i, it := range args {
			given[kind.In(count).Elem().Field(i).Name] = it
		}
		options, isKnown := optionsOf(given, kind.In(count).Elem())
		if !isKnown {
			return nil, s.Call(ctx, path, given, nil)
		}
		arguments = append(arguments, options)
	}
	return results(method.Call(arguments))
}

func results(all []reflect.Value) (any, error) {
	err, _ := all[len(all)-1].Interface().(error)
	return all[0].Interface(), err
}

// partOf is what expected speaks of.
func partOf(actual, expected any) any {
	switch expected := expected.(type) {
	case object:
		part := object{}
		fields, _ := actual.(object)
		for name, it := range expected {
			part[name] = partOf(fields[name], it)
		}
		return part
	case []any:
		if items, isList := actual.([]any); isList && len(items) == len(expected) {
			for i := range items {
				items[i] = partOf(items[i], expected[i])
			}
		}
	}
	return actual
}

func runCase(t *testing.T, s *Session, steps [][]any) {
	for _, step := range steps {
		result, err := call(t.Context(), s, step[0].(string), step[1].([]any), step[2].(object))
		wanted, _ := step[len(step)-1].(object)
		if len(step) > 3 && (wanted["error"] != nil || wanted["kind"] != nil) {
			var failure *Error
			message, _ := wanted["message"].(string)
			if !errors.As(err, &failure) || !strings.Contains(err.Error(), message) ||
				wanted["error"] != nil && wanted["error"] != failure.Code ||
				wanted["kind"] != nil && wanted["kind"] != failure.Kind {
				t.Fatalf("%v: got %#v", step, err)
			}
			continue
		}
		var actual any
		text, _ := json.Marshal(result)
		json.Unmarshal(text, &actual)
		if err != nil || len(step) > 3 && !reflect.DeepEqual(partOf(actual, step[3]), step[3]) {
			t.Fatalf("%v: got %s, %v", step, text, err)
		}
	}
}

func TestCases(t *testing.T) {
	for _, place := range []string{"in a test", "in the daemon"} {
		var cases map[string][][]any
		text, err := os.ReadFile("../cases.json")
		if err := errors.Join(err, json.Unmarshal(text, &cases)); err != nil {
			t.Fatal(err)
		}
		for title, steps := range cases {
			t.Run(title+", "+place, func(t *testing.T) {
				if place == "in a test" {
					t.Parallel()
					runCase(t, New(t).Session, steps)
					return
				}
				s := NewSession("case")
				defer s.Close(t.Context())
				runCase(t, s, steps)
			})
		}
	}
}
