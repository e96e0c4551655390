# zsh reads this from our ZDOTDIR. It runs the user's .zshenv, then leads zsh on to our .zshrc.

__su_own_zdotdir=$ZDOTDIR
if (( ${+__su_zdotdir} )); then ZDOTDIR=$__su_zdotdir; else unset ZDOTDIR; fi
unset __su_zdotdir

if [[ -z $__su_rc ]]; then
    unsetopt global_rcs
elif [[ -r ${ZDOTDIR:-$HOME}/.zshenv ]]; then
    source "${ZDOTDIR:-$HOME}/.zshenv"
fi

if [[ -o login ]]; then __su_callers_path=$PATH; fi
if (( ${+ZDOTDIR} )); then __su_zdotdir=$ZDOTDIR; fi
ZDOTDIR=$__su_own_zdotdir
setopt rcs
