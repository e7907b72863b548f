# shellcheck shell=sh disable=SC2034,SC2154
# A setting's value is a set of words. get_NAME prints it, and put_NAME WANT HAVE
# writes it. A name such as ecn_np.3 passes its last part as $part. They run in
# subshells, and exit with $unsupported when the driver lacks the setting.
unsupported=3

get() (
	part=${1#*.}
	"get_${1%%.*}"
)

put() (
	part=${1#*.}
	"put_${1%%.*}" "$2" "$3"
)

# ensure NAME WANT writes a setting only if it differs, and reads it back.
ensure() (
	have=$(get "$1" 2>&1)
	case $? in
	0) ;;
	"$unsupported") exit 0 ;;
	*) fail "cannot read $1: $have" ;;
	esac
	same "$have" "$2" && exit 0
	said=$(put "$1" "$2" "$have" 2>&1) || fail "cannot set $1: $said"
	have=$(get "$1" 2>&1) || fail "cannot read $1 back: $have"
	same "$have" "$2" || fail "$1 was set to '$2' but reads '$(one_line "$have")'"
)

# minus A B prints the words of A that B lacks.
minus() (
	others=' '
	for word in $2; do others="$others$word "; done
	for word in $1; do
		case $others in
		*" $word "*) ;;
		*) printf '%s ' "$word" ;;
		esac
	done
)

same() {
	[ -z "$(minus "$1" "$2")$(minus "$2" "$1")" ]
}

# run COMMAND... leaves the output in $output, or fails with it.
run() {
	output=$(timeout 30 "$@" 2>&1) || fail "$*: ${output:-no answer}"
}

peek() {
	cat "$1" 2>/dev/null
}

poke() {
	printf '%s\n' "$2" >"$1" || fail "$1 refused '$2'"
}

# locate finds the port's devices under their present names, and sets kind to
# absent, driverless, infiniband or ethernet.
locate() {
	pci=/sys/bus/pci/devices/$device
	kind=driverless name='' index='' net='' bond='' rdma='' rdma_ports=''
	[ -d "$pci" ] || kind=absent
	for path in "$pci"/infiniband/*/ports/*; do
		owner=${path%/ports/*}
		owner=${owner##*/}
		case $owner in smi*) continue ;; esac
		case $(peek "$path/link_layer") in
		InfiniBand) kind=infiniband ;;
		Ethernet)
			# A representor's port has no GID table.
			if [ -e "$path/gids/0" ] && [ "${rdma:-$owner}" = "$owner" ]; then
				rdma=$owner rdma_ports="$rdma_ports ${path##*/}"
			fi
			;;
		esac
	done
	for path in "$pci"/net/*; do
		# The representors of virtual functions and sub-functions.
		case $(peek "$path/phys_port_name") in pf[0-9]* | c[0-9]*pf[0-9]* | [0-9]*) continue ;; esac
		case $(peek "$path/type") in
		32) kind=infiniband ;;
		1)
			kind=ethernet net=$path name=${path##*/} index=$(peek "$path/ifindex")
			break
			;;
		esac
	done
	if [ "$kind" = ethernet ] && { [ -d "$net/bonding_slave" ] || [ -d "$net/master/bonding" ]; }; then
		bond=$(readlink "$net/master")
		bond=${bond##*/}
	fi
}

get_link() {
	run ip -o link show dev "$name"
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
	run ip -o link show dev "$name"
	mtu=${output#*> mtu }
	printf '%s\n' "${mtu%% *}"
}

put_mtu() {
	run ip link set dev "$name" mtu "$1"
}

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
# address that changes its prefix length cannot be there twice, so it waits.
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
	*) promoted=$(peek "$promote") ;;
	esac
	[ "$promoted" != 0 ] || poke "$promote" 1
	(run ip addr del "$1" dev "$name")
	deleted=$?
	[ "$promoted" != 0 ] || poke "$promote" 0
	exit "$deleted"
)
