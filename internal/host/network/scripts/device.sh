# shellcheck shell=sh disable=SC2034,SC2154
# locate finds the device's parts under their present names, and sets kind to
# absent, driverless, infiniband or ethernet.
locate() {
	kind=driverless port_name='' name='' index='' net='' bond='' members='' rdma='' rdma_path='' rdma_ports='' shared_rdma=''
	case $device in
	*:*) locate_function ;;
	*) locate_named ;;
	esac
	[ -n "$port_name" ] || return 0
	if [ -d "$net/bonding_slave" ] || [ -d "$net/master/bonding" ]; then
		bond=$(readlink "$net/master")
		bond=${bond##*/}
	fi
	[ -n "$rdma" ] || locate_soft_roce
	[ -n "$rdma$bond" ] || locate_shared_rdma
}

locate_function() {
	pci=/sys/bus/pci/devices/$device function=$device
	[ -d "$pci" ] || kind=absent
	locate_rdma "$pci"
	for path in "$pci"/net/*; do
		# The representors of virtual functions and sub-functions.
		case $(read_line "$path/phys_port_name") in pf[0-9]* | c[0-9]*pf[0-9]* | [0-9]*) continue ;; esac
		case $(read_line "$path/type") in
		32)
			# A PKey child links to its parent.
			if parent=$(read_line "$path/iflink") && [ "$parent" != "$(read_line "$path/ifindex")" ]; then continue; fi
			kind=infiniband
			;;
		1) kind=ethernet ;;
		*) continue ;;
		esac
		net=$path port_name=${path##*/} name=${path##*/} index=$(read_line "$path/ifindex")
		break
	done
}

locate_named() {
	if [ -e "/sys/class/net/$device" ]; then use_netdev "$device"; else use_netdev "$(renamed_device || printf %s "$device")"; fi
	case $(read_line "$net/type") in
	1) kind=ethernet ;;
	32) kind=infiniband ;;
	*)
		kind=absent port_name='' name=''
		return
		;;
	esac
	index=$(read_line "$net/ifindex")
	members=$(read_line "$net/bonding/slaves")
	locate_rdma "$pci"
	for member in $members; do
		# A driver reload changes the members' indexes but not the bond's, so include theirs.
		index=$index-$(read_line "/sys/class/net/$member/ifindex")
		[ -n "$rdma" ] || locate_rdma "/sys/class/net/$member/device"
	done
}

use_netdev() {
	port_name=$1 name=$1 net=/sys/class/net/$1 pci=/sys/class/net/$1/device
	function=$(readlink "$pci")
	function=${function##*/}
	case $function in *:*:*.[0-7]) ;; *) function= ;; esac
}

locate_rdma() {
	for path in "$1"/infiniband/*/ports/*; do
		parent=${path%/ports/*}
		case ${parent##*/} in smi*) continue ;; esac
		case $(read_line "$path/link_layer") in
		InfiniBand) [ "$kind" = ethernet ] || kind=infiniband ;;
		# A representor's port has no GID table.
		Ethernet) [ -e "$path/gids/0" ] || continue ;;
		*) continue ;;
		esac
		if [ "${rdma_path:-$parent}" = "$parent" ]; then
			rdma_path=$parent rdma=${parent##*/} rdma_ports="$rdma_ports ${path##*/}"
		fi
	done
}

# With hardware multiplane, the first function's RDMA device serves every plane.
# A function is not such a plane if it has its own RDMA device (even one without RoCE, as in
# switchdev mode), or has the auxiliary device mlx5_core.rdma.N, for which it will get one.
locate_shared_rdma() {
	[ "$kind" = ethernet ] && [ -n "$function" ] && [ ! -e "$pci/physfn" ] || return 0
	for path in "$pci"/infiniband/* "$pci"/mlx5_core.rdma.*; do
		[ ! -e "$path" ] || return 0
	done
	first=/sys/bus/pci/devices/${function%.*}.0
	[ "$(read_line "$first/vendor")" = 0x15b3 ] || return 0
	for path in "$first"/infiniband/*; do
		[ "$(read_line "$path/ports/1/link_layer")" != Ethernet ] || shared_rdma=${path##*/}
	done
}

