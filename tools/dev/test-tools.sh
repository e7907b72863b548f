#!/bin/sh
# Runs the tests of internal/testing/realtools: the real CLI, OpenSSH, mstconfig and mstflint, on emulated chips.
set -eu
. tools/dev/lib.sh
PATH=$PATH:/usr/sbin:/sbin

[ "$(uname -s)" = Linux ] || fail "the tests with the real tools run on Linux only"
for program in cc ip mstconfig mstflint setpriv sqlite3 sshd unshare; do
	command -v "$program" >/dev/null ||
		fail "$program is not on PATH; on Debian, install gcc iproute2 libc6-dev mstflint openssh-server sqlite3 util-linux"
done
unshare --mount --net --pid --fork true ||
	fail "each test makes namespaces of its own; that takes root, and in a container CAP_SYS_ADMIN"

use_cli
echo "Testing with $("$cli" version | sed -n 1p) ($cli) and $(mstconfig -v)"
export TF_ACC_TERRAFORM_PATH="$cli"
exec go test -tags realtools -count=1 -timeout=30m "$@" ./internal/testing/realtools
