# The function keyword keeps an alias named claude from being expanded here.
function claude {
  if command -v hatrack >/dev/null 2>&1; then
    command hatrack launch -- "$@"
  else
    echo 'hatrack: not on the PATH, so no deploy was checked.' >&2
    command claude "$@"
  fi
}
