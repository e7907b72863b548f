#!/bin/sh
# Applies examples/demo to the lab. Everything that it writes is in .cache/demo.
set -eu
. tools/dev/lib.sh

work=.cache/demo
lab=

heading() {
	printf '\n==> %s\n\n' "$*"
}

tf() {
	subcommand=$1
	shift
	"$cli" -chdir="$work" "$subcommand" -no-color "$@"
}

# logged FILE COMMAND... shows the command's output only if it fails.
logged() {
	log=$work/$1
	shift
	"$@" >"$log" 2>&1 && return
	cat "$log" >&2
	fail "the demo stopped; this output is in $log, and the lab's in $work/lab.log"
}

start_lab() {
	bin/connectx lab "$work/lab.yaml" --dir "$work/lab" >"$work/lab.log" 2>&1 &
	lab=$!
	waited=0
	until [ -e "$work/lab/ssh_config" ]; do
		if ! kill -0 "$lab" 2>/dev/null || [ "$waited" -ge 60 ]; then
			fail "the lab did not start: $(cat "$work/lab.log")"
		fi
		sleep 1
		waited=$((waited + 1))
	done
}

stop_lab() {
	[ -n "$lab" ] || return 0
	kill "$lab" 2>/dev/null || true
	wait "$lab" 2>/dev/null || true
}

# show_resource ADDRESS prints one resource's part of the plan.
show_resource() {
	awk -v start="  # $1 will be" '
		index($0, start) == 1 { inside = 1 }
		inside { print }
		inside && /^    }$/ { print ""; exit }' "$work/plan.txt"
}

# An activation has a target for each of its host's 16 resources, and each line is long.
fold_targets() {
	awk '
		inside && /^ *\]/ { printf "            # (%d more)\n", count - 1; inside = 0 }
		inside && count++ { next }
		/\+ targets +=/ { inside = 1 }
		{ print }'
}

use_cli
rm -rf "$work"
mkdir -p "$work"
cp -R examples/demo/main.tf examples/demo/lab.yaml examples/demo/node "$work"
init_with_built_provider "$work"

trap stop_lab EXIT
trap 'exit 1' HUP INT PIPE TERM

heading "Starting the lab: two simulated DGX H100 on loopback, with 8 InfiniBand rails each"
start_lab
sed '/^$/,$d' "$work/lab.log"

heading "Planning examples/demo with $("$cli" version | sed -n 1p). This is one rail of gpu-01, and its activation:"
logged plan.txt tf plan -input=false -out=convert.tfplan
node='module.node["gpu-01"]'
show_resource "$node"'.connectx_port_config.rail["rail0"]'
show_resource "$node"'.connectx_roce_interface.rail["rail0"]'
show_resource "$node.connectx_activation.node" | fold_targets
grep -E '^(Plan|Warning): ' "$work/plan.txt"
grep -Eq 'requires_reboot += true' "$work/plan.txt" || fail "the plan in $work/plan.txt shows no reboot"
printf '\nThe whole plan is in %s\n' "$work/plan.txt"

heading "Applying: stage every card, then reboot one host at a time"
logged apply.txt tf apply -input=false convert.tfplan
grep -E '^[0-9:]{8} .* (rebooting|is up)$' "$work/lab.log" | sed 's/^/lab: /'
grep '^Apply complete' "$work/apply.txt"

heading "What the hosts run now"
tf output -raw rails

heading "Planning again"
logged second-plan.txt tf plan -input=false -detailed-exitcode
grep '^No changes' "$work/second-plan.txt"
