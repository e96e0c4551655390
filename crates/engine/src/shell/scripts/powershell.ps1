# Command tracking for PowerShell 7 and Windows PowerShell 5.1, through PSReadLine.

$global:__su = @{
    Nonce = $env:__su_nonce; Keep = [bool]$env:__su_keep; File = $env:__su_file; Id = ''; Flags = ''
    List = $env:__su_list; Listed = ''
    Prompt = $null; Wrapper = $null; Pagers = @{}; ReadLine = $null; Directory = ''; Back = $null
    Running = $false; Rejected = $false; Code = ''; ExitCodeBefore = $null; ErrorBefore = $null
}
Remove-Item Env:__su_*

function global:__su_mark([string]$Body) {
    "$([char]27)]633;$Body;su=$($global:__su.Nonce)$([char]7)"
}

# Only ASCII is sent, because Windows would put the rest through the console's code page.
function global:__su_send([string]$Kind, [string]$Text = '') {
    $escaped = [regex]::Replace($Text.Replace('\', '\\'), '[^ -~]+', {
        param($Run)
        '\x' + [BitConverter]::ToString([Text.Encoding]::UTF8.GetBytes($Run.Value)).Replace('-', '\x')
    })
    [Console]::Write((__su_mark "$Kind$escaped"))
}

# An older ConPTY passes a mark on at once, but the text before it only with its next frame.
function global:__su_await_frame {
    if ([Environment]::OSVersion.Platform -eq 'Win32NT') { [Threading.Thread]::Sleep(50) }
}

function global:__su_newest_error {
    if ($global:Error.Count) { $global:Error[0] }
}

# $? says only whether the command failed; $LASTEXITCODE may be left over from an earlier one.
function global:__su_finish([bool]$Succeeded) {
    $state = $global:__su
    if (-not $state.Running) { return }
    $state.Running = $false
    __su_await_frame
    __su_send 'O'
    $native = Get-Variable LASTEXITCODE -Scope Global -ValueOnly -ErrorAction Ignore
    $nativeRan = -not [object]::ReferenceEquals($native, $state.ExitCodeBefore)
    # Under 2>&1, Windows PowerShell takes each line on a program's stderr for a failure.
    $newest = __su_newest_error
    if ($nativeRan -and $native -eq 0 -and $newest -is [Management.Automation.ErrorRecord] -and
        $newest.FullyQualifiedErrorId -like 'NativeCommandError*' -and
        -not [object]::ReferenceEquals($newest, $state.ErrorBefore)) { $Succeeded = $true }
    $state.Code = if ($state.Rejected) { 1 } elseif ($Succeeded) { 0 } elseif ($native -and $nativeRan) { $native } else { 1 }
    foreach ($name in @($state.Pagers.Keys)) {
        # One that the command itself has set stays.
        if ([Environment]::GetEnvironmentVariable($name) -ne 'cat') { continue }
        if ($null -eq $state.Pagers[$name]) { Remove-Item "Env:$name" } else { Set-Item "Env:$name" $state.Pagers[$name] }
    }
    $state.Pagers.Clear()
    if ($state.Back) { Set-Location -LiteralPath $state.Back -ErrorAction Ignore }
    $state.Back = $null
}

# For the daemon to find secrets in.
function global:__su_list_variables {
    $list = ''
    foreach ($it in [Environment]::GetEnvironmentVariables().GetEnumerator()) {
        if ([regex]::IsMatch($it.Key, '(?i)@SECRET_NAMES@') -or $it.Value.Contains('://')) {
            $list += "declare -- $($it.Key)='$($it.Value.Replace("'", "'\''"))'`n"
        }
    }
    if ($list -ceq $global:__su.Listed) { return }
    $global:__su.Listed = $list
    try { [IO.File]::WriteAllText($global:__su.List, $list) } catch { return }
    __su_send 'P;Variables='
}

function global:__su_end {
    __su_list_variables
    __su_send 'P;Cwd=' $PWD.ProviderPath
    __su_send "P;Shell=$(if ($PSVersionTable.PSEdition -eq 'Core') { 'pwsh' } else { 'powershell' })"
    __su_send 'P;Loader=file'
    __su_send "D;$($global:__su.Code)"
    $global:__su.Code = $global:__su.Flags = ''
}

function global:__su_wrap_prompt {
    $global:__su.Prompt = $function:prompt
    function global:prompt {
        $succeeded = $global:?
        __su_finish $succeeded
        $text = '> '
        if ($global:__su.Keep) {
            # The user's prompt must see the true $?.
            if (-not $succeeded) { Write-Error '' -ErrorAction Ignore }
            $text = & $global:__su.Prompt
        }
        "$text"
    }
    $global:__su.Wrapper = $function:prompt
}

