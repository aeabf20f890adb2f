# Bash completion for everytick. Events and JVMs come from `everytick list`, since they vary.
# shellcheck shell=bash

_everytick_words() {
    mapfile -t COMPREPLY < <(compgen -P "${2-}" -W "$1" -- "${current#"${2-}"}")
}

_everytick_files() {
    compopt -o filenames 2>/dev/null
    mapfile -t COMPREPLY < <(compgen -f -- "$current")
}

# The first words of the rows under a heading of `everytick list`.
_everytick_listed() {
    "$program" list 2>/dev/null | awk -v heading="$1" '
        /^[^ ]/ { inside = index($0, heading) == 1; next }
        inside && /^  [a-zA-Z0-9]/ && $1 ~ /^[a-zA-Z0-9_:-]+$/ && $1 != "PID" { print $1 }'
}

# The last of a list such as cpu,wall.
_everytick_events() {
    _everytick_words "$(_everytick_listed Events)" "${current%"${current##*,}"}"
}

_everytick_jvms() {
    _everytick_words "$(_everytick_listed JVMs)"
}

# generated: completion, by make manual
# end of generated

_everytick() {
    local program=$1 current=$2 previous=$3 command='' commands word
    COMPREPLY=()
    # Bash splits --output=html at the sign.
    [[ $previous == = ]] && previous=${COMP_WORDS[COMP_CWORD - 2]}
    commands=$(_everytick_commands)
    [[ $COMP_CWORD -gt 1 && " $commands " == *" ${COMP_WORDS[1]} "* ]] && command=${COMP_WORDS[1]}

    for word in "${COMP_WORDS[@]:1:COMP_CWORD-1}"; do
        if [[ $word == -- ]]; then
            if [[ $previous == -- && $command == run ]]; then
                mapfile -t COMPREPLY < <(compgen -c -- "$current")
            else
                _everytick_files
            fi
            return
        fi
    done

    if _everytick_value "$previous"; then
        return
    elif [[ $current == -* ]]; then
        _everytick_words "$(_everytick_options "$command")"
    elif ((COMP_CWORD == 1)); then
        _everytick_words "$commands $(_everytick_listed JVMs)"
    else
        _everytick_operand "$command"
    fi
}

complete -F _everytick everytick
