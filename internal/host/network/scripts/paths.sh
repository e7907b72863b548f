# shellcheck shell=sh disable=SC2034
boot_directory=/etc/connectx/interfaces
engine_file=/etc/connectx/engine.sh
start_file=/etc/connectx/start.sh
unit_file=/etc/systemd/system/connectx-interface@.service
rule_file=/etc/udev/rules.d/90-connectx-interface.rules
profile_directory=/etc/NetworkManager/system-connections

# use_slot DEVICE SLOT selects the interface that the other functions work on.
use_slot() {
	device=$1 slot=$2
	owner=connectx-$device-$slot
	boot_file=$boot_directory/$device/$slot.sh
	unit=connectx-interface@$device.service
	unit_link=/etc/systemd/system/multi-user.target.wants/$unit
	profile_file=$profile_directory/$owner.nmconnection
	carrier_file=/etc/NetworkManager/conf.d/$owner-carrier.conf
	lock_file=/run/connectx/net-$device.lock
	status_file=/run/connectx/net-$device@$slot.status
	# While the interface has the index in this file, its boot file does nothing. A reboot or a driver reload ends that.
	hold_file=/run/connectx/net-$device@$slot.hold
	# Like a hold, but for one run only: the one that a rename of the port causes.
	skip_file=/run/connectx/net-$device@$slot.skip
	# Two lines: the settings that were last made live, and their routes and rules.
	record_file=/run/connectx/net-$device@$slot.record
	# Exists if the interface was taken from NetworkManager.
	taken_file=/run/connectx/net-$device@$slot.taken
}

# remember SETTINGS ROUTES_AND_RULES
remember() {
	printf '%s\n%s\n' "$1" "$2" >"$record_file"
}

# hold INDEX keeps the boot file from running on the interface with that index. An empty INDEX lifts the hold.
hold() {
	if [ -n "$1" ]; then printf '%s\n' "$1" >"$hold_file"; else rm -f "$hold_file"; fi
}

digest() (
	sum=$(sha256sum "$1" 2>/dev/null)
	printf '%s\n' "${sum%% *}"
)

# engine_revision prints the revision of the installed engine, or 0 if that is missing or damaged.
# The engine's first line is "# connectx-engine: REVISION SHA256_OF_THE_OTHER_LINES".
engine_revision() (
	{ read -r _ _ revision sum <"$engine_file"; } 2>/dev/null &&
		[ "$(grep -v '^# connectx-engine: ' "$engine_file" | sha256sum)" = "$sum  -" ] || revision=0
	printf '%s\n' "$revision"
)

# shellcheck disable=SC2048,SC2086
one_line() (
	set -f
	set -- $*
	printf '%s\n' "$*"
)

fail() {
	printf '%s\n' "$*" >&2
	exit 1
}

# read_line FILE prints a file's first line without starting a process.
read_line() {
	first_line=
	{ read -r first_line <"$1"; } 2>/dev/null
	[ -n "$first_line" ] && printf '%s\n' "$first_line"
}

write_line() {
	printf '%s\n' "$2" >"$1" || fail "$1 refused '$2'"
}

# run COMMAND... leaves the output in $output, or fails with it.
run() {
	output=$(timeout 30 "$@" 2>&1) || fail "$*: ${output:-no answer}"
}

has() {
	command -v "$1" >/dev/null 2>&1
}
