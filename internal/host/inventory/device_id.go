package inventory

// FamilyOf gives the family that has a PCI device id.
func FamilyOf(deviceID uint16) (Family, bool) {
	family, known := families[deviceID]
	return family, known
}

// DeviceIDOf gives the PCI device id of the family that has this name.
func DeviceIDOf(family string) (uint16, bool) {
	for id, each := range families {
		if each.Name == family {
			return id, true
		}
	}
	return 0, false
}
