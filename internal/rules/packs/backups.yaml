rules:
  - id: backup.delete
    title: Deletes backups
    reason: They are what would bring back everything else, and nothing brings them back.
    safer: List what would go with the tool's dry run, and let a person delete it.
    reaches: remote
    traits: [even-if-trusted]
    forms:
      - {program: [restic, rustic], command: [forget|prune, rewrite --forget], unless: -n}
      - {program: [borg, borgmatic], command: delete|prune|rdelete|repo-delete|recreate, unless: [-n, -nv, -vn]}
      - {program: kopia, command: [snapshot|snap delete|remove|rm, snapshot|snap expire --delete, blob|content delete]}
      - {program: tarsnap, flags: [-d, --nuke]}
      - {program: duplicity, command: remove-*|cleanup --force}
      - {program: duplicacy, command: prune, unless: [-d, -dry-run]}
      - {program: rdiff-backup, command: [--remove-older-than, remove increments]}
      - {program: [bup, bupstash, backintime], command: rm|remove|prune-older|smart-remove}
      - {program: btrbk, command: prune|clean, unless: -n}
      - {program: snapper, command: delete|remove|rm|delete-config|cleanup|undochange}
      - {program: timeshift, flags: [--delete, --delete-all]}
      - {program: tmutil, command: thinlocalsnapshots}
      - {program: proxmox-backup-client, command: [forget|prune, snapshot|group forget]}
      - {program: pgbackrest, command: expire|stanza-delete}
      - {program: [barman, pg_probackup], command: delete|del-instance}
      - {program: wal-g, command: delete --confirm}
      - {program: bpexpdate, flags: [-d=0]}
      - {program: nsrmm, flags: [-d]}
    match: [restic forget --keep-last 1 --prune, borg delete /backups/repo::monday, tarsnap -d -f monday, pgbackrest --stanza=main expire]
    pass: [restic snapshots, restic forget -n --keep-last 1, borg prune -n --list repo, tarsnap --list-archives, duplicacy prune -d -keep 0:7]
