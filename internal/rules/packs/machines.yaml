# Virtual machines and devices.
rules:
  - extends: infra.destroy
    forms:
      - {program: [vagrant, qm, pct], command: destroy}
      - {program: [colima, limactl, multipass, lxc, incus, orb], command: delete|purge}
      - {program: wsl, flags: [--unregister]}
      - {program: vboxmanage, command: unregistervm, flags: [--delete, --delete-all]}
    match: [vagrant destroy -f, wsl --unregister Ubuntu, colima delete]
    pass: [vagrant halt, multipass list]

  - extends: disk.destroy-volume
    program: virsh
    command: vol-delete|vol-wipe|pool-delete|undefine
    match: [virsh undefine web]
    pass: [virsh vol-list default]

  - extends: files.purge
    forms:
      - {program: fastboot, command: [-w, erase|format]}
      - {program: xcrun, command: simctl erase}
      - {program: adb, command: shell pm clear}
    match: [fastboot -w, xcrun simctl erase all]
    pass: [fastboot devices, xcrun simctl list]
