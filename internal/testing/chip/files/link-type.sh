#!/bin/sh
# link-type ADDRESS prints the Current LINK_TYPE of a function's port: 1 for InfiniBand, 2 for Ethernet.
set -eu
cd "$(dirname "$0")"

read -r chip tlv byte shift <"devices/$1/link_type_field"
file=chips/$chip/current/$tlv
[ -e "$file" ] || file=chips/$chip/default/$tlv
echo $(($(od -An -tu1 -j "$byte" -N1 "$file") >> shift & 3))
