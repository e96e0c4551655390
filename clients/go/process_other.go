//go:build !unix

package shelluse

import "os/exec"

func detach(*exec.Cmd) {}
