# Volumes, object stores and backups.
rules:
  - id: disk.destroy-volume
    title: Destroys a volume or a snapshot
    reason: All the data on it is lost.
    reaches: machine
    forms:
      - {program: [lvremove, vgremove, pvremove, lvreduce, pvcreate], command: "*"}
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
