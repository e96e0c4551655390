# Command tracking for zsh.
# The functions come before the user's rc file, whose aliases would otherwise expand in them.

typeset -g +x __su_nonce __su_keep __su_rc
typeset -ga __su_pagers

__su_mark() {
    builtin printf '\033]633;%s;su=%s\007' "$1" "$__su_nonce" >&0
}

__su_mark_text() {
    emulate -L zsh
    local text=${2//\\/\\\\}
    text=${text//$'\n'/\\x0a}
    text=${text//$'\e'/\\x1b}
    __su_mark "$1${text//$'\a'/\\x07}"
}

__su_first() {
    { __su_mark O } 2>/dev/null
}

__su_last() {
    {
        local code=$?
        # After a line that does not parse, $? is still the one before.
        (( ${+__su_started} )) || code=1
        unset __su_started
        __su_restore_pagers
        __su_install
        __su_mark_text 'P;Cwd=' "$PWD"
        __su_mark 'P;Shell=zsh'
        __su_mark "D;$code"
    } 2>/dev/null
}

# This hook also sees lines that do not parse.
__su_line() {
    { unset HISTFILE; __su_mark_text 'E;' "${1%$'\n'}" } 2>/dev/null
}

__su_start() {
    { typeset -g __su_started=; __su_mark C } 2>/dev/null
}

# Runs at every prompt, because a command may have changed any of this.
__su_install() {
    emulate -L zsh
    local open=$'%{\e]633;' close=";su=$__su_nonce"$'\a%}' keymap
    local prompt_end="${open}P;Status=%?$close${open}B$close"
    precmd_functions=(__su_first ${precmd_functions:#__su_*} __su_last)
    preexec_functions=(${preexec_functions:#__su_*} __su_start)
    zshaddhistory_functions=(__su_line ${zshaddhistory_functions:#__su_*})
    if [[ -z $__su_keep ]]; then PS1='> ' RPS1= RPROMPT=; fi
    PS1=${PS1//"$prompt_end"}$prompt_end
    PS2=${PS2//"${open}F$close"}${open}F$close
    # zsh draws this after the output, before any hook runs.
    : ${PROMPT_EOL_MARK='%B%S%#%s%b'}
    PROMPT_EOL_MARK=${open}O$close${PROMPT_EOL_MARK//"${open}O$close"}
    typeset -g +x PS1 PS2 PROMPT PROMPT_EOL_MARK
    unset HISTFILE
    for keymap in emacs viins; do
        bindkey -M $keymap '^^' __su_begin_exec
        # Plugins that rewrite pasted text would change the command.
        bindkey -M $keymap '^[[200~' .bracketed-paste
    done
}

__su_begin_exec() {
    {
        emulate -L zsh
        local name
        __su_restore_pagers
        for name in @PAGERS@; do
            __su_pagers+=("$name${(P)name+=${(P)name}}")
            export $name=cat
        done
        (( ${precmd_functions[(I)__su_last]} )) || __su_install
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

setopt interactive_comments prompt_percent no_bang_hist
zle -N __su_begin_exec
__su_install
