import {
  to = connectx_switch_bgp.leaf
  identity = {
    switch = "leaf-01"
  }
}
