#compdef hatrack
# In ~/.zshrc, after compinit: eval "$(hatrack completion zsh)"
_hatrack() {
  local -a replies
  local partial=$PREFIX
  [[ -z $compstate[quote] ]] && partial=${(Q)partial}
  replies=(${(f)"$(command hatrack completion --words "${(@Q)words[2,CURRENT-1]}" "$partial" 2>/dev/null)"})
  compset -P '\~/' && replies=(${replies#\~/})
  compadd -S '' -- ${(M)replies:#*/}
  compadd -- ${replies:#*/}
  (( compstate[nmatches] ))
}
if [[ $funcstack[1] == _hatrack ]]; then _hatrack "$@"; else compdef _hatrack hatrack; fi
