# shellcheck shell=sh disable=SC2154
# systemd loads an instance of a template when it is first asked for, and reads
# the links at boot. So nothing here needs daemon-reload, which would rerun
# netplan's generator.

# install_file PATH TEXT DIGEST replaces a file whole or not at all.
install_file() {
	[ "$(digest "$1")" != "$3" ] || return 0
	if mkdir -p "${1%/*}" && printf '%s' "$2" >"$1.new" && [ "$(digest "$1.new")" = "$3" ] &&
		chmod 644 "$1.new" && sync "$1.new" && mv -f "$1.new" "$1"; then
		case $1 in *.rules) reload_rules ;; esac
		sync "${1%/*}"
	else
		rm -f "$1.new"
		printf '%s\n' "$1 was left as it was; check that its file system is writable and not full" >&2
		return 1
	fi
}

# install_engine TEXT DIGEST REVISION leaves a later release's engine in place, since
# that release's boot files may need it. A later engine also runs earlier boot files.
install_engine() {
	[ "$(engine_revision)" -gt "$3" ] 2>/dev/null || install_file "$engine_file" "$1" "$2"
}

# check_room BYTES fails unless /etc can take a file of that size.
check_room() {
	probe=/etc/.connectx-probe
	printf "%${1}s" '' >"$probe"
	outcome=$?
	rm -f "$probe"
	return "$outcome"
}

# udev also notices changed rules by itself, a few seconds later.
reload_rules() {
	udevadm control --reload >/dev/null 2>&1 || :
}

enable_unit() {
	[ "$(readlink "$unit_link")" != "$unit_file" ] || return 0
	mkdir -p "${unit_link%/*}" && ln -sfn "$unit_file" "$unit_link" && sync "${unit_link%/*}"
}

# remove_files PATH...
remove_files() {
	for file in "$@"; do
		[ -e "$file" ] || continue
		rm -f "$file" || return 1
		case $file in *.rules) reload_rules ;; esac
	done
}

# abort_staging PATH... exits, and first removes what it has written for an interface that has no boot file yet.
abort_staging() {
	[ -e "$boot_file" ] || remove_boot_files "$@"
	exit 1
}

# remove_boot_files PATH... removes the boot file and the PATHs. The shared files go with the host's last boot file.
remove_boot_files() {
	remove_files "$boot_file" "$boot_file.new" "$hold_file" "$skip_file" "$status_file" "$@" || exit 1
	if ! has_boot_files "$boot_directory/$device"; then
		rm -f "$unit_link" || exit 1
		rmdir "$boot_directory/$device" 2>/dev/null
		systemctl reset-failed "$unit" >/dev/null 2>&1
	fi
	for directory in "$boot_directory"/*; do
		if has_boot_files "$directory"; then
			sync "$boot_directory"
			return
		fi
	done
	remove_files "$unit_file" "$rule_file" "$start_file" "$engine_file" "$engine_file.new" || exit 1
	rmdir "$boot_directory" "${boot_directory%/*}" 2>/dev/null
	sync /etc
}

has_boot_files() {
	set -- "$1"/*.sh
	[ -e "$1" ]
}

# NetworkManager is not told, so it runs the profile until the next boot.
remove_live_files() {
	remove_files "$profile_file" "$carrier_file" "$taken_file" || exit 1
	for drop_in in /run/systemd/network/*.d/"$owner.conf"; do
		[ ! -e "$drop_in" ] || { rm -f "$drop_in" && rmdir "${drop_in%/*}" 2>/dev/null; }
	done
	return 0
}
