function claude --description 'Claude Code, after a due hatrack deploy'
    if command -q hatrack
        command hatrack launch -- $argv
    else
        echo 'hatrack: not on the PATH, so no deploy was checked.' >&2
        command claude $argv
    end
end
