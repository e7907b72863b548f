# shellcheck shell=sh disable=SC2030,SC2031,SC2034,SC2154
# The caller of put_name or put_rdma_device must run locate_interface afterwards, to learn the new names.

get_name() {
	locate_interface
	printf '%s\n' "$name"
}

put_name() {
	locate_interface
	case $slot in
	vlan* | pkey*) on_port= ;;
	*) on_port=$(children) && spare_siblings || exit 1 ;;
	esac
	rename "$name" "$1" "$on_port"
	add_to_carrier_file "$1"
	printf '%s\n' "$on_port" | while read -r child_slot child; do
		[ -z "$child" ] || follow_port "$child_slot" "$child" "$1" </dev/null || exit 1
	done || exit 1
	# NetworkManager and networkd learn the new name from udev.
	udevadm settle --timeout=30 >/dev/null 2>&1 || :
}

# A rename makes udev run all of the port's boot files, which would undo drift that the plan did not list.
# So the others skip that run. Only an apply sets first_name: at boot they must run.
spare_siblings() (
	[ -n "${first_name-}" ] || exit 0
	own=$boot_file
	for file in "$boot_directory/$device"/*.sh; do
		if [ "$file" = "$own" ] || [ ! -e "$file" ]; then continue; fi
		file=${file##*/}
		use_slot "$device" "${file%.sh}"
		printf '%s\n' "$index" >"$skip_file"
	done
)

# rename OLD NEW [SLOTS_AND_NAMES_OF_CHILDREN]
rename() (
	[ ! -e "/sys/class/net/$2" ] || fail "another interface is named $2"
	# The kernel refuses a name that is one of the interface's own alternative names.
	timeout 30 ip link property del dev "$1" altname "$2" >/dev/null 2>&1
	name=$1 lost=
	if ! refusal=$( (run ip link set dev "$1" name "$2") 2>&1); then
		[ "$(get_link)" = up ] || fail "$refusal"
		lost=$(rename_while_down "$@" 2>&1) || [ -e "/sys/class/net/$2" ] || fail "$lost"
	fi
	if [ "$1" = "$device" ]; then
		# A device that is known by its name is found by this from now on. udev may have added it already.
		refusal=$( (run ip link property add dev "$2" altname "$1") 2>&1) || [ "$(renamed_device)" = "$2" ] || fail "$refusal"
	fi
	[ -z "$lost" ] || fail "$lost"
)

# Before Linux 6.2, only an interface that is down can be renamed. That costs it and its
# children their routes, static neighbours and IPv6 addresses, whoever made them, so they are put back.
rename_while_down() {
	saved=$(
		save_addresses_and_routes "$1" "$2" || exit 1
		printf '%s\n' "${3-}" | while read -r _ child; do
			[ -z "$child" ] || save_addresses_and_routes "$child" "$child" </dev/null || exit 1
		done
	) || exit 1
	run ip link set dev "$1" down
	if refusal=$( (run ip link set dev "$1" name "$2") 2>&1); then
		run ip link set dev "$2" up
		restore_addresses_and_routes "$saved" "$2" "$2"
	else
		run ip link set dev "$1" up
		restore_addresses_and_routes "$saved" "$2" "$1"
		fail "$refusal"
	fi
}

