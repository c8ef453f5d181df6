# In ~/.bashrc: eval "$(hatrack completion bash)"
_hatrack() {
  local line=${COMP_LINE:0:COMP_POINT} word= quote= fixed_prefix= before_quote= i char reply
  local -a words=()
  # COMP_WORDS retains quotes and splits at = and :, so split the line here.
  # fixed_prefix is the start of the last word, which readline will not replace.
  for ((i = 0; i < ${#line}; i++)); do
    char=${line:i:1}
    if [[ $char == "$quote" ]]; then quote=
    elif [[ $char == \\ && $quote != \' ]]; then word+=${line:i+1:1}; i=$((i + 1))
    elif [[ $quote ]]; then word+=$char
    elif [[ $char == [\"\'] ]]; then quote=$char before_quote=$word
    elif [[ $char == [[:space:]] ]]; then [[ $word ]] && words+=("$word"); word= fixed_prefix=
    else
      [[ $char == @ && $COMP_WORDBREAKS == *@* ]] && fixed_prefix=$word
      word+=$char
      [[ $char == [=:] && $COMP_WORDBREAKS == *"$char"* ]] && fixed_prefix=$word
    fi
  done
  [[ $quote ]] && fixed_prefix=$before_quote
  words+=("$word")
  COMPREPLY=()
  while IFS= read -r reply; do
    [[ $reply == */ ]] && compopt -o nospace 2>/dev/null
    reply=${reply:${#fixed_prefix}}
    if [[ $quote ]]; then [[ $reply == *[\"\'\$\`\\!]* ]] && continue
    elif [[ $reply == \~/* ]]; then printf -v reply '~/%q' "${reply:2}"
    elif [[ $reply == *[^[:alnum:]_,./=:@-]* ]]; then printf -v reply %q "$reply"
    fi
    COMPREPLY+=("$reply")
  done < <(command hatrack completion --words "${words[@]:1}" 2>/dev/null)
}
complete -F _hatrack hatrack
