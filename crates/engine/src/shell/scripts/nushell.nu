# Command tracking for nushell, which runs this after the user's config.

let __su = {nonce: $env.__su_nonce, keep: ($env.__su_keep != ''), file: $env.__su_file, list: $env.__su_list}
hide-env __su_nonce __su_rc __su_keep __su_file __su_list

let __su_send = {|kind: string, text: string|
    let text = $text | str replace -a '\' '\\' | str replace -a "\n" '\x0a' | str replace -a "\e" '\x1b' | str replace -a "\a" '\x07'
    let text = $text | str replace -a "\u{18}" '\x18' | str replace -a "\u{1a}" '\x1a'
    print -n $"\e]633;($kind)($text);su=($__su.nonce)\a"
}

# Carries out the daemon's order, which loader.rs describes. nushell runs it between two prompts.
def --env __su_load [] {
    let order = try { open --raw $__su.file | decode utf-8 } catch { '' }
    if $order == '' or $order starts-with '0' { return }
    let parts = $order | split row -n 2 "\n"
    let header = $parts.0 | split row ' '
    if $header.0 == $env.__su_id? { return }
    $env.__su_id = $header.0
    let body = if 'd' in $header.1 { $parts.1 | split row -n 2 "\n" } else { ['' $parts.1] }
    let text = $body.1
    $env.__su_directory = $body.0
    if 'd' in $header.1 and not (do { try { cd $body.0; true } catch { false } }) {
        do $__su_send $"P;NoDirectory=($header.0)" ''
        return
    }
    do $__su_send $"P;Loaded=($header.0),(commandline get-cursor)," (commandline)
    if (try { open --raw $__su.file | decode utf-8 } catch { '' }) != $order { return }
    if 'r' in $header.1 { commandline edit --replace '' }
    if 'a' not-in $header.1 {
        commandline edit --insert $text
    } else if 'UnexpectedEof' in (ast --json --minify ((commandline) + $text)).error {
        # As Enter does with an unfinished line.
        commandline edit --insert $"($text)\n"
    } else {
        $env.__su_flags = $header.1
        commandline edit --insert $text
        # The editor expands the first `!word` of a line, if a blank comes before it.
        let guard = if (commandline) =~ '(^| )![!$\w-]' { "#!!\n" } else { '' }
        commandline edit --accept --replace ($guard + (commandline))
    }
    if $header.2 != '-' { commandline set-cursor ($header.2 | into int) }
}

$env.config.show_banner = false
$env.config.hooks.pre_execution = $env.config.hooks.pre_execution? | default [] | append {||
    $env.__su_loading = (commandline) == '__su_load'
    if $env.__su_loading { return }
    let flags = $env.__su_flags? | default ''
    if 't' in $flags and $nu.os-info.family == unix {
        let code = $env.LAST_EXIT_CODE
        # After a foreground program, a thread of nushell takes the terminal back, and may do so
        # when the command has it already.
        job spawn {
            try { ^/bin/sh -c 'trap "" TTOU; stty @STTY@ </dev/tty' | complete | ignore }
            null | job send 0 --tag 633
        } | ignore
        job recv --tag 633 | ignore
        $env.LAST_EXIT_CODE = $code
    }
    if 'd' in $flags {
        $env.__su_back = $env.PWD
        cd $env.__su_directory
    }
    if 'p' in $flags {
        let names = '@PAGERS@' | split row ' '
        $env.__su_pagers = $names | each {|name| {name: $name, value: ($env | get -o $name)} }
        $names | reduce -f {} {|name, all| $all | insert $name cat } | load-env
    }
    if (commandline | str trim) != '' {
        do $__su_send 'E;' (commandline | str replace -r '^#!!\n' '')
        do $__su_send C ''
    }
}

let __su_first = {||
    if $env.__su_loading? == true {
        $env.LAST_EXIT_CODE = $env.__su_code.0
    } else {
        $env.__su_code = [$env.LAST_EXIT_CODE]
        do $__su_send O ''
        if ($env.__su_back? | default '') != '' {
            try { cd $env.__su_back }
            $env.__su_back = ''
        }
    }
}

$env.config.hooks.pre_prompt = [$__su_first] | append ($env.config.hooks.pre_prompt? | default []) | append {||
    if $env.__su_loading? == true { $env.__su_loading = false; return }
    $env.__su_flags = ''
    $env.config.keybindings = $env.config.keybindings | where $it.name? != shell_use | append {
        name: shell_use, modifier: none, keycode: f12, mode: [emacs vi_insert vi_normal]
        event: {send: executehostcommand, cmd: __su_load}
    }
    for saved in ($env.__su_pagers? | default []) {
        # One that the command itself has set stays.
        if ($env | get -o $saved.name) == cat { load-env {($saved.name): $saved.value} }
    }
    $env.__su_pagers = []
    if not $__su.keep {
        load-env {PROMPT_COMMAND: '', PROMPT_COMMAND_RIGHT: '', PROMPT_INDICATOR: '> ', PROMPT_INDICATOR_VI_INSERT: '> '}
    }
    # For the daemon to find secrets in.
    let list = $env | items {|name, value|
        if ($value | describe) == string and ($name =~ '(?i)@SECRET_NAMES@' or '://' in $value) {
            $"declare -- ($name)='($value | str replace -a "'" "'\\''")'"
        }
    } | compact | sort
    if $list != $env.__su_listed? {
        # As a list it is not exported.
        $env.__su_listed = $list
        # A write past that limit would end the shell.
        if $nu.os-info.family != unix or (ulimit -f).0.soft == unlimited {
            try { $list | str join "\n" | save --force --raw $__su.list; do $__su_send 'P;Variables=' '' }
        }
    }
    # A negative code is a signal's number.
    let code = $env.__su_code.0
    do $__su_send 'P;Cwd=' $env.PWD
    do $__su_send 'P;Shell=nushell' ''
    do $__su_send 'P;Loader=file' ''
    do $__su_send $"D;(if $code < 0 { 128 - $code } else { $code })" ''
    do $__su_send B ''
}
