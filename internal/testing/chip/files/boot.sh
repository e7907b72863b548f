#!/bin/sh
# Boots every chip of this store: Next Boot becomes Current, and the semaphores are freed.
set -eu
cd "$(dirname "$0")"

zero_word() { dd if=/dev/zero of="$1" bs=4 seek=$(($2 / 4)) count=1 conv=notrunc status=none; }

for chip in chips/*; do
	rm -rf "$chip/current"
	cp -R "$chip/next" "$chip/current"
	zero_word "$chip/mailbox" 0
done
for config in devices/*/config; do
	zero_word "$config" 0x4c
done
