#!/bin/sh
# Written by `ccbert-hook install`; `ccbert-hook uninstall` removes it.
# It uses only the shell's built-in commands, as a GUI client's PATH may hold little.
# SETTINGS

push= refs=
if [ "$stage" = pre-push ]; then
    # Two programs need what git sends once.
    push=--push
    while IFS= read -r ref; do refs="$refs$ref
"; done
fi

case $0 in */*) hooks=${0%/*} ;; *) hooks=. ;; esac
kept="$hooks/$stage.before-ccbert"
stand_in="$hooks/../ccbert-$stage/$stage"
if [ -x "$kept" ]; then
    # Hook managers choose what to run by $0, so the hook is given its old name.
    IFS= read -r shebang <"$kept"
    if [ ! -L "$kept" ] && { [ "$shebang" = '#!/bin/sh' ] || [ "$shebang" = '#!/usr/bin/env sh' ]; }; then
        printf %s "$refs" | /bin/sh -c '. "${0%/*}/${0##*/}.before-ccbert"' "$hooks/$stage" "$@" || exit
    elif [ "$stand_in" -ef "$kept" ]; then
        printf %s "$refs" | "$stand_in" "$@" || exit
    else
        printf %s "$refs" | "$kept" "$@" || exit
    fi
fi

# -P keeps the repository's own modules from being imported in place of ours.
if [ -x "$python" ] && [ -d "$package" ]; then
    printf %s "$refs" | CCBERT_SCRIPT=1 "$python" -P -m ccbert_hook check --hook $push ${fail_on:+--fail-on "$fail_on"}
    status=$?
    case $status in 0 | 130) exit $status ;; 41 | 42) exit $((status - 40)) ;; esac
fi

# It gave no answer, so only a gate stops git. With no Python, the settings are read roughly.
trap '' PIPE
echo "ccbert-hook: it was killed, or its environment is gone or broken; install it again, or delete $0." >&2
case ",$SKIP," in *,ccbert,*) exit 0 ;; esac
settings=.ccbert.toml table=ccbert
[ -f $settings ] || settings=pyproject.toml table=
if [ -z "$fail_on" ] && [ -r $settings ]; then
    while read -r line || [ -n "$line" ]; do
        line=${line%%#*}
        case $line in \[*) table=$line ;; esac
        case $table$line in *ccbert*fail[-_]on*never*) ;; *ccbert*fail[-_]on*) fail_on=set ;; esac
    done <$settings
fi
[ -z "$fail_on" ] || [ "$fail_on" = never ]
