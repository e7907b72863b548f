#!/bin/sh
# Runs go test with a real CLI for the acceptance tests.
set -eu
. tools/dev/lib.sh

use_cli
echo "Testing with $("$cli" version | sed -n 1p) ($cli)"
export TF_ACC=1 TF_ACC_TERRAFORM_PATH="$cli"
exec go test "$@"
