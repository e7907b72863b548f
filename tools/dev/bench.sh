#!/bin/sh
# Builds tools/bench and runs it on the provider of "make build". The arguments are its flags: try -help.
set -eu
. tools/dev/lib.sh

use_cli
set -- -cli "$cli" -provider "$(find bin/plugins -type f -name 'terraform-provider-connectx*' 2>/dev/null)" "$@"
go build -o bin/bench ./tools/bench
echo "Measuring with $("$cli" version | sed -n 1p) on $(getconf _NPROCESSORS_ONLN) cores" >&2
exec bin/bench "$@"
