# shellcheck shell=sh disable=SC2034,SC2154
# Registers are slow to read. A host without the daemon runs no tool here, and a card that is not set up for it runs one.
describe_spectrum_x() {
	case $device in *:*) ;; *) return 0 ;; esac
	use_cc
	[ -x "$cc_program" ] || [ -e "$cc_script" ] || return 0
	[ ! -e "$pci/physfn" ] || return 0
	scope=port
	describe cc_restore cc_daemon
	has mlxreg || has mstreg || return 0
	programmable=$(describe programmable_cc)
	printf '%s\n' "$programmable"
	[ "$programmable" = "value port programmable_cc 1" ] || return 0
	describe roce_accl inter_packet_gap
	[ -z "$rdma" ] || describe cc_slots cc_parameters
}

# A function that a split has yet to make is on the card of the slot's first function.
describe_card() {
	case $device in *:*) ;; *) return 0 ;; esac
	for path in "$pci" "${pci%.*}.0"; do
		if [ -e "$path/device" ] && read -r card <"$path/device"; then
			fact card "$card"
			break
		fi
	done
}
