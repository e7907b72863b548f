# shellcheck shell=sh disable=SC2034,SC2154
# Observe sets $tools, $interface_settings and $port_settings to the names to look for.

# fact is one_line without its subshell: a host has hundreds of facts.
# shellcheck disable=SC2048,SC2086
fact() {
	set -f
	set -- $*
	set +f
	printf '%s\n' "$*"
}

# describe SETTING...
describe() {
	for key in "$@"; do
		case $key in
		*@*) words=$(get "$key" 2>&1) ;;
		*) words=$("get_$key" 2>&1) ;;
		esac
		case $? in
		0) fact value "$scope $key $words" ;;
		"$unsupported") ;;
		*) fact error "$scope $key $words" ;;
		esac
	done
}

describe_host() {
	for tool in $tools; do
		if has "$tool"; then printf 'tool %s\n' "$tool"; fi
	done
	fact lockdown "$(read_line /sys/kernel/security/lockdown)"
	case $(read_line /proc/cmdline) in *pcie_bus_perf*) echo value host pcie_bus perf ;; esac
	if manager_runs; then echo networkmanager running; fi
	sha256sum "$unit_file" "$rule_file" "$start_file" "$engine_file" "$boot_directory"/*/*.sh /etc/udev/rules.d/90-connectx-*-*.rules 2>/dev/null |
		while read -r line; do printf 'digest %s\n' "$line"; done
	grep -s -H '^# connectx-' "$boot_directory"/*/*.sh | while read -r line; do printf 'header %s\n' "$line"; done
	fact engine "$(engine_revision)"
	describe_names
	scope=host name=default
	describe rules sysctl
}

describe_names() {
	for path in /sys/class/net/*; do printf 'interfaces %s\n' "${path##*/}"; done
	for path in /sys/class/infiniband/*; do printf 'rdma_devices %s\n' "${path##*/}"; done
	{
		timeout 30 ip -o link show
		timeout 30 ip -4 rule show
		timeout 30 ip -6 rule show
	} 2>/dev/null | grep -o -E '(altname|iif|oif) [A-Za-z0-9_.-]+'
}

describe_routes() {
	timeout 30 ip -N route show table all | grep -v ' table 255 '
}

describe_files() {
	fact enabled "$(readlink "$unit_link")"
	for file in "/run/connectx/net-$device@"*; do
		[ ! -e "$file" ] || fact run "${file##*@} $(read_line "$file")"
	done
	for file in "$profile_directory/connectx-$device-"*.nmconnection; do
		[ -e "$file" ] || continue
		found=${file##*"$device"-}
		fact profile "${found%.nmconnection} $(to_word <"$file")"
	done
}

# Most GID entries are empty, and reading their type fails.
describe_gids() {
	for port in $rdma_ports; do
		table=$rdma_path/ports/$port
		grep -l 'RoCE v2' "$table"/gid_attrs/types/* 2>/dev/null | while read -r file; do
			entry=${file##*/}
			fact gid "$port $entry $(read_line "$table/gids/$entry") $(read_line "$table/gid_attrs/ndevs/$entry")"
		done
	done
}

# describe_interface SLOT NAME
describe_interface() {
	use_slot "$device" "$1"
	scope=$1 name=$2 cached_link=
	cached_link=$(show_link 2>/dev/null && printf '%s' "$output")
	fact link "$1 $2 $cached_link"
	uppers=
	for path in "/sys/class/net/$2"/upper_*; do
		[ -e "$path" ] || continue
		case $(readlink "/sys/class/net/$2/master") in */"${path##*/upper_}") ;; *) uppers="$uppers ${path##*/upper_}" ;; esac
	done
	[ -z "$uppers" ] || fact value "$1 uppers $uppers"
	for setting in master networkmanager $interface_settings; do describe "$setting"; done
}

# describe_port [MEMBER]
describe_port() (
	scope=port at=${1:+@$1}
	[ -z "$at" ] || use_netdev "$1"
	fact function "$function"
	for path in "$pci"/mlx5_core.eth-rep.*; do
		[ ! -e "$path" ] || fact switchdev 1
	done
	if has_dcb; then
		cached_pfc=$(show_pfc 2>/dev/null && printf '%s' "$output")
	else
		cached_mlnx_qos=$(show_mlnx_qos 2>/dev/null && printf '%s' "$output")
	fi
	for setting in $port_settings; do
		describe "$setting$at"
	done
)

# is_legacy DEVICE_DIRECTORY. Only in switchdev mode has a port an auxiliary device for its representors.
is_legacy() {
	[ "$(read_line "$1/vendor")" = 0x15b3 ] || return 1
	set -- "$1"/mlx5_core.eth-rep.*
	[ ! -e "$1" ]
}

has_vfs() { [ -e "$1/virtfn0" ]; }

# Prints the RDMA device that the members of the port's bond share (RoCE LAG), if creating virtual functions would split it.
# It counts the members' RDMA devices, because udev can rename mlx5_bond_N.
get_roce_lag() {
	[ -n "$bond" ] || exit "$unsupported"
	count=0
	set --
	for member in $(read_line "/sys/class/net/$bond/bonding/slaves"); do
		directory=/sys/class/net/$member/device count=$((count + 1))
		if ! is_legacy "$directory" || has_vfs "$directory"; then exit "$unsupported"; fi
		for path in "$directory"/infiniband/*; do
			[ ! -e "$path" ] || set -- "$@" "${path##*/}"
		done
	done
	if [ "$count" -lt 2 ] || [ "$#" != 1 ]; then exit "$unsupported"; fi
	printf '%s\n' "$1"
}

# The bond's members that have virtual functions in legacy mode.
get_legacy_vfs() {
	for member in $members; do
		directory=/sys/class/net/$member/device
		if is_legacy "$directory" && has_vfs "$directory"; then printf '%s\n' "$member"; fi
	done
}

describe_vfs() {
	scope=vfs
	fact total_vfs "$(read_line "$pci/sriov_totalvfs")"
	describe num_vfs macs guids vf_users roce_lag
	[ ! -e "$pci/virtfn0" ] || fact vfs "$(readlink "$pci"/virtfn*)"
}

describe_ethernet() {
	scope=port
	describe roce_mode roce_tos traffic_class
	case $device in *:*) ;; *) describe soft_roce ;; esac
	if [ -d "$net/bonding" ]; then
		fact members "$members"
		describe legacy_vfs
		for member in $members; do describe_port "$member"; done
	else
		describe_port ''
	fi
	describe_spectrum_x
	describe_gids
}

describe_device() (
	use_slot "$1" roce
	locate
	# Read the unit's status before the settings: if the unit had ended by then, the settings are final.
	describe_files
	describe_card
	fact rdma "$rdma"
	fact shared_rdma "$shared_rdma"
	if [ "$kind" = infiniband ]; then
		# A plan that converts the port to Ethernet needs this value.
		scope=port
		describe max_read_request
	fi
	if [ -n "$port_name" ]; then
		fact name "$port_name"
		fact index "$index"
		fact bond "$bond"
		driver=$(readlink "$pci/driver")
		fact driver "${driver##*/}"
		if [ "$kind" = ethernet ]; then
			describe_ethernet
			describe_interface roce "$port_name"
		else
			describe_interface ipoib "$port_name"
		fi
		describe_vfs
		all=$(children) || exit 1
		printf '%s\n' "$all" | while read -r found child; do
			[ -z "$found" ] || describe_interface "$found" "$child" </dev/null
		done
	fi
	fact kind "$kind"
)
