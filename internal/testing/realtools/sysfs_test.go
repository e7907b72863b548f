//go:build realtools && linux

package realtools

import (
	"encoding/binary"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"terraform.local/fabric/connectx/internal/testing/chip"
)

// writeSysfs shows the cards as the kernel would after a boot with their Current values.
func writeSysfs(store *chip.Store, cards []*chip.Chip) error {
	errs := []error{os.RemoveAll("/sys/devices"), os.RemoveAll("/sys/bus"), os.MkdirAll("/sys/bus/pci/devices", 0o755)}
	for number, card := range cards {
		current, err := card.Read(chip.Current)
		if err != nil {
			return err
		}
		for function, address := range card.Addresses {
			dir := filepath.Join("/sys/devices", fmt.Sprintf("pci0000:00/0000:00:%02x.0", number+1), address)
			for name, text := range functionFiles(card, number, function, current) {
				path := filepath.Join(dir, name)
				errs = append(errs, os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(path, []byte(text+"\n"), 0o644))
			}
			for _, name := range []string{"vendor", "device", "config"} {
				errs = append(errs, os.Symlink(filepath.Join(store.DeviceDir(address), name), filepath.Join(dir, name)))
			}
			errs = append(errs,
				os.WriteFile(filepath.Join(dir, "vpd"), vpd(card, number), 0o644),
				os.Symlink("../../../../bus/pci/drivers/mlx5_core", filepath.Join(dir, "driver")),
				os.Symlink(filepath.Join("../../..", dir[len("/sys"):]), filepath.Join("/sys/bus/pci/devices", address)))
		}
	}
	return errors.Join(errs...)
}

func functionFiles(card *chip.Chip, number, function int, current chip.Values) map[string]string {
	class, prefix, interfaceType, linkLayer := "0x020700", "ib", "32", "InfiniBand"
	if current[fmt.Sprint("LINK_TYPE_P", function+1)] == ethernet {
		class, prefix, interfaceType, linkLayer = "0x020000", "en", "1", "Ethernet"
	}
	net := fmt.Sprintf("net/%ss%df%d/", prefix, number, function)
	rdma := fmt.Sprintf("infiniband/mlx5_%d/", 2*number+function)
	guid := func(function int) string {
		digits := fmt.Sprintf("%016x", card.GUID+uint64(function))
		return digits[:4] + ":" + digits[4:8] + ":" + digits[8:12] + ":" + digits[12:]
	}
	files := map[string]string{
		"class": class, "numa_node": "0",
		net + "type": interfaceType, net + "operstate": "up",
		rdma + "board_id": card.PSID, rdma + "fw_ver": card.Firmware, rdma + "node_guid": guid(function), rdma + "sys_image_guid": guid(0),
		rdma + "ports/1/link_layer": linkLayer, rdma + "ports/1/state": "4: ACTIVE", rdma + "ports/1/rate": "200 Gb/sec (2X NDR)",
	}
	if linkLayer == "Ethernet" {
		files[net+"phys_port_name"] = fmt.Sprint("p", function)
	}
	if current["SRIOV_EN"] == 1 {
		files["sriov_totalvfs"], files["sriov_numvfs"] = fmt.Sprint(current["NUM_OF_VFS"]), "0"
	}
	return files
}

// vpd is a card's Vital Product Data: its name, a part number and a serial number.
func vpd(card *chip.Chip, number int) []byte {
	const productTag, readOnlyTag, endTag = 0x82, 0x90, 0x78
	resource := func(tag byte, body string) []byte {
		return append(binary.LittleEndian.AppendUint16([]byte{tag}, uint16(len(body))), body...)
	}
	field := func(key, value string) string { return key + string([]byte{byte(len(value))}) + value }
	fields := field("PN", card.PartNumber) + field("SN", fmt.Sprint("MT000000000", number))
	return append(append(resource(productTag, card.Description), resource(readOnlyTag, fields)...), endTag)
}
