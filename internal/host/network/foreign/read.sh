# shellcheck shell=sh
# These functions run in the root directory, each in the subshell of a report.
# Network files also hold keys and passwords, so grep -o prints only what a
# pattern names.

# foreign_lines PATTERN FILE... lists the files, masks and empty ones too, and
# prints the start of each line as far as it matches.
foreign_lines() {
	pattern=$1
	shift
	for file; do
		shift
		if [ -f "$file" ]; then
			set -- "$@" "$file"
		elif [ ! -L "$file" ]; then
			continue
		fi
		printf 'file %s\n' "$file"
	done
	[ $# -eq 0 ] || grep -a -H -o -E "^($pattern)" "$@"
}

# foreign_keys KEYS FILE... prints section headers and the named assignments.
foreign_keys() {
	keys=$1
	shift
	foreign_lines "[^[:alnum:]#;]*(\\[[^]]*\\]|(export +)?($keys)[[:blank:]]*=[^#]*)" "$@"
}

foreign_services() {
	for unit in systemd-networkd NetworkManager network wicked; do
		state=$(systemctl is-active "$unit.service" 2>/dev/null)
		for wants in ./etc/systemd/system/*.wants; do
			[ ! -L "$wants/$unit.service" ] || state="$state enabled"
		done
		for link in ./etc/rc.d/rc3.d/S[0-9][0-9]"$unit"; do
			[ ! -L "$link" ] || state="$state enabled"
		done
		mask=./etc/systemd/system/$unit.service
		if [ -L "$mask" ] && [ ! -f "$mask" ]; then state=${state%% *}; fi
		printf '%s %s\n' "$unit" "$state"
	done
}

# A YAML file that cannot hold a secret is printed whole, without its comments. For any
# other, only the keys are printed, for the structure, and the values of harmless keys.
foreign_netplan() {
	word="[\"']?[[:alnum:]_.*?/:-]+[\"']?"
	pair="(renderer|name|set-name|macaddress|driver|link|id|interfaces|addresses|dhcp[46]|activation-mode|connection.autoconnect)"
	pair="$pair: +($word|\\[ *($word( *, *$word)*)? *\\])"
	key="(\"[^\"]*\"|'[^']*'|[^][{},#:\"'[:space:]][^][{},#:]*):"
	value="( +[&*][[:alnum:]_-]+| +\\{ *($pair( *, *$pair)*)? *\\}|[[:space:]]|\$)"
	for yaml in ./lib/netplan/*.yaml ./etc/netplan/*.yaml ./run/netplan/*.yaml; do
		if [ -f "$yaml" ] && grep -a -q -s -i -E 'pass|key|auth|secret|psk|pin|access-points|tunnels|modems' "$yaml"; then
			foreign_lines " *(- +)?($pair|$key$value)| *- +${word}[[:space:]]*\$| *- +${word} +#" "$yaml"
		else
			foreign_lines '([^#]|[[:alnum:]]#)+' "$yaml"
		fi
	done
}

foreign_networkd() {
	set --
	for directory in ./lib ./usr/lib ./usr/local/lib ./run ./etc; do
		for kind in network netdev link; do
			set -- "$@" "$directory"/systemd/network/*."$kind" "$directory"/systemd/network/*."$kind".d/*.conf
		done
	done
	keys='Name|OriginalName|Path|Driver|Type|Kind|(Permanent)?MACAddress|Property|WLANInterfaceType|B?SSID'
	keys="$keys|Host|Virtualization|KernelCommandLine|KernelVersion|Version|Credential|Architecture|Firmware"
	foreign_keys "$keys|Unmanaged|ActivationPolicy|Address|DHCP|Gateway|MTUBytes|Bond|Bridge|VRF|VLAN|Id|SR-IOVVirtualFunctions" "$@"
}

foreign_keyfiles() {
	keys='id|uuid|type|autoconnect|multi-connect|interface-name|master|controller|mac-address(-blacklist|-denylist)?|mtu'
	keys="$keys|path|driver|kernel-command-line|parent|p-key|method|address(es)?[0-9]*|gateway|routes?[0-9]*|routing-rule[0-9]+"
	foreign_keys "$keys|total-vfs|nm-generated" ./usr/lib/NetworkManager/system-connections/* \
		./etc/NetworkManager/system-connections/* ./run/NetworkManager/system-connections/*
}

foreign_nmconf() {
	foreign_keys 'unmanaged-devices[+]?|match-device|managed' ./usr/lib/NetworkManager/conf.d/*.conf \
		./run/NetworkManager/conf.d/*.conf ./etc/NetworkManager/NetworkManager.conf ./etc/NetworkManager/conf.d/*.conf
}

foreign_ifcfg() {
	keys='DEVICE|HWADDR|TYPE|ONBOOT|STARTMODE|NM_CONTROLLED|BOOTPROTO|DHCPV6C|IPADDR[[:alnum:]_]*|IPV6ADDR|MTU|GATEWAY|IPV6_DEFAULTGW'
	keys="$keys|(MASTER|BRIDGE|TEAM_MASTER)(_UUID)?|BONDING_SLAVE[[:alnum:]_]*|TEAM_PORT_DEVICE[[:alnum:]_]*|BRIDGE_PORTS"
	foreign_keys "$keys|VLAN|VLAN_ID|PHYSDEV|ETHERDEVICE|PKEY|SRIOV_TOTAL_VFS" \
		./etc/sysconfig/network-scripts/ifcfg-* ./etc/sysconfig/network/ifcfg-*
	foreign_lines '[[:blank:]]*[[:alnum:]]' ./etc/sysconfig/network-scripts/route-* ./etc/sysconfig/network-scripts/route6-* \
		./etc/sysconfig/network-scripts/rule-* ./etc/sysconfig/network-scripts/rule6-* ./etc/sysconfig/network/ifroute-*
}

# foreign_ifupdown reads the main file and what it sources, up to 256 files.
foreign_ifupdown() {
	words='auto|allow-[[:alnum:]._-]+|iface|mapping|address|gateway|mtu|slaves|bond[-_](master|slaves)|bridge[-_]ports|vlan[-_](raw[-_]device|id)'
	commands='(pre-|post-)?up[[:blank:]]+[/a-z]*(ip( +-[46])? +(route|rule|addr|address|link) [^#;&|]*|route add [^#;&|]*|echo [0-9]+ *> *[^ ]*/sriov_numvfs)'
	seen='|' count=0
	set -- ./etc/network/interfaces
	while [ $# -gt 0 ] && [ "$count" -lt 256 ]; do
		current=$1
		shift
		[ -f "$current" ] || continue
		case $seen in *"|$current|"*) continue ;; esac
		seen="$seen$current|" count=$((count + 1))
		foreign_lines "[^[:alnum:]#]*(($words)[[:blank:]][^#]*|$commands)" "$current"
		sources=$(grep -a -s -o -E '^[^[:alnum:]#]*source(-directory)?[[:blank:]][[:print:][:blank:]]*' "$current")
		set -f
		for source in $sources; do
			set +f
			case $source in
			*[!a-z/._-]source | source) suffix='' && continue ;;
			*[!a-z/._-]source-directory | source-directory) suffix='/*' && continue ;;
			/*) source=.$source ;;
			*) source=${current%/*}/$source ;;
			esac
			for found in $source$suffix; do
				case $suffix:${found##*/} in /*:*[!A-Za-z0-9_-]*) continue ;; esac
				set -- "$@" "$found"
			done
		done
		set +f
	done
}

# foreign_read ROOT KIND ends with "end" unless the output was cut short.
foreign_read() {
	(
		cd "$1" || exit
		"foreign_$2"
		echo end
	) 2>&1 | head -c 524288
}
