# shellcheck shell=bash disable=SC2016,SC2059,SC2043,SC2154,SC2178,SC2128
# Command tracking for bash 3.2 and later. It must hold under `set -eu`.
# The functions come before the user's rc file, whose aliases would otherwise expand in them.

export -n __su_nonce __su_keep __su_rc __su_file
__su_history=$HISTFILE
__su_last_entry=
__su_pagers=()
__su_id=0
__su_lines=0
# Each element of an array sees the true $?, whatever the others do.
__su_has_array=$((BASH_VERSINFO[0] * 100 + BASH_VERSINFO[1] >= 501))
__su_has_ps0=$((BASH_VERSINFO[0] * 100 + BASH_VERSINFO[1] >= 404))
__su_first_hook='@FIRST_HOOK@'
__su_last_hook='{ __su_last; } >/dev/null 2>&1'
__su_prompt_end='\[\e]633;P;Status=$?;su='$__su_nonce'\a\e]633;B;su='$__su_nonce'\a\]'
__su_continuation='\[\e]633;F;su='$__su_nonce'\a\]'
# The subscript counts up, so that of a command's lines only the first gets `stty`.
__su_start='${__su_loaded-$({ __su_line; } 2>/dev/null)}'
__su_start+='${__su_stty[__su_lines++]+$({ command stty @STTY@; } >/dev/null 2>&1)}'
__su_start+='\e]633;C;su='$__su_nonce'\a'

# One write for all its arguments. Standard input is the terminal even after `exec >log`.
__su_mark() {
    builtin printf "\033]633;%s;su=$__su_nonce\007" "$@" >&0
}

