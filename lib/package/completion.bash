# Bash completion for um-record and um-report.
# Options and their values are asked of the programs, so they are always the installed version's.
# It works with or without the bash-completion package.

_umprof_reply() {
    mapfile -t COMPREPLY < <(compgen "$@")
}

_umprof_options() {
    "$1" --help 2>/dev/null | grep -E '^ +-' | sed -E 's/^ +//; s/  .*//' | grep -oE -- '--[a-z-]+'
}

# What --help calls the value of the option $2, such as DIR; nothing for a flag.
_umprof_value_name() {
    [[ $2 =~ ^--?[a-z-]+$ ]] || return
    "$1" --help 2>/dev/null | sed -nE "s/^ +(-., )?$2(, --[a-z-]+)? ([A-Z]+).*/\3/p"
}

# The choices that um-report lists when it refuses a value.
_umprof_choices() {
    "$1" "$2" "${3-?}" 2>&1 | sed -n 's/.* is not one of //p' | tr -d ,
}

# Sets the caller's `word` and `option`. Bash splits --format=json at the sign.
_umprof_current() {
    word=${COMP_WORDS[COMP_CWORD]} option=${COMP_WORDS[COMP_CWORD - 1]}
    if [[ $word == = ]]; then
        word=
    elif [[ $option == = ]]; then
        option=${COMP_WORDS[COMP_CWORD - 2]}
    fi
}

_umprof_paths() {
    compopt -o filenames 2>/dev/null
    _umprof_reply "$@"
}

# Completes the value of `option`, and fails if it takes none.
_umprof_value() {
    case $(_umprof_value_name "$1" "$option") in
    '') return 1 ;;
    DIR) _umprof_paths -d -- "$word" ;;
    FILE) _umprof_paths -f -- "$word" ;;
    RANGE) _umprof_reply -W 'cudaProfilerApi none' -- "$word" ;;
    DIM)
        local chosen=${word%"${word##*,}"}
        _umprof_reply -P "$chosen" -W "$(_umprof_choices "$1" "$option")" -- "${word##*,}"
        ;;
    F | METRIC)
        if [[ $option == --fail-above ]]; then
            compopt -o nospace 2>/dev/null
            _umprof_reply -S = -W "$(_umprof_choices "$1" --fail-above '?=1')" -- "$word"
        else
            _umprof_reply -W "$(_umprof_choices "$1" "$option")" -- "$word"
        fi
        ;;
    *) COMPREPLY=() ;;
    esac
    return 0
}

_um_report() {
    local word option program=${1/#\~\//$HOME/}
    program=${program%-mpi} # which would start MPI
    _umprof_current
    _umprof_value "$program" && return
    if [[ $word == -* ]]; then
        _umprof_reply -W "$(_umprof_options "$program")" -- "$word"
    elif ((COMP_CWORD == 1)); then
        _umprof_paths -f -W 'diff convert dump' -- "$word"
    else
        _umprof_paths -f -- "$word"
    fi
}

# The position of the program that um-record is to run, if the cursor has reached it.
_umprof_program_position() {
    local i
    for ((i = 1; i <= COMP_CWORD; i++)); do
        if [[ ${COMP_WORDS[i]} == -- ]] && ((i < COMP_CWORD)); then
            echo $((i + 1)) && return
        elif [[ ${COMP_WORDS[i]} != -* ]]; then
            echo $i && return
        elif [[ $(_umprof_value_name "$1" "${COMP_WORDS[i]}") ]]; then
            [[ ${COMP_WORDS[i + 1]-} == = ]] && ((i++))
            ((i++))
        fi
    done
}

_um_record() {
    local word option position program=${1/#\~\//$HOME/}
    _umprof_current
    position=$(_umprof_program_position "$program")
    if [[ ! $position ]]; then
        _umprof_value "$program" || _umprof_reply -W "$(_umprof_options "$program")" -- "$word"
    elif declare -F _command_offset >/dev/null; then
        _command_offset "$position"
    elif ((position == COMP_CWORD)); then
        _umprof_paths -c -- "$word"
    else
        _umprof_paths -f -- "$word"
    fi
}

complete -F _um_record um-record
complete -F _um_report um-report um-report-mpi