locate_soft_roce() {
	for path in /sys/class/infiniband/*/parent; do
		if [ "$(read_line "$path")" = "$port_name" ]; then
			rdma_path=${path%/parent} rdma_ports=1
			rdma=${rdma_path##*/}
		fi
	done
}

# The other functions on this function's physical port, as on a Socket Direct card.
# Each is ADDRESS=down, ADDRESS=up, or ADDRESS=managed if it is up and we have written to it since boot.
get_twins() {
	[ -n "$function" ] && [ ! -e "$pci/physfn" ] || exit "$unsupported"
	own_port=$(read_line "$net/phys_port_name")
	for twin in $(chip_functions); do
		[ "$twin" != "$function" ] || continue
		[ -n "$own_port" ] || [ "${twin##*.}" = "${function##*.}" ] || continue
		for path in "/sys/bus/pci/devices/$twin"/net/*; do
			[ "$(read_line "$path/phys_port_name")" = "$own_port" ] || continue
			flags=$(read_line "$path/flags") || continue
			state=up
			if [ -e "/run/connectx/net-$twin.lock" ] || [ -e "/run/connectx/net-${path##*/}.lock" ]; then state=managed; fi
			[ $((flags & 1)) = 1 ] || state=down
			printf '%s\n' "$twin=$state"
		done
	done
}

# chip_functions prints the physical functions that share this one's system image
# GUID. It goes by slot, because a bond's second member has no RDMA device to ask.
chip_functions() {
	devices=/sys/bus/pci/devices guid=
	for path in "$devices/${function%.*}".*/infiniband/*/sys_image_guid; do
		guid=$(read_line "$path") && break
	done
	case $guid in *[1-9a-f]*) ;; *) return 0 ;; esac
	grep -s -l -F "$guid" /sys/class/infiniband/*/sys_image_guid | while read -r file; do
		[ ! -e "${file%/*}/device/physfn" ] || continue
		owner=$(readlink "${file%/*}/device") || continue
		owner=${owner##*/}
		for path in "$devices/${owner%.*}".*; do
			[ -e "$path/physfn" ] || printf '%s\n' "${path##*/}"
		done
	done | sort -u
}

# children prints the slot and the name of each VLAN or PKey child, whoever made it.
children() (
	if [ "$kind" = infiniband ]; then run ip -o link show type ipoib; else run ip -o -d link show type vlan; fi
	printf '%s\n' "$output" | while read -r _ child rest; do
		case $child in *"@$port_name:") child=${child%@*} ;; *) continue ;; esac
		if [ "$kind" = infiniband ]; then
			# Bytes 9 and 10 of the broadcast address, since only some children have a pkey file.
			pkey=${rest#* brd ??:??:??:??:??:??:??:??:}
			low=${pkey#*:}
			printf '%s\n' "pkey${pkey%%:*}${low%%:*} $child"
		else
			case $rest in *"vlan protocol 802.1Q id "*)
				id=${rest#*vlan protocol 802.1Q id }
				printf '%s\n' "vlan${id%% *} $child"
				;;
			esac
		fi
	done
)

# find_child prints the name of this slot's child, if it exists.
find_child() (
	all=$(children) || exit 1
	printf '%s\n' "$all" | while read -r found child; do
		[ "$found" != "$slot" ] || printf '%s\n' "$child"
	done
)

# locate_interface is locate, and names the slot's interface whether or not it exists.
locate_interface() {
	locate
	[ -n "$port_name" ] || return 0
	case $slot in vlan* | pkey*)
		name=$(find_child 2>/dev/null)
		# If another interface has the wanted name, the child gets its usual one, so that its settings go to the right link.
		[ -n "$name" ] || [ -e "/sys/class/net/${wanted_name-}" ] || name=${wanted_name-}
		[ -n "$name" ] || name=$(child_name "$port_name")
		;;
	esac
}
