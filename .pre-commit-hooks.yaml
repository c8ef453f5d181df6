- id: hatrack-check
  name: hatrack check
  description: Check that the team's Claude Code files match their source
  entry: hatrack check --staged
  language: node
  language_version: 26.15.1
  pass_filenames: false
  # A commit that only deletes a file has no file to match.
  always_run: true
