# shellcheck shell=bash
# Completion for gpudiag. The words come from the program's own help.

_gpudiag() {
    local word=${COMP_WORDS[COMP_CWORD]} words
    if ((COMP_CWORD == 1)); then
        words="--help --version $("$1" --help | sed -nE 's/^ {2,4}([a-z][a-z-]*)  .*/\1/p')"
    elif [[ $word == -* ]]; then
        words=$("$1" "${COMP_WORDS[1]}" --help 2>/dev/null | sed -nE 's/^ {2,6}(-., +)?(--[a-z-]+).*/\2/p')
    else
        return
    fi
    mapfile -t COMPREPLY < <(compgen -W "$words" -- "$word")
}

complete -o default -F _gpudiag gpudiag
