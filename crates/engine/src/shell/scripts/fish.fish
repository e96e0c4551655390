# Command tracking for fish 3.4 and later. Every variable is global: a universal one would be saved.

set -gu __su_nonce $__su_nonce
set -gu __su_keep $__su_keep
set -gu __su_file $__su_file
set -gu __su_list $__su_list
set -g __su_id 0
set -g __su_loader (test -n "$__su_file"; and echo file; or echo terminal)
set -eg __su_rc __su_script
set -g fish_history ''

# One write for all its arguments.
function __su_mark
    printf "\e]633;%s;su=$__su_nonce\a" $argv
end

# A mark that ends in any text, then more marks.
function __su_mark_text
    if string match -qr -- '[\\\\\n\a\x18\x1a\e]' "$argv[2]"
        set argv[2] (string replace -a -- \\ \\\\ "$argv[2]" | string replace -a -- \e '\x1b' | string replace -a -- \a '\x07' |
            string replace -a -- \cx '\x18' | string replace -a -- \cz '\x1a' | string join -- '\x0a')
    end
    __su_mark "$argv[1]$argv[2]" $argv[3..]
end

# fish puts the command into the title, where one of these would end that and print the rest.
function __su_guard_title
    functions -q fish_title; and not functions -q __su_users_title; or return 0
    functions -c fish_title __su_users_title
    function fish_title
        __su_users_title $argv | string replace -ar -- '[\a\x18\x1a\e]' ' '
    end
end

function __su_start --on-event fish_preexec
    string match -qr -- '[\a\x18\x1a\e]' $argv[1]; and __su_guard_title
    __su_mark_text 'E;' $argv[1] C
end

function __su_finish --on-event fish_postexec
    set -g __su_status $status
    __su_mark O
    __su_go_back
end

# Handlers run in the order of their definition, and what these print is not the command's output.
for __su_name in (functions --handlers-type generic | string match -rg '^fish_postexec (?!__su_)(\S+)$')
    functions -- $__su_name | source
end
set -e __su_name

function __su_go_back
    set -q __su_back; or return 0
    builtin cd -- $__su_back 2>/dev/null
    # For `cd -`, in case the command has used `cd`.
    set -g dirprev $__su_dirprev
    set -eg __su_back __su_dirprev
end

function __su_end
    __su_go_back
    __su_restore_pagers
    __su_list_variables
    __su_mark_text 'P;Cwd=' $PWD 'P;Shell=fish' "P;Loader=$__su_loader" "D;$argv[1]"
end

# For the daemon to find secrets in.
function __su_list_variables
    set -l list
    for name in (set -L | string match -rgi -- '^(?!_|history )(\w*(?:@SECRET_NAMES@)\w*|\w+(?= .*://.*@))')
        set -a list "$name='"(string replace -a -- "'" "'\\''" "$$name" | string collect)"'"
    end
    test "$list" != "$__su_listed"; or return 0
    set -g __su_listed $list
    # A write past that limit would end the shell.
    test (ulimit -f) = unlimited -a -w (string replace -r '[^/]*$' '' -- "$__su_list"); or return 0
    printf 'declare -- %s\n' $list >$__su_list; and __su_mark 'P;Variables='
end

# fish keeps a line that does not parse in its editor, and shows no new prompt.
function __su_reject --on-event fish_posterror
    __su_mark_text 'E;' $argv[1]
    __su_end 123
    commandline -f beginning-of-buffer begin-selection end-of-buffer kill-selection end-selection
end

function __su_cancel --on-event fish_cancel
    __su_end 130
end

# Runs at every prompt, because a command may have changed the prompt or the bindings.
function __su_prompt --on-event fish_prompt
    if not functions fish_prompt | string match -q '*__su_mark B*'
        functions -e __su_users_prompt
        if test -n "$__su_keep"; and functions -q fish_prompt
            functions -c fish_prompt __su_users_prompt
        else
            function __su_users_prompt
                printf '> '
            end
        end
        function fish_prompt
            set -l lines (__su_users_prompt)
            printf '%s' (string join -- \n $lines | string collect)
            __su_mark B
        end
    end
    if test -z "$__su_keep"
        functions -e fish_right_prompt
    end
    for mode in default insert visual
        bind -M $mode \x1e __su_load
    end
    test "$fish_history" = ''; and set -q fish_history; or set -g fish_history ''
    __su_end $__su_status
    set -eg __su_status
end

# Carries out the daemon's order, which loader.rs describes.
function __su_load
    set -l header
    set -l text
    set -l file
    if test -e "$__su_file"
        set file $__su_file
        read -lz order <$file
        set -l parts (string split -m1 -- \n $order)
        set header (string split -- ' ' $parts[1])
        set text $parts[2]
    else
        # fish's own `read` would start an editor.
        set header (sh -c 's=$(stty -g); stty raw -echo; printf "$1" >&2; head -n 1; stty "$s"' sh '\033]633;P;Request=;su='$__su_nonce'\007' </dev/tty | string split ' ')[2..]
        set text (printf %b "$header[4]" | string collect -N)
    end
    test "0$header[1]" -gt $__su_id; or return 0
    set -g __su_id $header[1]
    set -l directory
    if string match -q -- '*d*' $header[2]
        set -l parts (string split -m1 -- \n "$text")
        set directory $parts[1]
        set text $parts[2]
        if not test -d $directory -a -x $directory
            __su_mark "P;NoDirectory=$__su_id"
            return 0
        end
    end
    set -l line (commandline | string collect)
    __su_mark_text "P;Loaded=$__su_id,"(commandline -C)',' "$line"
    if test -n "$file"
        test -e $file; and read -l first <$file; and test "$first" = "$header"; or return 0
    end
    if string match -q -- '*c*' $header[2]
        commandline -f cancel-commandline
        return 0
    end
    if set -q directory[1]
        set -g __su_back $PWD
        set -g __su_dirprev $dirprev
        builtin cd -- $directory; or return 0
    end
    string match -q -- '*r*' $header[2]; and commandline -r ''
    commandline -i -- "$text"
    test $header[3] = -; or commandline -C $header[3]
    string match -q -- '*a*' $header[2]; or return 0
    string match -q -- '*p*' $header[2]; and __su_turn_pagers_off
    # `execute` would expand an abbreviation that the cursor touches.
    abbr --list | string length -q; and commandline --is-valid; and commandline -a ' '; and commandline -C 2000000000
    # With a list of completions open, `execute` would only close that.
    commandline -P; and commandline -f cancel
    commandline -f execute
end

function __su_turn_pagers_off
    __su_restore_pagers
    for name in @PAGERS@
        if set -qg $name
            set -g __su_saved_$name $$name
        end
        set -gx $name cat
    end
    set -g __su_in_exec
end

function __su_restore_pagers
    set -q __su_in_exec; or return 0
    for name in @PAGERS@
        set -l saved __su_saved_$name
        # One that the command itself has set stays.
        if test "$$name" != cat
        else if set -q $saved
            set -gx $name $$saved
        else
            set -eg $name
        end
        set -eg $saved
    end
    set -eg __su_in_exec
end

if test -z "$__su_keep"
    set -g fish_greeting
    function fish_mode_prompt
    end
end
