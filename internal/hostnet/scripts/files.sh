# shellcheck shell=sh disable=SC2154
# systemd loads an instance of a template when it is first asked for, and reads
# the links at boot. So nothing here needs daemon-reload, which would rerun
# netplan's generator.

# install_file PATH TEXT DIGEST replaces a file whole or not at all.
install_file() {
	[ "$(digest "$1")" != "$3" ] || return 0
	if mkdir -p "${1%/*}" && printf '%s' "$2" >"$1.new" && [ "$(digest "$1.new")" = "$3" ] &&
		chmod 644 "$1.new" && sync "$1.new" && mv -f "$1.new" "$1"; then
		sync "${1%/*}"
	else
		rm -f "$1.new"
		printf '%s\n' "$1 was left as it was; check that its file system is writable and not full" >&2
		return 1
	fi
}

install_rule() {
	[ "$(digest "$rule_file")" != "$2" ] || return 0
	install_file "$rule_file" "$1" "$2" && reload_rules
}

# udev also notices changed rules by itself, a few seconds later.
reload_rules() {
	udevadm control --reload >/dev/null 2>&1 || :
}

enable_unit() {
	[ "$(readlink "$unit_link")" != "$unit_file" ] || return 0
	mkdir -p "${unit_link%/*}" && ln -sfn "$unit_file" "$unit_link" && sync "${unit_link%/*}"
}

hold() {
	if [ -n "$1" ]; then printf '%s\n' "$1" >"$hold_file"; else rm -f "$hold_file"; fi
}

# stage PCI_ADDRESS HELD_INDEX UNIT DIGEST RULE DIGEST SCRIPT DIGEST. The script
# comes last, because the others do nothing without it.
stage() {
	use_device "$1"
	hold "$2" && install_file "$unit_file" "$3" "$4" && install_rule "$5" "$6" && enable_unit &&
		install_file "$boot_file" "$7" "$8" && return
	[ -e "$boot_file" ] || unstage "$1"
	exit 1
}

unstage() {
	use_device "$1"
	rm -f "$boot_file" "$boot_file.new" "$unit_link" "$hold_file" "$status_file" || exit 1
	systemctl reset-failed "$unit" >/dev/null 2>&1
	for file in "$boot_directory"/*.sh; do
		if [ -e "$file" ]; then
			sync "$boot_directory"
			return
		fi
	done
	if [ -e "$unit_file" ] || [ -e "$rule_file" ]; then
		rm -f "$unit_file" "$rule_file" || exit 1
		reload_rules
	fi
	rmdir "$boot_directory" "${boot_directory%/*}" 2>/dev/null
	sync /etc
}