# save_addresses_and_routes INTERFACE LABEL prints lines of LABEL and the arguments of an ip command.
save_addresses_and_routes() (
	name=$1
	set -f
	# Routes with several next hops, or with a next-hop object, cannot be put back from their listing.
	run ip -o route show table all
	route=$(printf '%s\n' "$output" | grep -F " dev $1 " | grep -E ' nhid |nexthop ')
	[ -z "$route" ] || fail "this kernel renames only a link that is down, and $1 would lose its route to ${route%% *}; remove that route first"
	run ip -o addr show dev "$1"
	printf '%s\n' "$output" | while read -r _ _ family address rest; do
		case "$family $rest " in *" dynamic "* | "inet6 peer "*) continue ;; "inet6 "*"scope global "*) ;; *) continue ;; esac
		flags='' previous=''
		for word in $rest; do
			case $previous:$word in
			*:nodad | *:noprefixroute | *:home | *:mngtmpaddr) flags="$flags $word" ;;
			*:deprecated) flags="$flags preferred_lft 0" ;;
			metric:*) flags="$flags metric $word" ;;
			esac
			previous=$word
		done
		printf '%s\n' "$2 -6 addr add $address$flags"
	done
	timeout 30 ip neigh show dev "$1" nud permanent 2>/dev/null | while read -r to rest; do
		case $rest in lladdr*PERMANENT*) printf '%s\n' "$2 neigh replace $to ${rest%%PERMANENT*}nud permanent" ;; esac
	done
	run ip -N route show table all dev "$1"
	printf '%s\n' "$output" | while read -r to rest; do
		case $to in default | *[.:]*) ;; *) continue ;; esac
		# The kernel brings back link-local routes and those of router advertisements.
		case " $to $rest " in *" fe80::/64 "* | *" table 255 "* | *" proto 9 "* | *" expires "*) continue ;; esac
		case " $rest " in *" pref "*) family=-6 ;; *) family=-4 ;; esac
		printf '%s\n' "$2 $family route add $to $(minus "${rest% pref medium}" 'linkdown offload trap rt_offload rt_trap')"
	done
)

# restore_addresses_and_routes SAVED LABEL NAME repeats what fails: a route may need a later one, or an address that is still tentative.
# shellcheck disable=SC2086
restore_addresses_and_routes() (
	set -f
	left=$1
	for pause in 0 0 2 2; do
		[ "$pause" = 0 ] || sleep "$pause"
		left=$(printf '%s\n' "$left" | while read -r label command; do
			target=$label
			[ "$label" != "$2" ] || target=$3
			[ -z "$label" ] || answer=$(timeout 30 ip $command dev "$target" 2>&1 </dev/null) ||
				case $answer in *"File exists"* | *"already assigned"*) ;; *) printf '%s\n' "$label $command" ;; esac
		done)
		[ -n "$left" ] || exit 0
	done
	fail "these went with the link and could not be put back: $left"
)

# follow_port SLOT CHILD NEW_PORT_NAME gives a child of ours the name and the profile that it would have after a boot.
follow_port() (
	use_slot "$device" "$1"
	settings=$(read_line "$record_file") || exit 0
	name=$2
	case " $settings" in
	*" name="*) ;;
	*) [ "$2" != "$(child_name "$port_name")" ] || name=$(child_name "$3") ;;
	esac
	[ "$name" = "$2" ] || rename "$2" "$name" || exit 1
	[ -e "$profile_file" ] || exit 0
	write_profile "$(while IFS= read -r line; do
		case $line in interface-name=*) line=interface-name=$name ;; parent=*) line=parent=$3 ;; esac
		printf '%s\n' "$line"
	done <"$profile_file" | to_word)"
	if manager_runs; then run nmcli connection load "$profile_file"; fi
)

# child_name PORT_NAME prints the name of this slot's child, unless it has one of its own.
child_name() {
	for stem in "$1" "${1%np[0-9]}" "$short_stem"; do
		candidate=$stem.${slot#????}
		[ "${#candidate}" -gt 15 ] || break
	done
	printf '%s\n' "$candidate"
}

# add_to_carrier_file NEW_NAME keeps the old name too, since NetworkManager meets the port under that at boot.
add_to_carrier_file() {
	[ ! -e "$carrier_file" ] || write_carrier_file "$name" "$1"
}

# renamed_device prints the present name of a device that we have renamed. udev's own
# alternative names do not count, because the boot unit would not start for them.
renamed_device() (
	[ -e "$lock_file" ] || [ -d "$boot_directory/$device" ] || exit 1
	line=$(timeout 30 ip -o link show dev "$device" 2>/dev/null) || exit 1
	line=${line#*: }
	printf '%s\n' "${line%%[:@]*}"
)

get_rdma_device() {
	locate
	[ -n "$rdma" ] || exit "$unsupported"
	printf '%s\n' "$rdma"
}

put_rdma_device() {
	spare_siblings
	run rdma dev set "${2% }" name "$1"
}