# A mark that ends in any text, then more marks.
__su_mark_text() {
    local text=${2//\\/\\\\}
    text=${text//$'\n'/\\x0a}
    text=${text//$'\e'/\\x1b}
    text=${text//$'\030'/\\x18}
    text=${text//$'\032'/\\x1a}
    __su_mark "$1${text//$'\a'/\\x07}" "${@:3}"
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
    if ((!__su_has_ps0)); then
        marks[1]='P;MarksStart=0'
    else
        marks[1]='P;Loader=terminal'
        [[ -z $__su_file ]] || marks[1]='P;Loader=file'
    fi
    if [[ ${__su_problem-} ]]; then marks[2]="P;Problem=$__su_problem"; fi
    __su_mark_text 'P;Cwd=' "${PWD-}" "${marks[@]}" "D;$status"
}

# Runs at every prompt, because a command may have changed any of this.
__su_install() {
    local keymap
    [[ ${PROMPT_COMMAND[*]-}/${PS0-}/${PS1-}/${PS2-} == "${__su_installed-}" ]] || __su_add_marks
    export -n PROMPT_COMMAND PS0 PS1 PS2
    shopt -s promptvars cmdhist lithist interactive_comments
    set +H
    [[ ${HISTFILE-} == "$__su_history" ]] || __su_set HISTFILE "$__su_history" || set +o history
    [[ -z ${HISTCONTROL-} ]] || __su_set HISTCONTROL '' || :
    [[ -z ${HISTIGNORE-} ]] || __su_set HISTIGNORE '' || :
    for keymap in emacs vi-insert vi-command; do
        if ((__su_has_ps0)); then
            # A function cannot accept the line, so it binds the second of these keys to that.
            builtin bind -m "$keymap" '"\C-^": "\e[9001~\e[9002~"'
        else
            builtin bind -m "$keymap" -x '"\C-^": { __su_turn_pagers_off "$_"; } 2>/dev/null'
        fi
    done
}

__su_add_marks() {
    __su_add_hooks
    [[ $__su_keep ]] || __su_set PS1 '> ' || :
    __su_append PS0 "$__su_start"
    __su_append PS1 "$__su_prompt_end"
    __su_append PS2 "$__su_continuation"
    __su_installed=${PROMPT_COMMAND[*]-}/${PS0-}/${PS1-}/${PS2-}
}

__su_append() {
    local text=${!1-}
    __su_set "$1" "${text//"$2"/}$2" || [[ $text == *"$2"* ]] || __su_problem="$1 is readonly"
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
        [[ ${PROMPT_COMMAND[*]-} == *__su_last* ]] || __su_problem='PROMPT_COMMAND is readonly'
    elif ((__su_has_array)); then
        PROMPT_COMMAND=("${hooks[@]}" "$__su_last_hook")
    else
        PROMPT_COMMAND=${hooks[0]}$'\n'$__su_last_hook
    fi
}

# Carries out the daemon's order, which loader.rs describes.
__su_load() {
    local id='' flags cursor text='' file=$__su_file line=${READLINE_LINE//$'\036'/} point
    builtin bind '"\e[9002~": redraw-current-line'
    if [[ -e $file ]]; then
        { IFS=' ' builtin read -r id flags cursor && IFS= builtin read -rd '' text; } <"$file" || :
    else
        file=
        __su_mark 'P;Request='
        IFS=' ' builtin read -r point id flags cursor text || :
        builtin printf -v text %b "$text"
    fi
    ((${id:-0} > __su_id)) || return 0
    # After Ctrl+V the key goes into the line.
    point=$((READLINE_POINT - ${#READLINE_LINE} + ${#line}))
    __su_mark_text "P;Loaded=$id,$((point = point < 0 ? 0 : point))," "$line"
    __su_id=$id
    if [[ $file ]]; then
        { IFS=' ' builtin read -r id _ <"$file" && [[ $id == "$__su_id" ]]; } || return 0
    fi
    if [[ $flags == *r* ]]; then line=''; fi
    __su_insert "$line" "$point" "$text"
    if [[ $cursor != - ]]; then READLINE_POINT=$cursor; fi
    [[ $flags == *a* ]] || return 0
    builtin bind '"\e[9002~": accept-line'
    # Turned off in a sourced file, the editor goes on, but bash prompts as if it did not.
    [[ -o emacs || -o vi ]] || set -o emacs
    [[ ${PROMPT_COMMAND[*]-} == *__su_last* ]] || { __su_restore_pagers && __su_install; }
    if [[ $line ]]; then __su_mark_text 'E;' "$READLINE_LINE"; fi
    if [[ $flags == *p* ]]; then __su_turn_pagers_off; fi
    if [[ $flags == *t* ]]; then __su_stty=(on); fi
    __su_loaded=
    # As an entry that counts as saved, so that no HISTFILE that the command sets will get it.
    if [[ -o history && $READLINE_LINE ]]; then
        builtin history -s -- "$READLINE_LINE"
        builtin history -a /dev/null || :
        __su_set HISTIGNORE '*' || :
    fi
}

__su_insert() {
    # Before 5.0 the point counts bytes.
    if ((BASH_VERSINFO[0] < 5)); then local LC_ALL=C; fi
    READLINE_LINE=${1:0:$2}$3
    READLINE_POINT=${#READLINE_LINE}
    READLINE_LINE+=${1:$2}
}

__su_turn_pagers_off() {
    local name
    for name in @PAGERS@; do
        __su_pagers[${#__su_pagers[@]}]=$name${!name+=${!name}}
        export "$name=cat" || :
    done
}

__su_restore_pagers() {
    local saved name
    for saved in ${__su_pagers[@]+"${__su_pagers[@]}"}; do
        name=${saved%%=*}
        # One that the command itself has set stays.
        if [[ ${!name-} != cat ]]; then continue; fi
        if [[ $saved == *=* ]]; then export "${saved?}"; else unset "$name"; fi || :
    done
    __su_pagers=()
    unset __su_loaded __su_stty
    __su_lines=0
}

__su_set_up() {
    local keymap
    [[ -o emacs || -o vi ]] || set -o emacs
    for keymap in emacs vi-insert vi-command; do
        builtin bind -m "$keymap" -x '"\e[9001~": { __su_load "$_"; } >/dev/null 2>&1'
    done
    builtin bind 'set enable-bracketed-paste on'
    builtin bind 'set enable-active-region off'
    __su_install
    if [[ ${__su_problem-} ]]; then __su_mark "P;Problem=$__su_problem"; fi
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
