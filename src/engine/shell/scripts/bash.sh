# shellcheck shell=bash disable=SC2016,SC2059,SC2043,SC2154,SC2178,SC2128
# Command tracking for bash 3.2 and later. It must hold under `set -eu`.
# The functions come before the user's rc file, whose aliases would otherwise expand in them.

export -n __su_nonce __su_keep __su_rc
__su_history=$HISTFILE
__su_last_entry=
__su_pagers=()
# Each element of an array sees the true $?, whatever the others do.
__su_has_array=$((BASH_VERSINFO[0] * 100 + BASH_VERSINFO[1] >= 501))
__su_has_ps0=$((BASH_VERSINFO[0] * 100 + BASH_VERSINFO[1] >= 404))
# `&& :` keeps a failed status from tripping `set -e`; the redirection hides `set -x`.
__su_first_hook='{ __su_first && :; } 2>/dev/null'
__su_last_hook='{ __su_last; } 2>/dev/null'
__su_prompt_end='\[\e]633;P;Status=$?;su='$__su_nonce'\a\e]633;B;su='$__su_nonce'\a\]'
__su_continuation='\[\e]633;F;su='$__su_nonce'\a\]'
__su_start='${__su_exec-$({ __su_line; } 2>/dev/null)}\e]633;C;su='$__su_nonce'\a'

# One write for all its arguments. Standard input is the terminal even after `exec >log`.
__su_mark() {
    builtin printf "\033]633;%s;su=$__su_nonce\007" "$@" >&0
}

# A mark that ends in any text, then more marks.
__su_mark_text() {
    local text=${2//\\/\\\\}
    text=${text//$'\n'/\\x0a}
    text=${text//$'\e'/\\x1b}
    __su_mark "$1${text//$'\a'/\\x07}" "${@:3}"
}

__su_line() {
    local entry
    entry=$(HISTTIMEFORMAT='' builtin history 1)
    entry=${entry#*[0-9][ *] }
    if [[ -o history ]]; then __su_mark_text 'E;' "$entry"; fi
}

__su_first() {
    __su_status=$?
    __su_mark O
    return "$__su_status"
}

__su_last() {
    local status=$? marks=('P;Shell=bash')
    if ((!__su_has_array)); then
        # A hook in front of ours has spoilt the status.
        status=
        case ${PROMPT_COMMAND-} in "$__su_first_hook"*) status=${__su_status-} ;; esac
    fi
    if ((!__su_has_ps0)) && [[ $HISTCMD != "$__su_last_entry" ]]; then
        if [[ $__su_last_entry ]]; then __su_line; fi
        __su_last_entry=$HISTCMD
    fi
    __su_restore_pagers
    __su_install
    ((__su_has_ps0)) || marks[1]='P;MarksStart=0'
    __su_mark_text 'P;Cwd=' "${PWD-}" "${marks[@]}" "D;$status"
}

# Runs at every prompt, because a command may have changed any of this.
__su_install() {
    local keymap
    [[ ${PROMPT_COMMAND[*]-}/${PS0-}/${PS1-}/${PS2-} == "${__su_installed-}" ]] || __su_add_marks
    export -n PROMPT_COMMAND PS0 PS1 PS2
    shopt -s promptvars cmdhist lithist
    HISTFILE=$__su_history HISTCONTROL='' HISTIGNORE=''
    for keymap in emacs vi-insert; do
        builtin bind -m "$keymap" -x '"\C-^": { __su_begin_exec "$_"; } 2>/dev/null'
    done
}

__su_add_marks() {
    local hook hooks=()
    for hook in ${PROMPT_COMMAND[@]+"${PROMPT_COMMAND[@]}"}; do
        hook=${hook//"$__su_first_hook"/:}
        hook=${hook//"$__su_last_hook"/:}
        hook=${hook#:$'\n'}
        hook=${hook%$'\n':}
        if [[ $hook && $hook != : ]]; then hooks[${#hooks[@]}]=$hook; fi
    done
    hooks[0]=$__su_first_hook${hooks[0]+$'\n'${hooks[0]}}
    unset PROMPT_COMMAND
    if ((__su_has_array)); then
        PROMPT_COMMAND=("${hooks[@]}" "$__su_last_hook")
    else
        PROMPT_COMMAND=${hooks[0]}$'\n'$__su_last_hook
    fi

    [[ $__su_keep ]] || PS1='> '
    : "${PS0=}" "${PS1=}" "${PS2=}"
    PS0=${PS0//"$__su_start"/}$__su_start
    PS1=${PS1//"$__su_prompt_end"/}$__su_prompt_end
    PS2=${PS2//"$__su_continuation"/}$__su_continuation
    __su_installed=${PROMPT_COMMAND[*]}/$PS0/$PS1/$PS2
}

__su_begin_exec() {
    local name
    [[ ${__su_exec-no} ]] || __su_restore_pagers
    __su_exec=
    for name in @PAGERS@; do
        __su_pagers[${#__su_pagers[@]}]=$name${!name+=${!name}}
        export "$name=cat"
    done
    [[ ${PROMPT_COMMAND[*]-} == *__su_last* ]] || __su_install
}

__su_restore_pagers() {
    local saved name
    for saved in ${__su_pagers[@]+"${__su_pagers[@]}"}; do
        name=${saved%%=*}
        # One that the command itself has set stays.
        if [[ ${!name-} != cat ]]; then continue; fi
        if [[ $saved == *=* ]]; then export "${saved?}"; else unset "$name"; fi
    done
    __su_pagers=()
    unset __su_exec
}

__su_set_up() {
    set +H
    builtin bind 'set enable-bracketed-paste on'
    builtin bind 'set enable-active-region off'
    __su_install
} 2>/dev/null

if [[ $__su_rc && -f ~/.bashrc ]]; then
    # shellcheck source=/dev/null
    . ~/.bashrc
fi

if [[ ${__su_script-} ]]; then
    # With no rc file, this script is the first PROMPT_COMMAND.
    unset PROMPT_COMMAND __su_script
    __su_set_up
    unset INPUTRC
    __su_last
else
    __su_set_up
fi
