package lab

import "terraform.local/fabric/connectx/internal/lab/shell"

func (h *Host) addTrafficPrograms(map[string]shell.Program) {}
