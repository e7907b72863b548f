# shellcheck shell=sh disable=SC2154,SC2086
has_dcb() {
	command -v dcb >/dev/null 2>&1
}

# The priorities that are paused.
get_pfc() {
	if has_dcb; then run dcb pfc show dev "$name"; else run mlnx_qos -i "$name"; fi
	states=$(printf '%s\n' "$output" | while read -r label rest; do
		case $label in prio-pfc | enabled) printf '%s\n' "$rest" ;; esac
	done)
	priority=0
	for state in $states; do
		case $state in 1 | *:on) echo "$priority" ;; esac
		priority=$((priority + 1))
	done
	[ "$priority" = 8 ] || fail "no PFC state in: $output"
}

put_pfc() {
	switches='' mask=''
	for priority in 0 1 2 3 4 5 6 7; do
		case " $1 " in
		*" $priority "*) switches="$switches $priority:on" mask=$mask,1 ;;
		*) mask=$mask,0 ;;
		esac
	done
	if has_dcb; then
		run dcb pfc set dev "$name" prio-pfc all:off $switches
	else
		run mlnx_qos -i "$name" --pfc "${mask#,}"
	fi
}

# DSCP:PRIORITY entries. The port trusts DSCP exactly when it has any.
get_dscp_map() {
	if has_dcb; then
		run dcb -N app show dev "$name" dscp-prio
	else
		run mlnx_qos -i "$name"
	fi
	printf '%s\n' "$output" | tr , ' ' | while read -r label rest; do
		case $label in
		dscp-prio) printf '%s\n' "$rest" ;;
		prio:[0-7]) for dscp in ${rest#dscp:}; do printf '%s\n' "${dscp#0}:${label#prio:}"; done ;;
		esac
	done
}

# Adding an entry replaces that DSCP's old one, which must not be deleted first:
# its traffic would fall to priority 0 meanwhile.
put_dscp_map() {
	present=$2
	if ! has_dcb; then
		if [ -z "$1" ]; then
			run mlnx_qos -i "$name" --trust pcp
			return
		elif [ -z "$present" ]; then
			run mlnx_qos -i "$name" --trust dscp
			present=$(get_dscp_map) || exit 1
		fi
	fi
	edit_dscp_map add set "$(minus "$1" "$present")"
	present=$(get_dscp_map) || exit 1
	edit_dscp_map del del "$(minus "$present" "$1")"
}

# edit_dscp_map DCB_VERB MLNX_QOS_VERB ENTRIES
edit_dscp_map() {
	[ -n "$3" ] || return 0
	if has_dcb; then
		run dcb app "$1" dev "$name" dscp-prio $3
	else
		for entry in $3; do run mlnx_qos -i "$name" --dscp2prio "$2,${entry%:*},${entry#*:}"; done
	fi
}

# put_each FUNCTION WORD... gives each RDMA port its word; the last serves the rest.
put_each() {
	writer=$1
	shift
	for port in $rdma_ports; do
		"$writer" "$port" "$1" || exit 1
		[ $# = 1 ] || shift
	done
}

cm=/sys/kernel/config/rdma_cm

# with_cm COMMAND... runs while the RDMA device has its configfs directory. The
# values outlive it. Whoever made it may remove it meanwhile, hence the retries.
with_cm() {
	for _ in 1 2 3 4 5; do
		made=
		mkdir "$cm/$rdma" 2>/dev/null && made=yes
		answer=$("$@" 2>&1)
		outcome=$?
		[ -z "$made" ] || rmdir "$cm/$rdma" 2>/dev/null
		if [ "$outcome" = 0 ]; then
			printf '%s\n' "$answer"
			return 0
		fi
	done
	fail "$answer"
}

read_cm() {
	for port in $rdma_ports; do
		word=$(cat "$cm/$rdma/ports/$port/$1") || exit 1
		printf '%s\n' "${word##* }"
	done
}

# A read loads no module, so without rdma_cm the value is unknown.
get_cm() {
	[ -n "$rdma" ] || exit "$unsupported"
	if [ -d "$cm" ]; then with_cm read_cm "$1"; else echo unknown; fi
}

put_cm() {
	[ -d "$cm" ] || run modprobe rdma_cm
	[ -d "$cm" ] || fail "$cm is missing; mount configfs on /sys/kernel/config"
	with_cm put_each "$@"
}

write_roce_mode() {
	case $2 in
	v1) poke "$cm/$rdma/ports/$1/default_roce_mode" 'IB/RoCE v1' ;;
	*) poke "$cm/$rdma/ports/$1/default_roce_mode" "RoCE $2" ;;
	esac
}
get_roce_mode() { get_cm default_roce_mode; }
put_roce_mode() { put_cm write_roce_mode $1; }

write_roce_tos() { poke "$cm/$rdma/ports/$1/default_roce_tos" "$2"; }
get_roce_tos() { get_cm default_roce_tos; }
put_roce_tos() { put_cm write_roce_tos $1; }

get_traffic_class() {
	[ -n "$rdma" ] || exit "$unsupported"
	for port in $rdma_ports; do
		file=$pci/infiniband/$rdma/tc/$port/traffic_class
		[ -e "$file" ] || exit "$unsupported"
		rules=$(cat "$file") || exit 1
		case $rules in
		*"Global tclass="*)
			rules=${rules#*Global tclass=}
			printf '%s\n' "${rules%%[!0-9]*}"
			;;
		*) echo unset ;;
		esac
	done
}

write_traffic_class() {
	class=$2
	[ "$class" != unset ] || class=-1
	poke "$pci/infiniband/$rdma/tc/$1/traffic_class" "$class"
}
put_traffic_class() { put_each write_traffic_class $1; }

# Kernel lockdown leaves debugfs files in sight but refuses to open them.
get_optional() { peek "$1" || exit "$unsupported"; }

get_ecn_np() { get_optional "$net/ecn/roce_np/enable/$part"; }
put_ecn_np() { poke "$net/ecn/roce_np/enable/$part" "$1"; }
get_ecn_rp() { get_optional "$net/ecn/roce_rp/enable/$part"; }
put_ecn_rp() { poke "$net/ecn/roce_rp/enable/$part" "$1"; }

# cnp_file OFED_NAME DEBUGFS_NAME
cnp_file() {
	if [ -e "$net/ecn/roce_np/$1" ]; then
		printf '%s\n' "$net/ecn/roce_np/$1"
	else
		printf '%s\n' "/sys/kernel/debug/mlx5/$device/cc_params/$2"
	fi
}
get_cnp_dscp() { get_optional "$(cnp_file cnp_dscp np_cnp_dscp)"; }
put_cnp_dscp() { poke "$(cnp_file cnp_dscp np_cnp_dscp)" "$1"; }
get_cnp_priority() { get_optional "$(cnp_file cnp_802p_prio np_cnp_prio)"; }
put_cnp_priority() { poke "$(cnp_file cnp_802p_prio np_cnp_prio)" "$1"; }
