// Package vm tests the built provider, through the real CLI, on Debian guests
// in QEMU. Its tests have the build tag vm, and "make test-vm" runs them.
//
// A guest has a real kernel, sshd, sudo, systemd and udev, and Soft-RoCE on
// virtio cards. It has no ConnectX card, and so no firmware, DCB or SR-IOV.
package vm
