#!/bin/sh
# Runs every fuzz target of the packages given (default: all) for FUZZTIME each, on FUZZPARALLEL cores.
# FUZZ picks targets by a regular expression.
set -eu
. tools/dev/lib.sh

[ $# -gt 0 ] || set -- ./...
log=$(mktemp)
trap 'rm -f "$log"' EXIT
targets=0 executions=0 failed=

directories=$(go list -f '{{.Dir}}' "$@")
for directory in $(printf '%s\n' "$directories" | cut -c "$((${#PWD} + 2))-"); do
	[ -f "$directory/fuzz_test.go" ] || continue
	names=$(sed -n 's/^func \(Fuzz[A-Za-z0-9_]*\)(.*/\1/p' "$directory/fuzz_test.go" | grep -E "${FUZZ:-.}" || true)
	for name in $names; do
		verdict=ok
		go test -run '^$' -fuzz "^$name\$" -fuzztime "${FUZZTIME:-10s}" -fuzzminimizetime 100x -parallel "${FUZZPARALLEL:-1}" \
			"./$directory" >"$log" 2>&1 || verdict=FAIL
		count=$(sed -n 's/.* execs: \([0-9]*\) .*/\1/p' "$log" | tail -n 1)
		targets=$((targets + 1)) executions=$((executions + ${count:-0}))
		printf '%-4s %s %s: %s executions\n' "$verdict" "$directory" "$name" "${count:-0}"
		[ "$verdict" = FAIL ] || [ "${count:-0}" -gt 0 ] || echo "     the time ran out on its seeds; raise FUZZTIME"
		[ "$verdict" = FAIL ] || continue
		failed="$failed $directory:$name"
		cat "$log"
		input=$(sed -n 's/^ *Failing input written to //p' "$log")
		# It may have grown from a capture, and those are not ours to commit.
		if [ -n "$input" ] && [ -n "${CONNECTX_CAPTURES:-}" ]; then
			mkdir -p "$cache/fuzz/$directory/$name"
			mv "$directory/$input" "$cache/fuzz/$directory/$name/"
			echo "The input was moved to $cache/fuzz/$directory/$name; write a seed of your own that fails in the same way."
		fi
	done
done

echo "$targets targets, $executions executions"
[ "$targets" -gt 0 ] || fail "no fuzz target matches"
[ -z "$failed" ] || fail "these failed:$failed"
