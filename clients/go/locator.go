package shelluse

import (
	"context"
	"encoding/json"
	"maps"
	"slices"
	"time"
)

// Locator describes text on a screen. Its methods return changed copies, and nothing is looked for
// until you give it to Expect, Wait, Click or All.
type Locator struct {
	// The parameters of `find`.
	search  map[string]any
	timeout time.Duration
}

// Area is a part of the screen around a locator's text, in which to look for other text.
type Area struct {
	anchor    Locator
	parameter string
}

// Text is where a text shows.
func Text(text string) Locator { return Locator{search: map[string]any{"text": text}} }

// Regex is where a regular expression matches, in the syntax of Rust's regex crate.
func Regex(pattern string) Locator { return Text(pattern).Filter(FindOptions{Regex: true}) }

// Text is where a text shows in the area.
func (a Area) Text(text string) Locator { return Text(text).add(a.parameter, a.anchor) }

// Regex is where a regular expression matches in the area.
func (a Area) Regex(pattern string) Locator { return Regex(pattern).add(a.parameter, a.anchor) }

// Filter narrows it down by style, colour, region and the like.
func (l Locator) Filter(options FindOptions) Locator {
	l.search = withOptions(maps.Clone(l.search), options)
	return l
}

// Nth is only this match, counting from 0 in reading order.
func (l Locator) Nth(index int) Locator { return l.Filter(FindOptions{Nth: &index}) }

// First is only the first match.
func (l Locator) First() Locator { return l.Nth(0) }

// Last is only the last match.
func (l Locator) Last() Locator { return l.Nth(-1) }

// Timeout is how long to wait for it, in place of the session's timeout.
func (l Locator) Timeout(timeout time.Duration) Locator {
	l.timeout = timeout
	return l
}

// Within is only where it lies inside a match of the other.
func (l Locator) Within(other Locator) Locator { return l.add("within", other) }

// Or is the matches of both.
func (l Locator) Or(other Locator) Locator {
	name := l.search["text"].(string) + " or " + other.search["text"].(string)
	return Text(name).add("any_of", l).add("any_of", other).Timeout(l.timeout)
}

// EnclosingBox is the innermost box that is drawn around the text, or that has it as its title.
func (l Locator) EnclosingBox() Area { return Area{l, "in_box"} }

// Row is the whole row that shows the text.
func (l Locator) Row() Area { return Area{l, "in_row"} }

func (l Locator) add(parameter string, other Locator) Locator {
	// It holds only strings, numbers and booleans.
	nested, _ := json.Marshal(other.search)
	known, _ := l.search[parameter].([]string)
	l.search = maps.Clone(l.search)
	l.search[parameter] = append(slices.Clone(known), string(nested))
	return l
}

func (l Locator) waiting(not bool) map[string]any {
	return withOptions(maps.Clone(l.search), WaitTextOptions{Timeout: l.timeout, Not: not})
}

// Expect waits until there is exactly one match.
func (s *Session) Expect(ctx context.Context, l Locator) (Match, error) {
	return invoke[Match](ctx, s, "expect_text", l.waiting(false), "match")
}

// ExpectAbsent waits until there is none.
func (s *Session) ExpectAbsent(ctx context.Context, l Locator) error {
	return s.Call(ctx, "expect_text", l.waiting(true), nil)
}

// Wait waits until there is any match, and returns the first.
func (s *Session) Wait(ctx context.Context, l Locator) (Match, error) {
	return invoke[Match](ctx, s, "wait_text", l.waiting(false), "match")
}

// Click waits as Expect does, and clicks the middle of the match.
func (s *Session) Click(ctx context.Context, l Locator) error {
	if _, err := s.Expect(ctx, l); err != nil {
		return err
	}
	target := l.waiting(false)
	target["on_text"] = target["text"]
	delete(target, "text")
	return s.Call(ctx, "mouse_click", target, nil)
}

// All returns the matches, and waits for none to appear.
func (s *Session) All(ctx context.Context, l Locator) ([]Match, error) {
	return invoke[[]Match](ctx, s, "find", l.search, "matches")
}

// Expect is [Session.Expect], and ends the test if that fails.
func (term *Terminal) Expect(l Locator) Match {
	term.t.Helper()
	match, err := term.Session.Expect(term.t.Context(), l)
	term.must(err)
	return match
}

// ExpectAbsent is [Session.ExpectAbsent], and ends the test if that fails.
func (term *Terminal) ExpectAbsent(l Locator) {
	term.t.Helper()
	term.must(term.Session.ExpectAbsent(term.t.Context(), l))
}

// Wait is [Session.Wait], and ends the test if that fails.
func (term *Terminal) Wait(l Locator) Match {
	term.t.Helper()
	match, err := term.Session.Wait(term.t.Context(), l)
	term.must(err)
	return match
}

// Click is [Session.Click], and ends the test if that fails.
func (term *Terminal) Click(l Locator) {
	term.t.Helper()
	term.must(term.Session.Click(term.t.Context(), l))
}

// All is [Session.All], and ends the test if that fails.
func (term *Terminal) All(l Locator) []Match {
	term.t.Helper()
	matches, err := term.Session.All(term.t.Context(), l)
	term.must(err)
	return matches
}
