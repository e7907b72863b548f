# shellcheck shell=sh
# card PCI_ADDRESS prints, in one write, the settings that the benchmark's resources manage.
card() (
	set -e
	device=/sys/bus/pci/devices/$1
	set -- "$1" "$device"/net/* "$device"/infiniband/*
	name=${2##*/}
	cm=/sys/kernel/config/rdma_cm/${3##*/}
	settings=$(
		mlxconfig -d "$1" -e query LINK_TYPE_P1
		ip address show dev "$name"
		dcb pfc show dev "$name"
		dcb -N app show dev "$name" dscp-prio
		mkdir "$cm"
		cat "$2"/ecn/roce_np/enable/3 "$2"/ecn/roce_rp/enable/3 "$2"/ecn/roce_np/cnp_dscp "$2"/ecn/roce_np/cnp_802p_prio \
			"$3/tc/1/traffic_class" "$cm/ports/1/default_roce_tos" "$cm/ports/1/default_roce_mode"
		rmdir "$cm"
	)
	printf 'card %s\n%s\nend of card\n' "$1" "$settings"
)
