# shellcheck shell=sh disable=SC2154
# The exit status which says that nothing was written, because the port has changed since it was read.
moved=76

# begin PORT_NAME INDEX exits unless the port is still the one that was read.
begin() {
	locate_interface
	if [ "$port_name" != "$1" ] || [ "$index" != "$2" ]; then exit "$moved"; fi
	# shellcheck disable=SC2034
	first_name=$name
}

# expect SETTING VALUE CLAIMED_WORDS exits unless the setting still has that value.
expect() {
	found=$(get_claimed "$1" "$2 $3" 2>/dev/null) || exit "$moved"
	same "$found" "$2" || exit "$moved"
}

# The slots that have live settings of ours.
get_records() {
	for file in "/run/connectx/net-$device@"*.record; do
		file=${file##*@}
		[ "$file" = '*.record' ] || printf '%s\n' "${file%.record}"
	done
}

# change SETTING VALUE CLAIMED_WORDS writes a setting, or rolls all changes back. It prints only
# after the rollback, because a write to a lost connection would end the script. roll_back
# runs twice, because a route can be restored only once its address is back and its interface is up.
change() {
	cause=$(ensure "$@" 2>&1) && return
	roll_back >/dev/null 2>&1
	rollback_error=$(roll_back 2>&1)
	[ -z "$rollback_error" ] || fail "$cause; rolling back failed too: $rollback_error"
	fail "$cause; the changes were rolled back"
}

# finish HELD_INDEX clears the boot unit's last failure, and holds a boot file that has
# other settings, so that it cannot undo this change before it is replaced.
finish() {
	hold "$1" && rm -f "$status_file"
}

forget() {
	return_to_networkmanager
	rm -f "$record_file"
}
