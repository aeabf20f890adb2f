# Bash completion for everytick. Commands, options, events and JVMs come from the program itself.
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

# Completes the value of an option. Fails if the option takes none.
_everytick_value() {
    case $1 in
    -e | --event) _everytick_words "$(_everytick_listed Events)" "${current%"${current##*,}"}" ;;
    -o | --output) _everytick_words "html jfr collapsed pprof text json" ;;
    --engine) _everytick_words "auto bpf perf timer" ;;
    --walker) _everytick_words "auto asgct vm" ;;
    --signal) _everytick_words "URG PROF VTALRM USR1 STKFLT PWR IO" ;;
    --span) _everytick_words auto ;;
    -f | --file | --requests) _everytick_files ;;
    -*) "$program" --help | grep -qE -- "^ +($1, --[a-z]+|(-., )?$1) [A-Z]+ " ;;
    *) false ;;
    esac
}

_everytick() {
    local program=$1 current=$2 previous=$3 command='' commands word
    COMPREPLY=()
    # Bash splits --output=html at the sign.
    [[ $previous == = ]] && previous=${COMP_WORDS[COMP_CWORD - 2]}
    commands=$("$program" --help 2>/dev/null |
        awk '/^Usage/, /^$/ { if ($2 ~ /^[a-z]+$/) printf "%s ", $2 }')
    [[ $COMP_CWORD -gt 1 && " $commands" == *" ${COMP_WORDS[1]} "* ]] && command=${COMP_WORDS[1]}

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
        _everytick_words "$("$program" ${command:+"$command"} --help |
            sed -nE 's/^  (-., |    )(--[a-z]+).*/\2/p')"
    elif [[ $command == run ]]; then
        _everytick_words --
    elif [[ $command == convert || $command == diff || $command == explain ]]; then
        _everytick_files
    elif ((COMP_CWORD == 1)); then
        _everytick_words "$commands $(_everytick_listed JVMs)"
    else
        _everytick_words "$(_everytick_listed JVMs)"
    fi
}

complete -F _everytick everytick
