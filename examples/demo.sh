#!/bin/sh
# What `make demo` runs: train on the example comments, then explain verdicts on comments that are not among them.
set -eu

show() {
    printf '\n$'
    for word; do
        case $word in
            *[!a-z./-]*) printf ' "%s"' "$word" ;;
            *) printf ' %s' "$word" ;;
        esac
    done
    printf '\n'
    "$@"
}

show pusu train examples/comments.csv --flag abusive -o demo.pusu
show pusu explain -m demo.pusu "Thanks, that guide fixed my problem"
show pusu explain -m demo.pusu "shut up, you w0rthless 1d10t"
show pusu explain -m demo.pusu "谢谢分享，这个方法很有用"
show pusu explain -m demo.pusu "你這個廢物，滾出去"

printf '\nThe comments are model-written and model-labelled, so their accuracy says nothing about real ones.\n'
printf 'Try your own: .venv/bin/pusu explain -m demo.pusu "some text"\n'
