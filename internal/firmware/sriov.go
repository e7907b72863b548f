package firmware

import "fmt"

const (
	ownNumVFs      = "PF_NUM_OF_VF"
	ownNumVFsValid = "PF_NUM_OF_VF_VALID"
)

// VFRequest asks for the parameters that decide how many virtual functions the card's function has.
func (c Card) VFRequest() Request {
	return Request{Card: c, Names: c.NamesFor(Values{SRIOVEnable: 0, NumVFs: 0, ownNumVFs: 0})}
}

// CheckVFsOffered fails when the kernel offers fewer virtual functions than the firmware already runs with.
// Staging and rebooting cannot mend that. Rows is the answer to VFRequest.
func (c Card) CheckVFsOffered(rows Rows, offered int) error {
	running := rows[NumVFs].Current
	if rows[ownNumVFsValid].Current != 0 {
		running = rows[ownNumVFs].Current
	}
	if rows[SRIOVEnable].Current == 0 || running <= int64(offered) {
		return nil
	}
	offers := fmt.Sprintf("only %d", offered)
	if offered == 0 {
		offers = "none"
	}
	return fmt.Errorf("the firmware of %s already runs with %d virtual functions, but the kernel offers %s (sriov_totalvfs), so another reboot "+
		"will not bring them. Turn on SR-IOV and ARI in the BIOS; in a virtual machine, create them on the hypervisor", c, running, offers)
}
