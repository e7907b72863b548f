hosts:
  - name: gpu-[01-02]
    model: dgx-h100
    delays: {reboot: 2s}
