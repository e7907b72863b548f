package lab

import "terraform.local/fabric/connectx/internal/lab/shell"

// GPUSpec says how a host's GPUs and their path to the adapters are set up.
type GPUSpec struct{}

func (h *Host) addFactPrograms(map[string]shell.Program) {}

func (k *kernel) addFacts(pciTree) {}
