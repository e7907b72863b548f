# shellcheck shell=sh disable=SC2034,SC2154
# Boot files of every release since format 2 call boot, the attempt functions, use_slot, locate_interface,
# settle, wanted_profile and remember, and name settings. Keep what those mean: see engineRevision in bootfile.go.

# exit_with OUTCOME DETAIL reports to the journal and to the status file, and exits.
exit_with() {
	one_line "$1" "$2" >"$status_file"
	[ "$1" != failed ] || fail "$interface_label: $2"
	printf '%s\n' "$interface_label: $2"
	exit 0
}

# attempt SETTING VALUE [CLAIMED_WORDS] notes a failure and goes on, so that the other settings are still made.
attempt() {
	cause=$(ensure "$@" 2>&1) || failures="$failures; $cause"
}

# A bond has no port settings of its own.
attempt_on_ports() {
	[ -d "$net/bonding" ] || attempt "$1" "$2"
	for member in $members; do attempt "$1@$member" "$2"; done
}

attempt_at_least() {
	[ "$(get "$1")" -ge "$2" ] || attempt "$1" "$2"
}

# A bridge may have taken the interface since the file was written.
attempt_unless_member() {
	master=$(get master)
	if [ -z "$master" ]; then
		attempt "$@"
	else
		failures="$failures; $name is a member of ${master%%:*} ${master#*:}, so it cannot have $1"
	fi
}

lacks_rdma() {
	[ -z "$rdma$bond$shared_rdma" ] || return 1
	case $device in *:*) return 0 ;; esac
	for member in "$device" $members; do
		[ "$(read_line "/sys/class/net/$member/device/vendor")" != 0x15b3 ] || return 0
	done
	return 1
}

# is_ready succeeds once more waiting cannot help: the port has its interface and its RDMA device,
# or runs the other protocol, or its PCI function is absent.
is_ready() {
	case $kind in
	absent) case $device in *:*) return 0 ;; *) return 1 ;; esac ;;
	driverless) return 1 ;;
	esac
	case " $protocols " in *" $kind "*) ;; *) return 0 ;; esac
	[ -n "$port_name" ] || timeout 30 modprobe ib_ipoib >/dev/null 2>&1
	# Until the driver adds its auxiliary device, any second port looks like a plane of a multiplane port.
	[ -z "$shared_rdma" ] || [ "$waited" -ge 3 ] || return 1
	[ -n "$port_name" ] && ! lacks_rdma
}

# await_devices SECONDS
await_devices() {
	waited=0
	until locate && is_ready; do
		[ "$waited" -lt "$1" ] || break
		sleep 1
		waited=$((waited + 1))
	done
	# udev may be about to rename the interface, which fails once that is up.
	udevadm settle --timeout=30 >/dev/null 2>&1
	# networkd removes an interface's addresses when it starts to manage it, so wait for that.
	for _ in 1 2 3 4 5 6 7 8 9 10; do
		case $(networkd_state ADMIN_STATE) in pending | initialized) sleep 1 ;; *) break ;; esac
	done
}

boot_locked() {
	locate_interface
	[ "$kind" != absent ] || exit_with failed "there is no such device"
	if [ "$kind" = driverless ]; then
		case $(read_line "$pci/class") in 0x0207*) kind=infiniband ;; *) kind=ethernet ;; esac
	fi
	case " $protocols :$kind" in
	*" $kind "*) ;;
	*:infiniband) exit_with skipped "the port runs InfiniBand" ;;
	*) exit_with skipped "the port runs Ethernet" ;;
	esac
	[ -n "$port_name" ] || exit_with failed "no network interface appeared; check that mlx5_core is loaded, and on InfiniBand ib_ipoib"
	[ -z "$bond" ] || [ "$slot" = vfs ] || exit_with failed "$port_name is a member of bond $bond"
	if skipped_index=$(read_line "$skip_file"); then
		rm -f "$skip_file"
		[ "$skipped_index" != "$index" ] || exit_with skipped "the port was only renamed"
	fi
	if [ "$(read_line "$hold_file")" = "$index" ]; then
		exit_with skipped "the settings wait for activation, a reboot or a driver reload"
	fi
	rm -f "$hold_file"
	# Rules outlive a driver reload, so those of earlier settings may have to go.
	owned=
	[ ! -e "$record_file" ] || { read -r _ && read -r owned; } <"$record_file"
	failures='' may_flap=yes may_reapply=yes
	if lacks_rdma; then failures="; no RDMA device appeared, so check that mlx5_ib is loaded"; fi
	configure
	[ -z "$failures" ] || exit_with failed "${failures#; }"
	exit_with ok "$name is set up"
}

# boot [waited|locked] waits for the port without the lock, then runs the boot file again with it.
boot() {
	export LC_ALL=C PATH="$PATH:/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"
	[ "${1-}" != locked ] || boot_locked
	# shellcheck disable=SC2174
	mkdir -p -m 700 /run/connectx
	echo running >"$status_file"
	if [ "${1-}" = waited ]; then await_devices 5; else await_devices 120; fi
	flock -w 120 -E 75 "$lock_file" /bin/sh "$boot_file" locked
	outcome=$?
	[ "$outcome" != 75 ] || exit_with failed "another change held $lock_file for too long"
	[ "$(read_line "$status_file")" != running ] || exit_with failed "$boot_file ended early with status $outcome"
	exit "$outcome"
}
