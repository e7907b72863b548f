# The host profile of Spectrum-X reference architecture 2.2. The Spectrum-X guide describes the format.
format: 1
version: "2.2"
sources:
  - "Values: github.com/Mellanox/nic-configuration-operator at db87d5a, bindata/spectrum-x/RA2.2.yaml"
  - "Order, CNP DSCP, cc_probe_mp_mode and the daemon: the same commit, pkg/spectrumx/spectrumx.go"
  - "Field names: github.com/Mellanox/mstflint at b9d9e84, tools_layouts/adb/prm/hca/ext/register_access_table.adb"

modes:
  - { card: ConnectX-8, multiplane: none }
  - { card: ConnectX-8, multiplane: swplb, planes: 2, layout: 2x400GbE }
  - { card: ConnectX-8, multiplane: swplb, planes: 4, layout: 4x200GbE }
  - { card: ConnectX-8, multiplane: hwplb, planes: 2, layout: 2x400GbE-hwplb }
  - { card: ConnectX-8, multiplane: hwplb, planes: 4, layout: 4x200GbE-hwplb }
  - { card: ConnectX-8, multiplane: uniplane, planes: 2, layout: 2x400GbE }
  - { card: BlueField-3, multiplane: none }
  - { card: BlueField-3, multiplane: swplb, planes: 2, layout: 2x200GbE }
  - { card: BlueField-3, multiplane: swplb, planes: 4, layout: 4x100GbE }
  - { card: BlueField-3, multiplane: uniplane, planes: 2, layout: 2x200GbE }

settings:
  # Stored in the card.
  - parameters:
      SRIOV_EN: 1
      NUM_OF_VFS: 1
      ROCE_ADAPTIVE_ROUTING_EN: 1
      USER_PROGRAMMABLE_CC: 1
      TX_SCHEDULER_LOCALITY_MODE: 2
      ROCE_CC_STEERING_EXT: 2
      ROCE_RTT_RESP_DSCP_P1: 48
      ROCE_RTT_RESP_DSCP_MODE_P1: 1
  - when: { card: BlueField-3 }
    parameters: { INTERNAL_CPU_MODEL: 1, INTERNAL_CPU_OFFLOAD_ENGINE: 1 }
  - when: { multiplane: [none, swplb, uniplane] }
    parameters: { MULTIPATH_DSCP: 0 }
  - when: { multiplane: [swplb, uniplane] }
    parameters: { LAG_RESOURCE_ALLOCATION: 0, NUM_OF_PLANES_P1: 0 }
  - when: { multiplane: uniplane }
    parameters: { NUM_OF_PLANES_P2: 0 }
  - when: { multiplane: hwplb }
    parameters:
      LAG_RESOURCE_ALLOCATION: 1
      FLEX_PARSER_PROFILE_ENABLE: 10
      RDE_DISABLE: 1
      VF_LOG_BAR_SIZE: 5
      KEEP_ETH_LINK_UP_P1: 0

  # Set after each boot.
  - when: { multiplane: hwplb }
    roce_accl: { cc_per_plane_en: 1, cc_probe_mp_mode: 1 }
    ecn_on_first_plane_only: true
  - qos: { pfc_priority: 3, cnp_dscp: 48 }
    roce_accl:
      roce_adp_retrans_en: 1
      roce_tx_window_en: 1
      roce_slow_restart_en: 0
      roce_slow_restart_idle_en: 0
      adaptive_routing_forced_en: 1
    daemon: { version: 3.4.0 }
    algorithms:
      - { slot: 0, enabled: true, counters: true }
      - { slot: 15, enabled: false } # DCQCN
    inter_packet_gap: 25 # for a fabric without an overlay
  - when: { card: ConnectX-8, planes: 2 }
    tuning: [{ index: 0, name: bandwidth, value: 400 }]
  - when: { card: ConnectX-8, planes: 4 }
    tuning: [{ index: 0, name: bandwidth, value: 200 }]
  - when: { card: BlueField-3, planes: 2 }
    tuning: [{ index: 0, name: bandwidth, value: 200 }]
  - when: { card: BlueField-3, planes: 4 }
    tuning: [{ index: 0, name: bandwidth, value: 100 }]
  - tuning:
      - { index: 1, name: responsiveness, value: 6553 }
      - { index: 2, name: largest_decrease, value: 63570 }
      - { index: 3, name: largest_increase, value: 69468 }
      - { index: 4, name: additive_step, value: 96 }
      - { index: 5, name: large_step, value: 1700 }
      - { index: 6, name: large_step_period, value: 200000 }
      - { index: 7, name: delay_threshold, value: 13000 }
      - { index: 8, name: largest_queuing_delay, value: 250000 }
      - { index: 9, name: first_congestion_rate, value: 524288 }
      - { index: 10, name: delay_only, value: 0 }
      - { index: 11, name: cnp_validity, value: 1 }
      - { index: 12, name: rate_decrement, value: 1 }
      - { index: 13, name: fixed_rate, value: 0 }
      - { index: 14, name: fast_scheduling, value: 2097152 }
      - { index: 15, name: topology_awareness, value: 1 }
      - { index: 16, name: advanced_features, value: 1 }
      - { index: 17, name: troubleshooting, value: 0 }
      - { index: 18, name: fixed_window, value: 0 }
  - when: { multiplane: hwplb }
    tuning:
      - { index: 22, name: plane_failure_detection, value: 1 }
      - { index: 23, name: plane_failure_threshold, value: 3 }
      - { index: 24, name: plane_recovery_threshold, value: 1 }
