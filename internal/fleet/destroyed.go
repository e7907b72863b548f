package fleet

import (
	"slices"

	"terraform.local/fabric/connectx/internal/hostnet"
)

// NoteDestroy comes before an interface's boot file is removed, so that an activation does not write the file back.
func (h *Host) NoteDestroy(link hostnet.Link) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.destroyed = append(h.destroyed, link)
}

// isDestroyed is false for an interface that a new resource has taken over.
func (h *Host) isDestroyed(link hostnet.Link) bool {
	h.mu.Lock()
	defer h.mu.Unlock()
	_, declared := h.declared[link]
	return !declared && slices.Contains(h.destroyed, link)
}
