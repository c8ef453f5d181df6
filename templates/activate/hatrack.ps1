# claude is an alias of a script file, because a function cannot set $?, which && and || read.
& {
  $text = {
    Set-StrictMode -Off
    $values = $args
    $command = [Management.Automation.Language.Parser]::ParseInput("$($MyInvocation.Statement)", [ref]$null, [ref]$null).
      Find({ $args[0] -is [Management.Automation.Language.CommandAst] }, $false)
    $elements = @($command.CommandElements | Select-Object -Skip 1)

    # Unlike a program, a script receives no first --, a,b as an array, -a:b as two values, and no quoting. Each word
    # restores one argument from the syntax of the call. It refers to $values, so that nothing is evaluated twice.
    $separator = $elements | Where-Object { $_.ParameterName -eq '-' } | Select-Object -First 1
    $otherElements = @($elements | Where-Object { $_ -ne $separator -and -not $_.Splatted })
    $splatLength = $values.Count - $otherElements.Count - @($otherElements | Where-Object Argument).Count
    $index = 0
    $words = @(foreach ($element in $elements) {
      if ($element -eq $separator) { "'--'" }
      elseif ($element.Splatted) { for ($count = 0; $count -lt $splatLength; $count++) { '$values[{0}]' -f $index++ } }
      elseif ($element.Argument) { '"$($values[{0}])$($values[{1}] -join '','')"' -f $index++, $index++ }
      elseif ($element.Elements -or "$($element.StringConstantType)" -match 'Quoted') { '"$($values[{0}] -join '','')"' -f $index++ }
      else { '$values[{0}]' -f $index++ }
    })
    # The syntax is unavailable before PowerShell 7.4, and ambiguous with several splatted variables.
    if ($index -ne $values.Count -or @($elements | Where-Object Splatted).Count -gt 1) {
      $words = @(for ($index = 0; $index -lt $values.Count; $index++) { '"$($values[{0}] -join '','')"' -f $index })
    }

    $program = Get-Command hatrack -CommandType ExternalScript, Application -TotalCount 1 -ErrorAction Ignore
    if ($program) { $words = @('launch', "'--'") + $words }
    else {
      [Console]::Error.WriteLine('hatrack: not on the PATH, so no deploy was checked.')
      $program = Get-Command claude -CommandType ExternalScript, Application -TotalCount 1 -ErrorAction Stop
    }
    $pipedLines = @($input)
    $pipe = if ($MyInvocation.ExpectingInput) { '$pipedLines |' }
    . ([scriptblock]::Create("$pipe & `$program $($words -join ' ')"))
    exit $LASTEXITCODE
  }.ToString()
  $path = [IO.Path]::Combine([Environment]::GetFolderPath('LocalApplicationData', 'Create'), 'hatrack', 'claude.ps1')
  if (-not [IO.File]::Exists($path) -or [IO.File]::ReadAllText($path) -cne $text) {
    $null = New-Item -Force -Path $path -Value $text
  }
  Set-Alias -Scope Global claude $path
}
