terraform import connectx_switch_bgp.leaf leaf-01
