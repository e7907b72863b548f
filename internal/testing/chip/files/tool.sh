#!/bin/sh
# Runs the system's program of the same name on the chips of this store.
CHIP_STORE=$(readlink -f "$0")
CHIP_STORE=${CHIP_STORE%/bin/*}
export CHIP_STORE
LD_PRELOAD=$CHIP_STORE/chip.so exec "/usr/bin/${0##*/}" "$@"
