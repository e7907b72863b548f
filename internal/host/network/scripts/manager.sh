# shellcheck shell=sh disable=SC2154
manager_runs() {
	has nmcli && [ "$(timeout 30 nmcli -g RUNNING general 2>/dev/null)" = running ]
}

# What NetworkManager does with the interface: it runs our "profile", is free to
# run an "automatic" one, or stands "aside".
get_networkmanager() {
	has nmcli || exit "$unsupported"
	output=$(timeout 30 nmcli -g GENERAL.STATE,GENERAL.CONNECTION device show "$name" 2>/dev/null)
	outcome=$?
	# Status 10 means that NetworkManager does not know the interface yet.
	case $outcome in
	0 | 10) ;;
	*) if manager_runs; then fail "nmcli device show $name: exit status $outcome"; else exit "$unsupported"; fi ;;
	esac
	case $output in
	'' | "10 "*) echo aside ;;
	*")"?connectx-*) echo profile ;;
	*) if gets_automatic_profile; then echo automatic; else echo aside; fi ;;
	esac
}

# NetworkManager makes an automatic profile only for a plain Ethernet interface that has no other profile.
gets_automatic_profile() {
	[ "$slot $kind" = "roce ethernet" ] && [ ! -d "$net/bonding" ] &&
		! grep -s -l -x -F "interface-name=$name" "$profile_directory"/* /run/NetworkManager/system-connections/netplan-* |
		grep -q -v /connectx-
}

put_networkmanager() {
	if [ "$1" = aside ]; then
		run nmcli device set "$name" managed no
		: >"$taken_file"
		return
	fi
	# Retry: NetworkManager needs a moment to notice a new interface, or to start managing one.
	for _ in 1 2 3 4 5; do
		message=$(manage "$1" 2>&1) && rm -f "$taken_file" && return
		sleep 1
	done
	fail "$message"
}

manage() {
	run nmcli device set "$name" managed yes
	[ "$1" = profile ] || return 0
	run nmcli connection load "$profile_file"
	activate_profile
}

activate_profile() {
	run nmcli -w 25 connection up uuid "$profile_uuid" ifname "$name"
}

return_to_networkmanager() {
	[ ! -e "$taken_file" ] || timeout 30 nmcli device set "$name" managed yes >/dev/null 2>&1
	rm -f "$taken_file"
}

# Padding with "=" would make the word read as ID=VALUE.
to_word() { base64 -w 0 | tr '=' .; }
from_word() { tr . '=' | base64 -d; }

# The keyfile as one word, so that a rollback can put it back like any setting.
get_profile() {
	[ ! -e "$profile_file" ] || to_word <"$profile_file"
}

# A child's profile holds names that are known only on the host.
wanted_profile() {
	case $slot in
	vlan* | pkey*) printf '%sinterface-name=%s\n%sparent=%s\n' "$profile_head" "$name" "$profile_body" "$port_name" ;;
	*) printf '%s%s' "$profile_head" "$profile_body" ;;
	esac | to_word
}

put_profile() {
	if [ -z "$1" ]; then
		remove_profile
		return
	fi
	write_profile "$1"
	manager_runs || return 0
	run nmcli connection load "$profile_file"
	if [ -z "$name" ] || [ -z "$may_reapply" ] || [ "$(get networkmanager)" != profile ]; then return 0; fi
	message=$( (run nmcli device reapply "$name") 2>&1) && return
	[ -n "$may_flap" ] || fail "$message; activating the profile afresh would interrupt the link, which was not planned"
	activate_profile
}

write_profile() {
	umask 077
	if ! { mkdir -p "$profile_directory" && printf '%s\n' "$1" | from_word >"$profile_file.tmp" &&
		sync "$profile_file.tmp" && mv -f "$profile_file.tmp" "$profile_file"; }; then
		rm -f "$profile_file.tmp"
		fail "$profile_file was left as it was; check that its file system is writable and not full"
	fi
	umask 022
	[ -z "$name" ] || write_carrier_file "${first_name:-$name}" "$name"
}

# write_carrier_file NAME OTHER_NAME. From NetworkManager's next start on, the addresses outlast a loss of carrier.
write_carrier_file() {
	match=interface-name:$1
	[ "$1" = "$2" ] || match=$match,interface-name:$2
	# The file's first name is udev's, under which NetworkManager meets the port at boot.
	if kept=$(grep -s '^match-device=' "$carrier_file"); then
		kept=${kept#*=}
		case $match, in "${kept%%,*}",*) ;; *) match=${kept%%,*},$match ;; esac
	fi
	mkdir -p "${carrier_file%/*}" &&
		printf '%s\n' "# Owned by terraform-provider-connectx. Edits are overwritten." "[device-$owner]" \
			"match-device=$match" ignore-carrier=yes >"$carrier_file.tmp" && mv -f "$carrier_file.tmp" "$carrier_file"
}

remove_profile() {
	if manager_runs; then
		output=$(timeout 30 nmcli connection delete uuid "$profile_uuid" 2>&1)
		case $? in 0 | 10) ;; *) fail "nmcli connection delete uuid $profile_uuid: $output" ;; esac
	fi
	rm -f "$profile_file" "$carrier_file"
}

# networkd_state KEY reads networkd's record of the interface.
networkd_state() {
	line=$(grep -s "^$1=" "/run/systemd/netif/links/$(read_line "/sys/class/net/$name/ifindex")") && printf '%s\n' "${line#*=}"
}

# When networkd restarts or reloads, it removes foreign addresses from the interfaces that
# it manages. It reads this drop-in first, which tells it to keep them.
networkd_drop_in() {
	[ -d /run/systemd/netif/links ] && network=$(networkd_state NETWORK_FILE) || exit "$unsupported"
	drop_in=/run/systemd/network/${network##*/}.d/$owner.conf
}

get_networkd() {
	networkd_drop_in
	if [ -e "$drop_in" ]; then echo keeps_addresses; else echo drops_addresses; fi
}

put_networkd() {
	networkd_drop_in
	if [ "$1" = drops_addresses ]; then
		rm -f "$drop_in"
	else
		umask 022
		mkdir -p "${drop_in%/*}" &&
			printf '%s\n' "# Owned by terraform-provider-connectx." "[Network]" KeepConfiguration=static >"$drop_in"
	fi
}
