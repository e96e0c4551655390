# Command tracking for nushell, which runs this after the user's config.

let __su = {nonce: $env.__su_nonce, keep: ($env.__su_keep != ''), files: $env.__su_files}
hide-env __su_nonce __su_rc __su_keep __su_files

let __su_send = {|kind: string, text: string|
    let text = $text | str replace -a '\' '\\' | str replace -a "\n" '\x0a' | str replace -a "\e" '\x1b' | str replace -a "\a" '\x07'
    print -n $"\e]633;($kind)($text);su=($__su.nonce)\a"
}

$env.config.show_banner = false
$env.config.hooks.pre_execution = $env.config.hooks.pre_execution? | default [] | append {||
    let flag = $__su.files | path join exec
    if ($flag | path exists) {
        rm --permanent $flag
        let names = '@PAGERS@' | split row ' '
        $env.__su_pagers = $names | each {|name| {name: $name, value: ($env | get -o $name)} }
        $names | reduce -f {} {|name, all| $all | insert $name cat } | load-env
    }
    if (commandline | str trim) != '' {
        do $__su_send 'E;' (commandline)
        do $__su_send C ''
    }
}

$env.config.hooks.pre_prompt = [{|| $env.__su_code = [$env.LAST_EXIT_CODE]; do $__su_send O '' }] | append ($env.config.hooks.pre_prompt? | default []) | append {||
    for saved in ($env.__su_pagers? | default []) {
        # One that the command itself has set stays.
        if ($env | get -o $saved.name) == cat { load-env {($saved.name): $saved.value} }
    }
    $env.__su_pagers = []
    if not $__su.keep {
        load-env {PROMPT_COMMAND: '', PROMPT_COMMAND_RIGHT: '', PROMPT_INDICATOR: '> ', PROMPT_INDICATOR_VI_INSERT: '> '}
    }
    # A negative code is a signal's number.
    let code = $env.__su_code.0
    do $__su_send 'P;Cwd=' $env.PWD
    do $__su_send $"D;(if $code < 0 { 128 - $code } else { $code })" ''
    do $__su_send B ''
}
