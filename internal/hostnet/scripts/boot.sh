# shellcheck shell=sh disable=SC2154
# conclude OUTCOME DETAIL tells the journal and the provider, and exits.
conclude() {
	printf '%s %s\n' "$1" "$2" >"$status_file"
	[ "$1" != failed ] || fail "$device: $2"
	printf '%s\n' "$device: $2"
	exit 0
}

# At boot one failure must not cost the other settings.
attempt() {
	cause=$(ensure "$1" "$2" 2>&1) || failures="$failures; $cause"
}

await_devices() {
	waited=0
	while locate; [ "$waited" -lt 120 ]; do
		case $kind in
		absent | infiniband) return ;;
		ethernet) [ -z "$rdma$bond" ] || break ;;
		esac
		sleep 1
		waited=$((waited + 1))
	done
	# udev may be about to rename the interface, which fails once that is up.
	udevadm settle --timeout=30 >/dev/null 2>&1
}

boot_locked() {
	locate
	case $kind in
	absent) conclude failed "there is no such PCI device" ;;
	infiniband) conclude skipped "the port runs InfiniBand" ;;
	driverless)
		case $(peek "$pci/class") in 0x0207*) conclude skipped "the port runs InfiniBand" ;; esac
		conclude failed "no network interface appeared; check that mlx5_core is loaded"
		;;
	esac
	[ -z "$bond" ] || conclude failed "$name is a member of bond $bond"
	if [ -e "$hold_file" ] && [ "$(peek "$hold_file")" = "$index" ]; then
		conclude skipped "the settings wait for activation, a reboot or a driver reload"
	fi
	rm -f "$hold_file"
	failures=
	[ -n "$rdma" ] || failures="; no RDMA device appeared, so check that mlx5_ib is loaded"
	configure
	[ -z "$failures" ] || conclude failed "${failures#; }"
	conclude ok "$name is set up"
}

# boot PCI_ADDRESS [locked] waits without the lock, then runs this file again with it.
boot() {
	export LC_ALL=C PATH="$PATH:/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"
	use_device "$1"
	[ "${2-}" != locked ] || boot_locked
	# shellcheck disable=SC2174
	mkdir -p -m 700 /run/connectx
	echo running >"$status_file"
	await_devices
	flock -w 120 -E 75 "$lock_file" /bin/sh "$boot_file" locked
	outcome=$?
	[ "$outcome" != 75 ] || conclude failed "another change held $lock_file for too long"
	[ "$(peek "$status_file")" != running ] || conclude failed "$boot_file ended early with status $outcome"
	exit "$outcome"
}
