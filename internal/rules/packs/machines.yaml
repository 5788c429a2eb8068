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
      - {program: flashrom, flags: [-E]}
      - {program: avrdude, flags: [-e]}
      - {program: [firstboot, jffs2reset, systemreset]}
      - {program: adb, command: shell pm clear}
    match: [fastboot -w, xcrun simctl erase all]
    pass: [fastboot devices, xcrun simctl list]

  - id: machine.delete
    title: Deletes a virtual machine, or the state of its disks
    reason: What was written there since its last backup is lost.
    safer: Shut it down, or take a snapshot first.
    reaches: remote
    forms:
      - {program: xe, command: vm-uninstall|*-destroy|snapshot-uninstall|snapshot-revert|sr-forget|template-uninstall}
      - {program: [qm, pct], command: [rollback|delsnapshot|unlink, disk unlink]}
      - {program: salt-cloud, flags: [-d, --destroy]}
      - {program: virt-sysprep, flags: [-d, -a, --domain, --add], unless: -n}
      - {program: virsh, command: snapshot-delete|snapshot-revert}
      - {program: vboxmanage, command: [snapshot * delete|restore|restorecurrent, closemedium --delete]}
      - {program: vmrun, command: deleteVM|deleteSnapshot|revertToSnapshot}
      - {program: govc, command: vm.destroy|datastore.rm|snapshot.remove|snapshot.revert}
      - {program: vim-cmd, command: vmsvc/destroy|vmsvc/snapshot.remove*|vmsvc/snapshot.revert}
      - {program: vmkfstools, flags: [-U, --deletevirtualdisk]}
      - {program: qemu-img, command: snapshot -d|-a}
      - {program: [lxc, incus], command: [rm|rebuild|restore, storage|snapshot delete, storage volume delete]}
      - {program: [prlctl, tart, utmctl], command: delete}
      - {program: [remove-vm, remove-vmsnapshot, restore-vmsnapshot]}
      - {program: [hcloud, openstack], command: server rebuild}
      - {program: [nova, linode-cli], command: [rebuild, linodes rebuild]}
      - {program: doctl, command: compute droplet-action rebuild|restore}
      - {program: [ibmcloud, slcli], command: ... vs|virtual|hardware cancel|reload}
      - {program: maas, command: "* machine|machines release"}
    match: [xe vm-uninstall uuid=7 force=true, qm rollback 100 before, qemu-img snapshot -d old disk.qcow2, hcloud server rebuild web --image debian-12]
    pass: [xe vm-list, qm listsnapshot 100, qemu-img snapshot -l disk.qcow2]
