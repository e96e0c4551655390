#!/bin/sh
# Makes the README's pictures again, with the shell-use on PATH. Needs vim, fzf and python3.
set -eu
images=$(cd "$(dirname "$0")/../docs/images" && pwd)
HOME=$(mktemp -d)
export HOME SHELL_USE_HOME="$HOME/state"
trap 'shell-use daemon stop --all; rm -r "$HOME"' EXIT
cd "$HOME"
cat >fib.py <<'PYTHON'
def fib(n: int) -> int:
    """The nth Fibonacci number."""
    a, b = 0, 1
    for _ in range(n):
        a, b = b, a + b
    return a


print([fib(n) for n in range(10)])
PYTHON

# The pause is for whoever watches the GIF; the program needs none.
step() {
    shell-use "$@" >/dev/null
    shell-use wait idle --quiet 900
}

step open --shell bash --no-rc --cols 64 --rows 13
step exec 'python3 fib.py'
step submit --wait "vim -u DEFAULTS -c 'set title titlestring=%t number background=dark' fib.py"
step press --wait G f 1
shell-use screenshot -o "$images/vim.png"
step press --wait cw15 Escape
step submit --wait :wq
step exec 'python3 fib.py'
step submit --wait "printf '%s\n' apple banana cherry | fzf --height 6"
step type --wait che
step press --wait Enter
shell-use export -o "$images/demo.gif"
