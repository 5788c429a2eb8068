# Volumes, object stores and backups.
rules:
  - id: disk.destroy-volume
    title: Destroys a volume or a snapshot
    reason: All the data on it is lost.
    reaches: machine
    forms:
      - {program: [lvremove, vgremove, pvremove, lvreduce, pvcreate], command: "*", unless: [-t, --test]}
      - {program: lvm, command: lvremove|vgremove|pvremove|lvreduce}
      - {program: zfs, command: destroy|rollback, unless: [-n, -nv, -vn, -nr, -rn, -nvr, -rnv, -nrv]}
      - {program: zpool, command: destroy|labelclear|create|remove}
      - {program: mdadm, flags: [--zero-superblock, --create, --stop, --remove]}
      - {program: btrfs, command: [sub* del*, device remove|delete]}
      - {program: diskutil, command: apfs|ap delete*|erase*}
      - {program: tmutil, command: delete*}
      - {program: cryptsetup, command: luksRemoveKey|luksKillSlot}
    match:
      - lvremove -f vg/data
      - vgremove vg
      - zfs destroy -r tank/data
      - zfs rollback tank@old
      - zpool destroy tank
      - mdadm --zero-superblock /dev/sdb1
      - btrfs subvolume delete /mnt/home
      - diskutil apfs deleteVolume disk3s2
      - tmutil delete -p x
    pass: [lvs, zfs list, zfs destroy -nv tank/data, zpool status, diskutil list, mdadm --detail /dev/md0]

  - id: files.purge
    title: Empties a bin, a log or a device's storage
    reason: What it holds is the last copy.
    reaches: machine
    forms:
      - {program: [trash-empty, clear-recyclebin]}
      - {program: gio, command: trash --empty}
      - {program: journalctl, flags: [--vacuum-time, --vacuum-size, --vacuum-files]}
      - {program: wevtutil, command: cl}
      - {program: ipmitool, command: sel clear}
      - {program: [hdfs, hadoop], command: dfs|fs -rm|-rmr|-expunge}
      - {program: hdfs, command: namenode -format}
    match: [gio trash --empty, trash-empty, Clear-RecycleBin -Force, journalctl --vacuum-time=1s, hdfs dfs -rm -r /data]
    pass: [gio trash old, journalctl -u nginx, hdfs dfs -ls /data]

  - extends: files.sync-delete
    program: rclone
    command: sync|bisync|purge|delete|move|cleanup|dedupe
    unless: [-n, -nv, -vn, -nP, -Pn]
    match: ["rclone sync a remote:b", "rclone purge remote:b"]
    pass: ["rclone copy a remote:b", "rclone sync --dry-run a remote:b", "rclone sync -n a r:b"]

  - extends: infra.cloud-delete
    program: [s3cmd, mc]
    command: rb|rm|del
    match: [mc rb --force live/media]
    pass: [mc ls live]

  - id: storage.delete
    title: Deletes data on a storage service
    reason: No checkpoint holds it, and few such services have a bin.
    safer: List it first, or move it aside.
    reaches: remote
    forms:
      - {program: [s5cmd, s4cmd, ossutil, coscli, obsutil, uplink], command: rb|rm|del}
      - {program: linode-cli, command: obj rb|del}
      - {program: b2, command: [rm|delete-*, bucket|file delete]}
      - {program: rclone, command: deletefile, unless: -n}
      - {program: [megarm, irm, irmtrash], command: "*", unless: "*://*"}
      - {program: ceph, command: [osd pool rm|delete, osd purge|destroy|lost, fs rm|reset, fs volume|subvolume rm]}
      - {program: rbd, command: [rm|remove, snap rm|remove|purge|rollback|revert, trash rm|remove|purge]}
      - {program: rados, command: rm|purge|rmpool|rmsnap}
      - {program: radosgw-admin, command: bucket|object|user rm}
      - {program: gluster, command: volume|snapshot delete}
      - {program: pvesm, command: free|prune-backups|remove}
      - {program: dvc, command: gc --cloud|-c, unless: --dry}
      - {program: mlflow, command: gc}
      - {program: tahoe, command: unlink|rm}
    match: ["s5cmd rm s3://media/a", "pvesm free local:vm-100-disk-0", rbd snap purge pool/web]
    pass: ["s5cmd ls s3://media", pvesm list local, rbd trash ls, "irm https://example.com/status"]

  - extends: disk.destroy-volume
    forms:
      - {program: nvme, command: delete-ns}
      - {program: sg_format, flags: [-F, --format]}
      - {program: sg_sanitize, flags: [-B, -C, -O, --block, --crypto, --overwrite]}
      - {program: [megacli, megacli64], flags: [-CfgLdDel, -CfgClr, -PDClear]}
      - {program: vdo, command: remove}
      - {program: mt, command: ... erase}
    match: [nvme delete-ns /dev/nvme0 -n 1, mt -f /dev/st0 erase]
    pass: [nvme list-ns /dev/nvme0, nvme sanitize-log /dev/nvme0, mt -f /dev/st0 status]
