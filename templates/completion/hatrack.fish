# In ~/.config/fish/config.fish: hatrack completion fish | source
function __hatrack_complete
    set -l words (commandline -opc)
    set -e words[1]
    set -l partial (commandline -ct | string unescape)
    command hatrack completion --words $words "$partial" 2>/dev/null
end
complete -c hatrack -e
complete -c hatrack -f -a '(__hatrack_complete)'
