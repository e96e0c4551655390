// Package shelluse drives and tests shells and terminal apps.
//
// In a test, [New] gives an isolated [Terminal], whose methods end the test when they fail. Anywhere
// else, use a [Session], whose methods take a context and return an error. Both need the shell-use
// command on PATH, or its path in SHELL_USE_BIN.
package shelluse
