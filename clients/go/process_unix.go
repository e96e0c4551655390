//go:build unix

package shelluse

import (
	"os/exec"
	"syscall"
)

// detach lets the server outlive a signal to our process group, so that it can close the sessions.
func detach(command *exec.Cmd) { command.SysProcAttr = &syscall.SysProcAttr{Setpgid: true} }
