# shellcheck shell=sh disable=SC2154
moved=76
undo=

# begin PCI_ADDRESS NAME INDEX
begin() {
	use_device "$1"
	locate
	if [ "$name" != "$2" ] || [ "$index" != "$3" ] || [ "$kind" != ethernet ]; then exit "$moved"; fi
}

# expect SETTING VALUE
expect() {
	found=$(get "$1" 2>/dev/null) || exit "$moved"
	same "$found" "$2" || exit "$moved"
}

# change SETTING OLD NEW. Nothing is printed until all is undone: a write to a
# lost connection would end the script.
change() {
	if [ "$2" = unknown ]; then
		undo_value=$(timeout 30 modprobe rdma_cm >/dev/null 2>&1; get "$1" 2>/dev/null)
	else
		undo_value=$2
	fi
	undo="$1 $(one_line "$undo_value")
$undo"
	cause=$(ensure "$1" "$3" 2>&1) && return
	stuck=$(printf '%s' "$undo" | while read -r key words; do ensure "$key" "$words" 2>&1; done)
	[ -z "$stuck" ] || fail "$cause; rolling back failed too: $stuck"
	fail "$cause; the changes were rolled back"
}

# The port is as wanted, so neither a hold nor an old failure applies any more.
finish() {
	rm -f "$hold_file" "$status_file"
}
