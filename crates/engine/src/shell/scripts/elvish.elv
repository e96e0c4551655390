# Command tracking for elvish, which runs this in place of the user's rc.elv.

{
  use path
  use re
  use str

  var nonce load-rc keep file listing = $E:__su_nonce $E:__su_rc $E:__su_keep $E:__su_file $E:__su_list
  for name [nonce rc keep file list] { unset-env __su_$name }
  var code pagers last-id flags listed = '' [&] '' '' ''
  # Where the loaded line is to run, that line, and where to go back to.
  var directory loaded back = '' '' ''

  # gVisor has no /dev/tty.
  var tty = /dev/tty
  try { nop >$tty } catch { set tty = /dev/stderr }

  fn send {|kind &text=''|
    for pair [['\' '\\'] ["\n" '\x0a'] ["\e" '\x1b'] ["\a" '\x07'] ["\x18" '\x18'] ["\x1a" '\x1a']] {
      set text = (str:replace $pair[0] $pair[1] $text)
    }
    print "\e]633;"$kind$text';su='$nonce"\a"
  }

  fn status-of {|error|
    if (eq $error $nil) { put 0; return }
    try {
      var reason = $error[reason]
      if (eq $reason[type] external-cmd/exited) {
        put $reason[exit-status]
      } elif (eq $reason[type] external-cmd/signaled) {
        put (+ 128 $reason[signal-number])
      } elif (eq $reason[type] pipeline) {
        status-of $reason[exceptions][-1] | each {|last| if (== $last 0) { put 1 } else { put $last } }
      } else {
        put 1
      }
    } catch {
      put 1
    }
  }

  var start = {|line|
    # Ctrl+C drops an unfinished line without running any hook, so this may be another.
    if (and (str:contains $flags d) (eq $line $loaded)) {
      set back = $pwd
      cd $directory
    }
    if (str:contains $flags t) { nop ?(e:stty @STTY@ <$tty 2>/dev/null) }
    if (str:contains $flags p) {
      for name [@PAGERS@] {
        set pagers[$name] = (if (has-env $name) { get-env $name } else { put $nil })
        set-env $name cat
      }
    }
    if (not-eq (str:trim-space $line) '') {
      send 'E;' &text=$line
      send C
    }
  }

  var finish = {|command| set code = (to-string (status-of $command[error])) }

  fn read-order { try { slurp <$file } catch { put '' } }

  # Carries out the daemon's order, which loader.rs describes.
  fn load {
    var order = (read-order)
    if (eq $order '') { return }
    var header text = (str:split &max=2 "\n" $order)
    var id given cursor = (str:split ' ' $header)
    if (or (eq $id $last-id) (str:has-prefix $id 0)) { return }
    set last-id = $id
    if (str:contains $given d) {
      set directory loaded = (str:split &max=2 "\n" $text)
      set text = $loaded
      if (not (path:is-dir &follow-symlink $directory/.)) {
        send 'P;NoDirectory='$id >$tty
        return
      }
    }
    edit:close-mode
    send 'P;Loaded='$id','(to-string $edit:-dot)',' &text=$edit:current-command >$tty
    if (not-eq (read-order) $order) { return }
    if (str:contains $given r) { set edit:current-command = '' }
    edit:insert-at-dot $text
    if (not-eq $cursor -) { set edit:-dot = $cursor }
    if (str:contains $given a) {
      set flags = $given
      edit:smart-enter
    }
  }

  var go-back = {
    if (not-eq $back '') { nop ?(cd $back) }
    set back = ''
  }

  # For the daemon to find secrets in. elvish itself cannot list its environment.
  fn list-variables {
    var list = (/bin/sh -c 'export -p' | slurp)
    if (eq $list $listed) { return }
    set listed = $list
    print (str:replace "\nexport " "\ndeclare -- " "\n"$list) >$listing
    send 'P;Variables='
  }

  var prompt = {
    set edit:insert:binding[F12] edit:global-binding[F12] = $load~ $load~
    keys $pagers | each {|name|
      # One that the command itself has set stays.
      if (and (has-env $name) (eq (get-env $name) cat)) {
        if (eq $pagers[$name] $nil) { unset-env $name } else { set-env $name $pagers[$name] }
      }
    }
    set pagers flags = [&] ''
    if (eq $keep '') {
      set edit:prompt edit:rprompt = { put '> ' } { }
    }
    try { list-variables } catch { }
    send 'P;Cwd=' &text=$pwd
    send 'P;Shell=elvish'
    send 'P;Loader=file'
    send 'D;'$code
    set code = ''
    send B
  }

  if (not-eq $load-rc '') {
    var config = (if (has-env XDG_CONFIG_HOME) { put $E:XDG_CONFIG_HOME } else { put ~/.config })
    for rc [$config/elvish/rc.elv ~/.elvish/rc.elv] {
      if (path:is-regular &follow-symlink $rc) {
        try {
          eval (slurp <$rc) &ns=(ns [&edit:=$edit:]) &on-end={|ns| keys $ns | each {|name| if (not-eq $name edit:) { edit:add-var $name $ns[$name] } } }
        } catch error {
          show $error
        }
        break
      }
    }
  }

  # Its history is a file, so a line that may assign a secret stays out of it.
  set edit:add-cmd-filters = [{|line| not (re:match '(?i)(@SECRET_NAMES@)\w*\s*=' $line) } $@edit:add-cmd-filters]
  set edit:after-readline = [$@edit:after-readline $start]
  set edit:after-command = [$finish $@edit:after-command]
  set edit:before-readline = [{ send O } $go-back $@edit:before-readline $prompt]
}
