# shellcheck shell=bash disable=SC2016,SC2059,SC2043,SC2154,SC2178,SC2128
# Command tracking for bash 3.2 and later. It must hold under `set -eu`.
# The functions come before the user's rc file, whose aliases would otherwise expand in them.
# bash copies a function's body at each call, so what is seldom needed has a function of its own.

export -n __su_nonce __su_keep __su_rc __su_file __su_list
__su_history=$HISTFILE
__su_id=0
__su_next=
__su_settings=
__su_lines=0
# Set once the shell may have read code or values that the daemon has not seen.
__su_lists_variables=
[[ $__su_file ]] || __su_lists_variables=1
__su_conditions=([1]=true)
# Each element of an array sees the true $?, whatever the others do.
__su_has_array=$((BASH_VERSINFO[0] * 100 + BASH_VERSINFO[1] >= 501))
__su_has_ps0=$((BASH_VERSINFO[0] * 100 + BASH_VERSINFO[1] >= 404))
__su_first_hook='@FIRST_HOOK@'
__su_last_hook='{ __su_last; } 2>/dev/null'
__su_prompt_start='\[\e]633;P;Status=$?;su='$__su_nonce'\a\]'
__su_prompt_end='\[\e]633;B;su='$__su_nonce'\a\]'
__su_continuation='\[\e]633;F;su='$__su_nonce'\a\]'
# bash expands this before each line of a command. A subscript makes a test without a new process,
# and backquotes are not parsed unless they are used.
__su_start='${__su_loaded-`{ __su_line; } 2>/dev/null`}'
__su_start+='${__su_conditions[__su_lines++ && $? == 130]+`{ __su_skip_line; } 2>/dev/null`}'
__su_start+='${__su_stty[__su_lines - 1]+`{ command stty @STTY@; } >/dev/null 2>&1`}'
__su_start+='\e]633;C;su='$__su_nonce'\a'

# One write for all its arguments. Standard input is the terminal even after `exec >log`.
__su_mark() {
    builtin printf "\033]633;%s;su=$__su_nonce\007" "$@" >&0
}

# A mark that ends in any text.
__su_mark_text() {
    local text=$2
    [[ $text != *[$'\\\n\a\030\032\e']* ]] || __su_escape_text
    builtin printf "\033]633;%s;su=$__su_nonce\007" "$1$text" >&0
}

