# shellcheck shell=sh disable=SC2154
fact() {
	printf '%s %s\n' "$1" "$(one_line "$2")"
}

describe_host() {
	for tool in ip flock timeout sha256sum systemctl udevadm dcb mlnx_qos; do
		if command -v "$tool" >/dev/null 2>&1; then fact tool "$tool"; fi
	done
	fact unit "$(digest "$unit_file")"
	fact rule "$(digest "$rule_file")"
}

describe_boot_file() {
	if [ -f "$boot_file" ]; then
		fact digest "$(digest "$boot_file")"
		head -n 4 "$boot_file" | while read -r line; do fact header "$line"; done
	fi
	fact enabled "$(readlink "$unit_link")"
	fact status "$(peek "$status_file")"
	[ ! -e "$hold_file" ] || fact held yes
}

# Most slots are empty, and reading their type fails.
describe_gids() {
	for port in $rdma_ports; do
		table=$pci/infiniband/$rdma/ports/$port
		grep -l 'RoCE v2' "$table"/gid_attrs/types/* 2>/dev/null | while read -r file; do
			slot=${file##*/}
			fact gid "$port $slot $(peek "$table/gids/$slot") $(peek "$table/gid_attrs/ndevs/$slot")"
		done
	done
}

# describe_port PCI_ADDRESS SETTING...
describe_port() (
	use_device "$1"
	shift
	locate
	# Before the settings, so that a unit that has ended has left them behind.
	describe_boot_file
	if [ "$kind" = ethernet ]; then
		fact name "$name"
		fact index "$index"
		fact rdma "$rdma"
		fact bond "$bond"
		for key in "$@"; do
			words=$(get "$key" 2>&1)
			case $? in
			0) fact value "$key $words" ;;
			"$unsupported") ;;
			*) fact error "$key $words" ;;
			esac
		done
		describe_gids
	fi
	fact kind "$kind"
)
