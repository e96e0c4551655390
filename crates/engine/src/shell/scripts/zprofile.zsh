# A login zsh reads this from our ZDOTDIR. It runs the user's .zprofile, then leads zsh on to our .zshrc.

if (( ${+__su_zdotdir} )); then ZDOTDIR=$__su_zdotdir; else unset ZDOTDIR; fi
unset __su_zdotdir

if [[ -n $__su_rc && -r ${ZDOTDIR:-$HOME}/.zprofile ]]; then
    source "${ZDOTDIR:-$HOME}/.zprofile"
fi

# Apple's path_helper and Homebrew put their folders first. What the caller had ahead of /usr/bin,
# such as a virtual environment, must stay ahead.
() {
    emulate -L zsh
    local -a callers=(${(s.:.)__su_callers_path})
    local -aU merged=(${callers[1,${callers[(i)/usr/bin]}-1]} $path)
    path=($merged)
}
unset __su_callers_path

if (( ${+ZDOTDIR} )); then __su_zdotdir=$ZDOTDIR; fi
ZDOTDIR=$__su_own_zdotdir
setopt rcs
