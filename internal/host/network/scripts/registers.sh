# shellcheck shell=sh disable=SC2034,SC2154,SC2086
# The card's access registers, through mlxreg or mstreg. A field is given as BYTE.BIT:WIDTH=VALUE and not by name,
# because the tools' releases differ in the names that they know, and in the indexes that they demand.
nv_register='--reg_id 0x9024 --reg_len 0x10'
accl_register='--reg_id 0x402c --reg_len 0x40'
paos_register='--reg_id 0x5006 --reg_len 0x10'
pipg_register='--reg_id 0x5017 --reg_len 0x8'
ppcc_register='--reg_id 0x506e --reg_len 0xfc'
# Each function knows its own port as local_port 1.
local_port=0x0.16:8=1

# register_command prints the tool and its device. Under lockdown, or in a wide PCI domain, only fwctl reaches the card.
register_command() (
	tool=mlxreg target=$function
	has mlxreg || tool=mstreg
	case $function/$(read_line /sys/kernel/security/lockdown) in
	????:??:??.?/ | ????:??:??.?/*"[none]"*) ;;
	*)
		for link in /sys/class/fwctl/*/device; do
			case $(readlink "$link") in */"$function") node=${link%/device} ;; *) continue ;; esac
			case $(timeout 30 "$tool" --version 2>&1) in
			*" 4."[12][0-8].*) ;;
			# These releases put /dev/fwctl/ in front of the name themselves.
			*"mstflint 4.29."* | *"mstflint 4.3"[0-3].*) target=${node##*/} ;;
			*) target=/dev/fwctl/${node##*/} ;;
			esac
		done
		;;
	esac
	printf '%s\n' "$tool -d $target"
)

# read_register REGISTER [INDEXES] prints the register's 32-bit words.
read_register() (
	# shellcheck disable=SC2046
	run $(register_command) $1 ${2:+--indexes $2} --get
	data=$(printf '%s\n' "$output" | while read -r address _ word; do
		case $address in 0x*) printf '%s ' "$word" ;; esac
	done)
	size=${1##* }
	set -- $data
	[ $(($# * 4)) = $((size)) ] || fail "no register in: $output"
	printf '%s\n' "$data"
)

# write_register ARGUMENTS. The tool reads the register first, so the other fields keep their values.
write_register() {
	# shellcheck disable=SC2046
	run $(register_command) $1 --yes
}

# The Current value of USER_PROGRAMMABLE_CC, which is bit 31 of the stored setting 0x111. mlxconfig would take longer.
get_programmable_cc() {
	data=$(read_register "$nv_register" 0x0.0:9=4,0x0.22:2=1,0x4.0:32=0x111) || exit 1
	set -- $data
	echo $(($4 >> 31 & 1))
}

# NAME=VALUE for each field of ROCE_ACCL whose select bit says that the firmware has it.
# Each of $accl_fields is NAME:SELECT_BIT:BYTE:BIT:WIDTH.
get_roce_accl() {
	data=$(read_register "$accl_register") || exit 1
	set -- $data
	for field in $accl_fields; do
		split_accl_field "$field"
		if [ "$byte" = 4 ]; then word=$2; else word=$3; fi
		[ $(($1 >> select_bit & 1)) = 0 ] || printf '%s\n' "${field%%:*}=$((word >> bit & (1 << width) - 1))"
	done
}

split_accl_field() {
	width=${1#*:}
	select_bit=${width%%:*} width=${width#*:}
	byte=${width%%:*} width=${width#*:}
	bit=${width%%:*} width=${width#*:}
}

# One field at a time, since their order matters.
put_roce_accl() {
	for word in $(minus "$1" "$2"); do
		for field in $accl_fields; do
			[ "${field%%:*}" = "${word%=*}" ] || continue
			split_accl_field "$field"
			write_register "$accl_register --set 0x0.$select_bit:1=1,0x$byte.$bit:$width=${word#*=}"
		done
	done
}

get_inter_packet_gap() {
	data=$(read_register "$pipg_register" "$local_port") || exit 1
	set -- $data
	echo $(($2 >> 2 & 255))
}

# The link loads the gap when it trains. PAOS restarts it without touching the interface, which keeps its addresses and routes.
put_inter_packet_gap() {
	write_register "$pipg_register --indexes $local_port --set 0x4.2:8=$1"
	(write_register "$paos_register --indexes $local_port --set 0x0.8:4=2,0x4.8:1=1,0x4.31:1=1")
	went_down=$?
	write_register "$paos_register --indexes $local_port --set 0x0.8:4=1,0x4.8:1=0,0x4.31:1=1"
	return "$went_down"
}

# read_ppcc COMMAND SLOT. The commands 3 (a slot's state) and 10 (all its parameters) change nothing.
read_ppcc() { read_register "$ppcc_register" "$local_port,0x0.0:8=$1,0x4.0:4=$2"; }

# ppcc_arguments WORD prints what writes slotSLOT=STATE or paramSLOT.INDEX=VALUE.
ppcc_arguments() (
	id=${1%=*} index=0
	case $1 in
	slot*=off) fields=0x0.0:8=2 ;;
	slot*=on) fields=0x0.0:8=1,0x1c.3:1=0 ;;
	slot*) fields=0x0.0:8=1,0x1c.3:1=1 ;;
	*) fields=0x0.0:8=8,0x8.0:32=${1#*=} index=${id#*.} ;;
	esac
	id=${id#slot}
	id=${id#param}
	printf '%s\n' "$ppcc_register --indexes $local_port,0x4.0:4=${id%.*},0x4.16:16=$index --set $fields"
)

put_ppcc() {
	for word in $(minus "$1" "$2"); do write_register "$(ppcc_arguments "$word")"; done
}
