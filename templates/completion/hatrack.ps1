# In $PROFILE: hatrack completion powershell | Out-String | Invoke-Expression
Register-ArgumentCompleter -Native -CommandName hatrack -ScriptBlock {
  param($wordToComplete, $command, $cursor)
  $elements = @($command.CommandElements | Select-Object -Skip 1 | Where-Object { $_.Extent.StartOffset -lt $cursor })
  $words = @($elements | ForEach-Object { if ($_.Value -is [string]) { $_.Value } else { $_.Extent.Text } })
  if (-not $elements -or $elements[-1].Extent.EndOffset -lt $cursor) { $words += '' }
  # In a,b PowerShell replaces only the text after the comma.
  $fixedLength = if ($words[-1] -and $elements[-1].Value -isnot [string]) { $words[-1].LastIndexOf(',') + 1 } else { 0 }
  if ($wordToComplete.Contains(',')) { $fixedLength = 0 }
  # Before 7.3, an empty argument is dropped.
  if (-not $words[-1] -and "$PSNativeCommandArgumentPassing" -in '', 'Legacy') { $words[-1] = '""' }
  hatrack completion --words @words 2>$null | ForEach-Object {
    $text = $_.Substring($fixedLength)
    if ($text -match '[^\w,./\\:=~-]') {
      $text = "'" + [Management.Automation.Language.CodeGeneration]::EscapeSingleQuotedStringContent($text) + "'"
    }
    [Management.Automation.CompletionResult]::new($text, $_, 'ParameterValue', $_)
  }
}
