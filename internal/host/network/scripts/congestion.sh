# shellcheck shell=sh disable=SC2034,SC2154,SC2086
# Spectrum-X congestion control: NVIDIA's daemon loads an algorithm into the card, and the register PPCC then tunes it.
# The daemon's unit and script are in /run, so they end with the boot. The boot file makes them again.
cc_program=/opt/mellanox/doca/tools/doca_spcx_cc
cc_unit_file=/run/systemd/system/connectx-congestion@.service

# is_card DEVICE_ID lets a boot file have values for each card of its profile.
is_card() { [ "$(read_line "$pci/device")" = "$1" ]; }

use_cc() {
	cc_unit=connectx-congestion@$device.service
	cc_script=/run/connectx/congestion-$device.sh
	# The interface's index when the daemon started.
	cc_index_file=/run/connectx/congestion-$device.index
}

# What the unit sets after each start of the daemon. The words have a colon for the equals sign, so that all are compared.
get_cc_restore() {
	use_cc
	line=$(read_line "$cc_script") || return 0
	printf '%s\n' "${line#\#}"
}

put_cc_restore() {
	use_cc
	if [ -n "$1" ]; then
		write_cc_script "$1"
	else
		stop_cc
		rm -f "$cc_script" "$cc_index_file"
	fi
}

# The script looks the RDMA device up at each start, since it may have been renamed.
# NVIDIA's operator, too, gives the daemon three seconds before it sets the parameters.
write_cc_script() {
	tool=$(register_command)
	text="# $(one_line "$1")
set -e
if [ \"\$1\" = run ]; then
	cat $pci/net/*/ifindex >$cc_index_file
	for path in $pci/infiniband/*; do
		[ ! -e \"\$path\" ] || exec $cc_program --device \"\${path##*/}\"
	done
	echo '$device has no RDMA device' >&2
	exit 1
fi
sleep 3"
	for word in $1; do
		text="$text
$tool $(ppcc_arguments "${word%:*}=${word#*:}") --yes >/dev/null"
	done
	replace_file "$cc_script" "$text"
}

replace_file() {
	if ! printf '%s\n' "$2" >"$1.$device" || ! mv -f "$1.$device" "$1"; then fail "cannot write $1"; fi
}

# A daemon that has outlived a reload of the driver has lost its device.
cc_runs() {
	use_cc
	grep -q -s -x "$index" "$cc_index_file" && timeout 30 systemctl is-active --quiet "$cc_unit"
}

# "foreign" is a daemon for this RDMA device that someone else started.
get_cc_daemon() {
	if cc_runs; then
		echo running
		return
	fi
	# shellcheck disable=SC2013
	for file in $(grep -s -l -x "${cc_program##*/}" /proc/[0-9]*/comm); do
		! grep -q -s connectx-congestion "${file%/comm}/cgroup" || continue
		case " $(tr '\000' ' ' 2>/dev/null <"${file%/comm}/cmdline")" in *" $rdma "* | *"=$rdma "*)
			echo foreign
			return
			;;
		esac
	done
	echo stopped
}

stop_cc() {
	[ ! -e "$cc_index_file" ] || run systemctl stop "$cc_unit"
}

put_cc_daemon() {
	use_cc
	if [ "$1" != running ]; then
		stop_cc
		return
	fi
	[ -x "$cc_program" ] || fail "$cc_program is not installed"
	[ "$2" != "foreign " ] || fail "another ${cc_program##*/} runs for $rdma; stop it"
	# A reload of the driver can change the tool's device.
	write_cc_script "$(get_cc_restore)"
	[ -e "$cc_unit_file" ] || replace_file "$cc_unit_file" "# Owned by terraform-provider-connectx.
[Unit]
Description=Spectrum-X congestion control of %i
StartLimitIntervalSec=0
[Service]
ExecStart=/bin/sh /run/connectx/congestion-%i.sh run
ExecStartPost=/bin/sh /run/connectx/congestion-%i.sh tune
Restart=always
RestartSec=2
TimeoutStartSec=100"
	if ! timeout 120 systemctl restart "$cc_unit" >/dev/null 2>&1 || ! cc_runs; then
		stop_cc
		# The script may have got as far as turning DCQCN off.
		(put_ppcc slot15=on '')
		fail "${cc_program##*/} did not keep running, or the card refused its parameters; see journalctl -b -u $cc_unit"
	fi
}

# cc_slots KIND USUAL_SLOTS prints those slots, and the others that the script has a word of that kind for.
cc_slots() (
	found=" $2 "
	for word in $(get_cc_restore); do
		case $word in "$1"*) word=${word#"$1"} ;; *) continue ;; esac
		case $found in *" ${word%%[.:]*} "*) ;; *) found="$found${word%%[.:]*} " ;; esac
	done
	printf '%s\n' "$found"
)

# slotSLOT=off, on or on_with_counters. Slot 15 has the firmware's own DCQCN.
get_cc_slots() {
	for number in $(cc_slots slot '0 15'); do
		if ! data=$(read_ppcc 3 "$number" 2>&1); then
			# The other slots may be empty until the daemon runs.
			if [ "$number" = 15 ] || cc_runs; then fail "$data"; fi
			continue
		fi
		set -- $data
		case $(($3 != 0))$(($8 >> 3 & 1)) in
		0?) state=off ;;
		10) state=on ;;
		*) state=on_with_counters ;;
		esac
		printf '%s\n' "slot$number=$state"
	done
}

# A boot goes on after the daemon has failed, and DCQCN is then the port's only congestion control.
put_cc_slots() {
	case " $1 " in *" slot15=off "*) cc_runs || fail "DCQCN stays on while ${cc_program##*/} does not run" ;; esac
	put_ppcc "$1" "$2"
}

# paramSLOT.INDEX=VALUE. There are none without the daemon.
get_cc_parameters() {
	cc_runs || return 0
	for number in $(cc_slots param 0); do
		data=$(read_ppcc 10 "$number") || exit 1
		set -- $data
		count=$((($8 >> 8 & 255) / 4)) at=0
		shift 8
		for word in "$@"; do
			[ "$at" -lt "$count" ] || break
			printf '%s\n' "param$number.$at=$((word))"
			at=$((at + 1))
		done
	done
}
put_cc_parameters() { put_ppcc "$1" "$2"; }
