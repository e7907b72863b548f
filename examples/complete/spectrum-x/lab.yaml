hosts:
  - {name: "gpu-[01-04]", model: gb300, bmc: {}, spectrum_x_daemon: true}

switches:
  - {name: "leaf-[01-04]", model: SN5600, version: 5.15.0}
  - {name: "spine-[01-02]", model: SN5600, version: 5.14.0}

# The same cables as in cabling.csv.
cables:
  - {from: {host: "gpu-[01-02]", planes: [0, 1]}, to: {switch: "leaf-[01-02]"}}
  - {from: {host: "gpu-[03-04]", planes: [0, 1]}, to: {switch: "leaf-[03-04]"}}
  - {from: {switch: "leaf-[01-04]", cage: 33, branch: 1, count: 2}, to: {switch: "spine-[01-02]", branch: 1}}