Import-Module PSReadLine
if ((Get-Command Set-PSReadLineOption).Parameters.ContainsKey('PredictionSource')) { Set-PSReadLineOption -PredictionSource None }

function global:__su_read_order {
    # The daemon keeps the file open, and may delete it at any time.
    if (-not [IO.File]::Exists($global:__su.File)) { return '' }
    $reader = [IO.StreamReader][IO.File]::Open($global:__su.File, 'Open', 'Read', 'ReadWrite, Delete')
    $reader.ReadToEnd()
    $reader.Dispose()
}

# Carries out the daemon's order, which loader.rs describes.
$global:__su.Load = {
    $order = __su_read_order
    if (-not $order) { return }
    $header, $text = $order.Split([char[]]"`n", 2)
    $id, $flags, $cursor = $header.Split(' ')
    if ($id -eq $global:__su.Id -or $id.StartsWith('0')) { return }
    $global:__su.Id = $id
    if ($flags.Contains('d')) {
        $global:__su.Directory, $text = $text.Split([char[]]"`n", 2)
        if (-not [IO.Directory]::Exists("$($global:__su.Directory)/.")) { __su_send "P;NoDirectory=$id"; return }
    }
    $editor, $line, $point = [Microsoft.PowerShell.PSConsoleReadLine], '', 0
    $editor::GetBufferState([ref]$line, [ref]$point)
    __su_send "P;Loaded=$id,$point," $line
    if (-not $order.Equals((__su_read_order))) { return }
    if ($flags.Contains('r')) { $editor::Replace(0, $line.Length, $text) } else { $editor::Replace($point, 0, $text) }
    if ($cursor -ne '-') { $editor::SetCursorPosition($cursor) }
    if ($flags.Contains('a')) {
        $global:__su.Flags = $flags
        $editor::AcceptLine()
    }
}

# Runs at every prompt, because a command may have changed any of this.
function global:__su_install {
    $options = [Microsoft.PowerShell.PSConsoleReadLine]::GetOptions()
    $options.HistorySaveStyle = 'SaveNothing'
    [Microsoft.PowerShell.PSConsoleReadLine]::SetKeyHandler('F12', $global:__su.Load, 'shell-use', 'Loads a command')
    if ($options.EditMode -eq 'Vi') { Set-PSReadLineKeyHandler -Chord F12 -ViMode Command -ScriptBlock $global:__su.Load }
}

# A Unix terminal turns an Enter that is typed ahead into a newline, which would not accept the line.
if ([Environment]::OSVersion.Platform -ne 'Win32NT') {
    Set-PSReadLineKeyHandler -Chord Ctrl+Enter, Ctrl+j -Function AcceptLine
}

$global:__su.ReadLine = $function:PSConsoleHostReadLine
function global:PSConsoleHostReadLine {
    $succeeded = $global:?
    $state = $global:__su
    __su_finish $succeeded
    if (-not [object]::ReferenceEquals($function:prompt, $state.Wrapper)) { __su_wrap_prompt }
    __su_install
    __su_end
    __su_send 'B'
    $line = & $state.ReadLine
    if ("$line".Trim()) {
        $problems = $null
        $null = [Management.Automation.Language.Parser]::ParseInput($line, [ref]$null, [ref]$problems)
        $state.Rejected = $problems.Count -gt 0
        # A new object of the same value, so that a program's setting it can be told from that.
        $state.ExitCodeBefore = Get-Variable LASTEXITCODE -Scope Global -ValueOnly -ErrorAction Ignore
        if ($state.ExitCodeBefore -is [int]) {
            $state.ExitCodeBefore = [Convert]::ChangeType("$($state.ExitCodeBefore)", [int])
            Set-Variable LASTEXITCODE -Scope Global -Value $state.ExitCodeBefore
            $state.ExitCodeBefore = Get-Variable LASTEXITCODE -Scope Global -ValueOnly
        }
        $state.ErrorBefore = __su_newest_error
        $state.Running = $true
        if ($state.Flags.Contains('d')) {
            $state.Back = $PWD.Path
            Set-Location -LiteralPath $state.Directory
            # The line must not run anywhere else.
            if (-not $?) { $line, $state.Rejected = '', $true }
        }
        if ($state.Flags.Contains('p')) {
            foreach ($name in '@PAGERS@'.Split(' ')) {
                $state.Pagers[$name] = [Environment]::GetEnvironmentVariable($name)
                Set-Item "Env:$name" 'cat'
            }
        }
        __su_send 'E;' $line
        __su_await_frame
        __su_send 'C'
    }
    $line
}

__su_wrap_prompt