__su_escape_text() {
    text=${text//\\/\\\\}
    text=${text//$'\n'/\\x0a}
    text=${text//$'\a'/\\x07}
    text=${text//$'\030'/\\x18}
    text=${text//$'\032'/\\x1a}
    text=${text//$'\e'/\\x1b}
}

# Fails for a readonly variable, where an assignment would end the hook.
__su_set() {
    builtin printf -v "$1" %s "$2"
}

# Even if a command points HISTFILE at the user's own file.
history() {
    if [[ ${HISTFILE-} != "$__su_history" ]]; then __su_set HISTFILE "$__su_history" || :; fi 2>/dev/null
    builtin history "$@"
}

# The load key is bound again only after this, since that is a twentieth of a command's cost.
bind() {
    __su_settings=
    builtin bind "$@"
}

__su_line() {
    local entry
    entry=$(HISTTIMEFORMAT='' builtin history 1)
    entry=${entry#*[0-9][ *] }
    if [[ -o history ]]; then __su_mark_text 'E;' "$entry"; fi
}

# After Ctrl+C bash would go on with a command's next line. The file tells that from `exit 130`.
__su_skip_line() {
    if [[ ${__su_loaded+set} && (! -e $__su_file || $(<"$__su_file") == *interrupted) ]]; then kill -INT $$; fi
}

__su_first() {
    __su_status=$?
    builtin printf '\033]633;O;su=%s\007' "$__su_nonce" >&0
    [[ -z ${__su_back+set} ]] || __su_go_back
    return "$__su_status"
}

__su_last() {
    local status=$?
    ((__su_has_array)) || __su_make_up_for_old_bash
    [[ -z ${__su_back+set} ]] || __su_go_back
    # A command may have changed any of this. After a line that was typed, the key may have been lost.
    [[ ${PROMPT_COMMAND[*]-}/${PS0-}/${PS1-}/${PS2-} == "$__su_installed" ]] || __su_add_marks
    [[ ${__su_loaded-typed}$SHELLOPTS/${BASHOPTS-}/${HISTFILE-}/${HISTCONTROL-}/${PWD-} == "$__su_settings" ]] || __su_install
    [[ -z ${__su_loaded-typed}$__su_lists_variables ]] || __su_list_variables
    export -n PROMPT_COMMAND PS0 PS1 PS2
    builtin printf -v HISTIGNORE %s '' || :
    __su_restore_pagers
    builtin printf '%s%s;su=%s\007' "$__su_end_marks" "$status" "$__su_nonce" >&0
}

__su_make_up_for_old_bash() {
    # A hook in front of ours has spoilt the status.
    status=
    case ${PROMPT_COMMAND-} in "$__su_first_hook"*) status=${__su_status-} ;; esac
    ((__su_has_ps0)) || __su_make_up_for_ps0
}

# With no mark at a command's start, its output is taken to follow the echo of its line.
__su_make_up_for_ps0() {
    local entry echoes=1
    entry=$(HISTTIMEFORMAT='' builtin history 1)
    if [[ $entry != "${__su_last_entry-$entry}" ]]; then __su_line; fi
    __su_last_entry=$entry
    [[ $(command stty -a) != *[[:space:]]-echo[[:space:]]* ]] || echoes=0
    [[ ${__su_properties[2]-} == "P;ShowsLine=$echoes" ]] || __su_properties[2]=P\;ShowsLine=$echoes __su_settings=
}

__su_install() {
    local text=${PWD-}
    shopt -s promptvars cmdhist lithist interactive_comments
    set +H
    [[ ${HISTFILE-} == "$__su_history" ]] || __su_set HISTFILE "$__su_history" || set +o history
    [[ -z ${HISTCONTROL-} ]] || __su_set HISTCONTROL '' || :
    __su_bind "${__su_binding[@]}"
    __su_escape_text
    builtin printf -v text "\033]633;%s;su=$__su_nonce\007" "P;Cwd=$text" 'P;Shell=bash' "${__su_properties[@]}"
    __su_end_marks=$text$'\e]633;D;'
    __su_settings=$SHELLOPTS/${BASHOPTS-}/${HISTFILE-}/${HISTCONTROL-}/${PWD-}
}

# For the daemon to find secrets in. Under `ulimit -f` the write must fail, and not end the shell.
__su_list_variables() {
    local __su_signal=
    __su_lists_variables=1
    {
        builtin trap -p XFSZ && [[ ! -s $__su_list ]] && __su_signal=XFSZ && builtin trap '' XFSZ
        # Before bash 4, `declare` would list them in another form.
        if ((BASH_VERSINFO[0] < 4)); then builtin export -p; else builtin declare -p; fi || :
        [[ -z $__su_signal ]] || builtin trap - XFSZ
    } >|"$__su_list" || return 0
    __su_mark 'P;Variables='
}

__su_bind() {
    builtin bind -m emacs "$@"
    builtin bind -m vi-insert "$@"
    builtin bind -m vi-command "$@"
}

__su_add_marks() {
    __su_add_hooks
    [[ $__su_keep ]] || __su_set PS1 '> ' || :
    : "${PS1=}"
    __su_append PS0 "$__su_start"
    __su_set PS1 "$__su_prompt_start${PS1//"$__su_prompt_start"/}" || :
    __su_append PS1 "$__su_prompt_end"
    __su_append PS2 "$__su_continuation"
    __su_installed=${PROMPT_COMMAND[*]-}/${PS0-}/${PS1-}/${PS2-}
}

__su_append() {
    local text=${!1-}
    __su_set "$1" "${text//"$2"/}$2" || [[ $text == *"$2"* ]] || __su_report "$1 is readonly"
}

__su_add_hooks() {
    local hook hooks=()
    for hook in ${PROMPT_COMMAND[@]+"${PROMPT_COMMAND[@]}"}; do
        hook=${hook//"$__su_first_hook"/:}
        hook=${hook//"$__su_last_hook"/:}
        hook=${hook#:$'\n'}
        hook=${hook%$'\n':}
        if [[ $hook && $hook != : ]]; then hooks[${#hooks[@]}]=$hook; fi
    done
    hooks[0]=$__su_first_hook${hooks[0]+$'\n'${hooks[0]}}
    if ! unset PROMPT_COMMAND; then
        [[ ${PROMPT_COMMAND[*]-} == *__su_last* ]] || __su_report 'PROMPT_COMMAND is readonly'
    elif ((__su_has_array)); then
        PROMPT_COMMAND=("${hooks[@]}" "$__su_last_hook")
    else
        PROMPT_COMMAND=${hooks[0]}$'\n'$__su_last_hook
    fi
}

__su_load() {
    local id='' flags cursor text='' directory file=$__su_file line='' point=0 next='""'
    # Its status would trip `set -e`.
    __su_take_order && __su_apply_order && next=accept-line
    [[ $next == "$__su_next" ]] || __su_bind "\"\\e[9002~\": $next"
    __su_next=$next
}

# Reads and confirms the daemon's order, which loader.rs describes. Fails if there is none.
__su_take_order() {
    { IFS=' ' builtin read -r id flags cursor && IFS= builtin read -rd '' text; } <"$file"
    [[ $id ]] || __su_request_order
    ((id > __su_id)) || return
    __su_id=$id
    [[ $flags != *d* ]] || __su_take_directory || return
    if [[ $READLINE_LINE ]]; then
        __su_save_line
    else
        builtin printf '\033]633;P;Loaded=%s,0,;su=%s\007' "$id" "$__su_nonce" >&0
    fi
    [[ -z $file ]] || { IFS=' ' builtin read -r id _ <"$file" && ((id == __su_id)); }
}

__su_take_directory() {
    directory=${text%%$'\n'*} text=${text#*$'\n'}
    # Older bash would run the prompt's hooks, and so go back, after the first line.
    if ((!__su_has_array)) && [[ $text == *$'\n'* ]]; then text="{ $text"$'\n}'; fi
    [[ -d $directory && -x $directory ]] || ! __su_mark "P;NoDirectory=$id"
}

__su_enter_directory() {
    __su_back=("$PWD" ${OLDPWD+"$OLDPWD"})
    builtin cd -- "$directory" || return
}

# Before the user's hooks, so that one such as direnv's does not take the directory for the shell's.
__su_go_back() {
    builtin cd -- "${__su_back[0]}" || :
    if [[ ${__su_back[1]+set} ]]; then __su_set OLDPWD "${__su_back[1]}" || :; fi
    unset __su_back
}

__su_request_order() {
    __su_mark 'P;Request='
    IFS=' ' builtin read -r file id flags cursor text
    builtin printf -v text %b "$text"
    file=
}

__su_save_line() {
    # After Ctrl+V the key goes into the line.
    line=${READLINE_LINE//$'\036'/}
    point=$((READLINE_POINT - ${#READLINE_LINE} + ${#line}))
    ((point > 0)) || point=0
    __su_mark_text "P;Loaded=$id,$point," "$line"
}

# Succeeds if the line is to run.
__su_apply_order() {
    [[ $flags != *d* ]] || __su_enter_directory || return
    if [[ $flags == ra* ]]; then READLINE_LINE=$text; else __su_insert || return; fi
    # Turned off in a sourced file, the editor goes on, but bash prompts as if it did not.
    [[ -o emacs || -o vi ]] || set -o emacs
    [[ ${PROMPT_COMMAND[*]-} == *__su_last* ]] || { __su_restore_pagers && __su_add_hooks; }
    [[ $flags != *p* ]] || __su_turn_pagers_off
    [[ $flags != *t* ]] || __su_stty=(on)
    __su_loaded=
    [[ $flags != *v* ]] || __su_lists_variables=1
    if [[ -o history && $READLINE_LINE ]]; then
        # As an entry that counts as saved, so that no HISTFILE that the command sets will get it.
        builtin history -s -- "$READLINE_LINE"
        builtin history -a /dev/null
        builtin printf -v HISTIGNORE '*' || :
    fi
    [[ $READLINE_LINE != *$'\n'* ]] || __su_stop_at_syntax_error
}

# At a prompt bash goes on with the line after one that does not parse, while `eval` stops there.
# A command that is only unfinished is left to the prompt, which asks for the rest.
__su_stop_at_syntax_error() {
    local problem
    problem=$(builtin printf '%s\n' "$READLINE_LINE" | command env -i "$BASH" --norc -O extglob -n 2>&1) && return
    [[ $problem == *'unexpected EOF'* || $problem == *'unexpected end of file'* ]] ||
        builtin printf -v READLINE_LINE 'eval -- %q' "$READLINE_LINE"
}

__su_insert() {
    # Before 5.0 the point counts bytes.
    if ((BASH_VERSINFO[0] < 5)); then local LC_ALL=C; fi
    [[ $flags != r* ]] || line=
    READLINE_LINE=${line:0:point}$text
    READLINE_POINT=${#READLINE_LINE}
    READLINE_LINE+=${line:point}
    [[ $cursor == - ]] || READLINE_POINT=$cursor
    [[ $flags == *a* ]] || return
    [[ -z $line ]] || __su_mark_text 'E;' "$READLINE_LINE"
}

# These are written out for each name, since a loop would be a third of a command's cost.
__su_define_pager_functions() {
    local name saved='' values='' cats='' expected=''
    for name in @PAGERS@; do
        saved+=" \${$name+\"$name=\$$name\"}" values+="\${$name-}/" cats+=" $name=cat" expected+=cat/
    done
    eval "__su_turn_pagers_off() { __su_pagers=($saved) __su_has_no_pagers=1; export $cats || :; }"
    eval '__su_restore_pagers() {
        if [[ '"$values == $expected"' && ${__su_has_no_pagers-} ]] && unset @PAGERS@; then
            [[ -z ${__su_pagers[0]-} ]] || export "${__su_pagers[@]}" || :
        elif [[ ${__su_has_no_pagers-} ]]; then
            __su_restore_each_pager
        fi
        unset __su_loaded __su_stty __su_has_no_pagers
        __su_lines=0
    }'
}

# Where no line can be loaded, the key only turns the pagers off. bash then draws its prompt again.
__su_prepare_exec() {
    __su_turn_pagers_off
    # bash 3 has gone to a new row for that.
    if ((BASH_VERSINFO[0] < 4)); then builtin printf '\033[A' >&0; fi
    __su_mark 'P;Redraw='
}

__su_restore_each_pager() {
    local name saved
    for name in @PAGERS@; do
        # One that the command itself has set stays.
        if [[ ${!name-} != cat ]] || ! unset "$name"; then continue; fi
        for saved in ${__su_pagers[@]+"${__su_pagers[@]}"}; do
            if [[ $saved == "$name="* ]]; then export "${saved?}"; fi
        done
    done
}

__su_set_up() {
    [[ -o emacs || -o vi ]] || set -o emacs
    if ((__su_has_ps0)); then
        __su_properties=('P;Loader=terminal')
        [[ -z $__su_file ]] || __su_properties=('P;Loader=file')
        # A function cannot accept the line, so it binds the second of these keys to that.
        __su_binding=('"\C-^": "\e[9001~\e[9002~"')
        __su_bind -x '"\e[9001~": { __su_load "$_"; } 2>/dev/null'
    else
        __su_properties=('P;MarksStart=0')
        # After that key, bash 3 asks for the rest of a line with PS1.
        __su_prompt_end+='${__su_has_no_pagers+'$__su_continuation'}'
        __su_binding=(-x '"\C-^": { __su_prepare_exec "$_"; } 2>/dev/null')
    fi
    builtin bind 'set enable-bracketed-paste on' 'set enable-active-region off'
    __su_add_marks
} 2>/dev/null

__su_report() {
    __su_properties[1]="P;Problem=$1" __su_settings=
    __su_mark "P;Problem=$1"
}

__su_define_pager_functions
if [[ $__su_rc && -f ~/.bashrc ]]; then
    # shellcheck source=/dev/null
    . ~/.bashrc
    __su_lists_variables=1
fi
# No line has been typed before the first prompt.
__su_loaded=

if [[ ${__su_script-} ]]; then
    # With no rc file, this script is the first PROMPT_COMMAND.
    unset PROMPT_COMMAND __su_script
    __su_set_up
    unset INPUTRC
    __su_last
else
    __su_set_up
    # Also for a shell whose prompt hook cannot be set.
    __su_install 2>/dev/null
    [[ -t 1 ]] || __su_report 'standard output is redirected'
fi
