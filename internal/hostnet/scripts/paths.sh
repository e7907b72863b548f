# shellcheck shell=sh disable=SC2034
boot_directory=/etc/connectx/interfaces
unit_file=/etc/systemd/system/connectx-interface@.service
rule_file=/etc/udev/rules.d/90-connectx-interface.rules

# use_device PCI_ADDRESS names the port that all else works on.
use_device() {
	device=$1
	boot_file=$boot_directory/$device.sh
	unit=connectx-interface@$device.service
	unit_link=/etc/systemd/system/multi-user.target.wants/$unit
	lock_file=/run/connectx/net-$device.lock
	status_file=/run/connectx/net-$device.status
	# Holds the index of an interface that must not get the staged settings yet.
	hold_file=/run/connectx/net-$device.hold
}

digest() (
	sum=$(sha256sum "$1" 2>/dev/null)
	printf '%s\n' "${sum%% *}"
)

one_line() {
	printf '%s' "$1" | tr '\n' ' '
}

fail() {
	printf '%s\n' "$*" >&2
	exit 1
}
