# Command tracking for zsh.
# The functions come before the user's rc file, whose aliases would otherwise expand in them.

typeset -g +x __su_nonce __su_keep __su_rc __su_file __su_list __su_id=0
typeset -ga __su_pagers
# gVisor has no /dev/tty, and after su the terminal's own path is another user's.
typeset -g __su_tty=/dev/tty
{ builtin true >>/dev/tty } 2>/dev/null || __su_tty=$TTY

# One write for all its arguments. Themes redirect all three streams while they start.
__su_mark() {
    builtin printf "\033]633;%s;su=$__su_nonce\007" "$@" >>$__su_tty || builtin printf "\033]633;%s;su=$__su_nonce\007" "$@" >&0
}

# A mark that ends in any text, then more marks.
__su_mark_text() {
    emulate -L zsh
    local text=${${${2//\\/\\\\}//$'\n'/\\x0a}//$'\a'/\\x07}
    __su_mark "$1${${${text//$'\030'/\\x18}//$'\032'/\\x1a}//$'\e'/\\x1b}" "${@:3}"
}

__su_first() {
    { local code=$?; __su_mark O; __su_go_back; __su_set_eol_mark '' } 2>/dev/null
    # Under ksh_arrays, a tool that edits the list of hooks keeps only its first.
    { __su_has_last_hook } 2>/dev/null || { { () { return $code } && : } 2>/dev/null; __su_last }
}

__su_has_last_hook() {
    emulate -L zsh
    (( ${precmd_functions[(I)__su_last]} ))
}

# zsh draws this after the output, before any hook runs. Our mark is in it only while a line runs,
# since a theme may store it in the user's cache.
__su_set_eol_mark() {
    emulate -L zsh
    local mark=$'%{\e%}%{]633;O;su='$__su_nonce$'\a%}'
    typeset -g +x PROMPT_EOL_MARK=${1:+$mark}${${PROMPT_EOL_MARK-%B%S%#%s%b}//"$mark"}
}

# Before the user's hooks, so that one such as direnv's does not take the directory for the shell's.
__su_go_back() {
    (( ${+__su_back} )) || return 0
    emulate -L zsh
    # By way of the earlier directory, for `cd -`.
    builtin cd -q -- $__su_back[2] || true
    builtin cd -q -- $__su_back[1] || true
    unset __su_back
}

# A theme may point the streams elsewhere until its prompt is first drawn, as Powerlevel10k does for
# its instant prompt. Ours would take that prompt's place, so it is expanded here, unseen. No
# redirection may be around this, or its end would undo the theme's.
__su_let_theme_start() {
    typeset -g __su_has_prompted=
    [[ -t 0 && -t 1 && -t 2 ]] || : ${(%%)PS1}
    # What it has scheduled may yet give them back.
    [[ -t 1 || -n ${zsh_scheduled_events-} ]] || typeset -g __su_problem='standard output is redirected'
}

__su_last() {
    { local code=$? } 2>/dev/null
    { (( ${+__su_has_prompted} )) } 2>/dev/null || __su_let_theme_start
    {
        # $? is still the one before, after a line that was thrown away or does not parse.
        (( ${+__su_started} )) || __su_has_run || code=$(( ${+__su_read} ? 1 : 130 ))
        unset __su_started __su_read __su_stty
        __su_go_back
        __su_restore_pagers
        __su_set_options
        __su_install
        __su_list_variables
        __su_mark_text 'P;Cwd=' "$PWD" 'P;Shell=zsh' "P;Loader=${${__su_file:+file}:-terminal}" ${__su_problem:+"P;Problem=$__su_problem"} "D;$code"
    } 2>/dev/null
}

# For the daemon to find secrets in.
__su_list_variables() {
    emulate -L zsh -o extended_glob
    local name list
    for name in ${${(k)parameters[(R)scalar*]}:#[^[:alpha:]]*}; do
        [[ $name == (#i)*(@SECRET_NAMES@)* || ${(P)name} == *://*@* ]] || continue
        list+=$'\n'"declare -- $name=${(Pqq)name}"
    done
    [[ $list != ${__su_listed-} ]] || return 0
    typeset -g __su_listed=$list
    # Under `ulimit -f` the write must fail, and not end the shell.
    trap '' XFSZ
    builtin print -rn -- $list >|$__su_list || true
    [[ ! -e $__su_list ]] || __su_mark 'P;Variables='
}

# An error in the user's preexec hook skips ours, and the line runs all the same if it parses.
__su_has_run() {
    [[ -n ${__su_read-} && ! -o correct && ! -o correct_all ]] && ( functions[__su_parsed]=$__su_read )
}

# This hook also sees lines that do not parse. 2 keeps the line out of any history file, and
# `&& :` keeps that from tripping `set -e`.
__su_line() {
    { typeset -g __su_read=$1; __su_set_eol_mark on; __su_mark_text 'E;' "${1%$'\n'}"; () { return 2 } && : } 2>/dev/null
}

__su_start() {
    {
        typeset -g __su_started=
        (( ${+__su_read} )) || __su_set_eol_mark on
        if (( ${+__su_stty} )); then command stty @STTY@ || true; fi
        __su_mark C
    } 2>/dev/null
}

__su_set_options() {
    setopt interactive_comments prompt_percent prompt_cr prompt_sp no_bang_hist zle
}

# Runs at every prompt, because a command may have changed any of this.
__su_install() {
    emulate -L zsh
    # Split after the escape, so that `echo $PS1` prints no mark.
    local open=$'%{\e%}%{]633;' close=";su=$__su_nonce"$'\a%}' keymap name
    local prompt_end="${open}P;Status=%?$close${open}B$close"
    # An assignment to a readonly variable would end the hook.
    for name in precmd_functions preexec_functions zshaddhistory_functions PS1 PS2; do
        [[ ${(tP)name} == *readonly* ]] || continue
        typeset -g __su_problem="$name is readonly"
        __su_mark "P;Problem=$__su_problem"
        return
    done
    precmd_functions=(__su_first ${precmd_functions:#__su_*} __su_last)
    preexec_functions=(${preexec_functions:#__su_*} __su_start)
    zshaddhistory_functions=(__su_line ${zshaddhistory_functions:#__su_*})
    if [[ -z $__su_keep ]]; then PS1='> ' RPS1= RPROMPT=; fi
    PS1=${PS1//"$prompt_end"}$prompt_end
    PS2=${PS2//"${open}F$close"}${open}F$close
    typeset -g +x PS1 PS2 PROMPT
    [[ ${(t)HISTFILE} == *readonly* ]] || unset HISTFILE
    zle -N __su_load
    for keymap in main viins vicmd; do
        bindkey -M $keymap '^^' __su_load
    done
}

# Carries out the daemon's order, which loader.rs describes.
__su_load() {
    {
        emulate -L zsh
        local text name directory file=$__su_file
        local -a header
        # As the motion of a pending `d`, its edit would be undone and the old line accepted. So the
        # key comes again, after that.
        if [[ $KEYMAP == vicmd ]]; then
            zle -K main
            zle -U $'\036'
            return 0
        fi
        if [[ -e $file ]]; then
            text=$(<$file)
            header=(${(s: :)${text%%$'\n'*}})
            text=${text[${#${(j: :)header}}+2,-1]}
        else
            file=
            __su_mark 'P;Request='
            # The editor has the terminal turn a newline into a return.
            IFS=' ' read -rAd $'\r' header <$__su_tty
            shift header
            text=${(g::)header[4]}
        fi
        (( ${header[1]:-0} > __su_id )) || return 0
        __su_id=$header[1]
        if [[ $header[2] == *d* ]]; then
            directory=${text%%$'\n'*} text=${text#*$'\n'}
            [[ -d $directory && -x $directory ]] || { __su_mark "P;NoDirectory=$__su_id"; return 0 }
        fi
        # After Ctrl+V the key goes into the line.
        LBUFFER=${LBUFFER//$'\036'}
        __su_mark_text "P;Loaded=$__su_id,$CURSOR," "$BUFFER"
        [[ -z $file || ( -e $file && $(<$file) == "$__su_id "* ) ]] || return 0
        if [[ -n $directory ]]; then
            typeset -ga __su_back=("$PWD" "${OLDPWD:-$PWD}")
            builtin cd -q -- $directory || return 0
        fi
        if [[ $header[2] == *r* ]]; then BUFFER=; fi
        LBUFFER+=$text POSTDISPLAY=
        if [[ $header[3] != - ]]; then CURSOR=$header[3]; fi
        [[ $header[2] == *a* ]] || return 0
        __su_has_last_hook || { __su_restore_pagers; __su_install }
        if [[ $header[2] == *t* ]]; then typeset -g __su_stty=; fi
        if [[ $header[2] == *p* ]]; then
            for name in @PAGERS@; do
                [[ ${(tP)name} != *readonly* ]] || continue
                __su_pagers+=("$name${(P)name+=${(P)name}}")
                export $name=cat
            done
        fi
        zle .accept-line
    } 2>/dev/null
}

__su_restore_pagers() {
    emulate -L zsh
    local saved name
    for saved in $__su_pagers; do
        name=${saved%%=*}
        # One that the command itself has set stays.
        [[ ${(P)name} == cat ]] || continue
        if [[ $saved == *=* ]]; then export $saved; else unset $name; fi
    done
    __su_pagers=()
}

if (( ${+__su_own_zdotdir} )); then
    if (( ${+__su_zdotdir} )); then ZDOTDIR=$__su_zdotdir; else unset ZDOTDIR; fi
    unset __su_zdotdir __su_own_zdotdir
fi
if [[ -n $__su_rc && -r ${ZDOTDIR:-$HOME}/.zshrc ]]; then
    source "${ZDOTDIR:-$HOME}/.zshrc"
fi

# The options that mark an unfinished line wait for the first prompt, since a theme may forbid them until then.
setopt interactive_comments prompt_percent no_bang_hist zle
__su_install
