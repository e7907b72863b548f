# shellcheck shell=sh disable=SC2034,SC2154
get_interface() {
	child=$(find_child) || exit 1
	if [ -n "$child" ]; then echo present; else echo absent; fi
}

put_interface() {
	case $1:$slot in
	absent:*) run ip link del dev "$name" ;;
	*:vlan*) run ip link add link "$port_name" name "$name" type vlan id "${slot#vlan}" ;;
	*) run ip link add link "$port_name" name "$name" type ipoib pkey "0x${slot#pkey}" ;;
	esac
	# udev gives a new interface the host's sysctl defaults, which must not come after ours.
	udevadm settle --timeout=30 >/dev/null 2>&1 || :
}

get_soft_roce() {
	rdma=
	locate_soft_roce
	if [ -n "$rdma" ]; then echo present; else echo absent; fi
}

put_soft_roce() {
	if [ "$1" = absent ]; then
		locate_soft_roce
		run rdma link delete "$rdma"
	else
		run modprobe rdma_rxe
		run rdma link add "${wanted_rdma:-rxe_$device}" type rxe netdev "$port_name"
	fi
}

show_link() {
	output=$cached_link
	[ -n "$output" ] || run ip -o link show dev "$name"
}

get_link() {
	show_link
	flags=${output#*<}
	case ,${flags%%>*}, in
	*,UP,*) echo up ;;
	*) echo down ;;
	esac
}

put_link() {
	run ip link set dev "$name" "$1"
}

get_mtu() {
	show_link
	mtu=${output#*> mtu }
	printf '%s\n' "${mtu%% *}"
}

put_mtu() {
	run ip link set dev "$name" mtu "$1"
	[ "$kind" = infiniband ] || return 0
	mtu=$(get_mtu) || exit 1
	[ "$mtu" = "$1" ] ||
		fail "the kernel took $1 but holds it to $mtu, the MTU of the partition's broadcast group; raise that in the subnet manager, or set mtu = $mtu"
}

# KIND:NAME of the bridge, team or other device that takes the interface's
# traffic. A VRF takes none: its members keep their own addresses.
get_master() {
	master=$(readlink "/sys/class/net/$name/master") || return 0
	run ip -o -d link show dev "$name"
	case $output in *"_slave "*) role=${output%%_slave *} ;; *) role=device ;; esac
	role=${role##* }
	[ "$role" = vrf ] || printf '%s\n' "$role:${master##*/}"
}

# The parent port's state and MTU, which a child depends on.
get_port_link() { name=$port_name && get_link; }
put_port_link() { name=$port_name && put_link "$1"; }
get_port_mtu() { name=$port_name && get_mtu; }
put_port_mtu() { name=$port_name && put_mtu "$1"; }

# Link-local, leased, autoconfigured and peer addresses are someone else's.
get_addresses() {
	run ip -o addr show dev "$name"
	printf '%s\n' "$output" | while read -r _ _ _ address rest; do
		case " $rest " in
		*" dynamic "* | " peer "*) ;;
		*" scope global "*) printf '%s\n' "$address" ;;
		esac
	done
}

# Additions come first, because routes go with an interface's last address. An
# address whose prefix length changes is added last, since it cannot be there twice.
put_addresses() {
	old=$(minus "$2" "$1")
	later=
	for address in $(minus "$1" "$2"); do
		case " $old" in
		*" ${address%/*}/"*) later="$later $address" ;;
		*) run ip addr add "$address" dev "$name" ;;
		esac
	done
	for address in $old; do delete_address "$address" || exit 1; done
	for address in $later; do run ip addr add "$address" dev "$name"; done
}

# A primary IPv4 address takes its secondaries along unless they are promoted.
delete_address() (
	promote=/proc/sys/net/ipv4/conf/$name/promote_secondaries
	case $1 in
	*:*) promoted=1 ;;
	*) promoted=$(read_line "$promote") ;;
	esac
	[ "$promoted" != 0 ] || write_line "$promote" 1
	(run ip addr del "$1" dev "$name")
	deleted=$?
	[ "$promoted" != 0 ] || write_line "$promote" 0
	exit "$deleted"
)
