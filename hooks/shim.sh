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
    printf %s "$refs" | "$python" -P -m ccbert_hook check --hook $push ${fail_on:+--fail-on "$fail_on"} && exit
    status=$?
    # Ctrl-C, or a refusal. But a Python that cannot start the program also exits 1.
    [ $status = 130 ] && exit $status
    [ $status -le 2 ] && "$python" -P -c 'import ccbert_hook.cli.main' 2>/dev/null && exit $status
fi
echo "ccbert-hook: its environment is gone or broken; install it again, or delete $0." >&2
case ",$SKIP," in *,ccbert,*) exit 0 ;; esac
[ -z "$fail_on" ] || [ "$fail_on" = never ]
