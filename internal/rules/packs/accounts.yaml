# Directories, identity providers, and mail and chat servers.
rules:
  - id: account.delete
    title: Deletes an account
    reason: Its data and its rights go with it, and a new one of the same name is not the same.
    safer: Lock or suspend it.
    reaches: remote
    forms:
      - {program: [ldapdelete, dsrm, removeacct, rmuser], command: "*", unless: -n}
      - {program: [remove-aduser, remove-adgroup, remove-adcomputer, remove-adobject, remove-mguser, remove-mailbox, disable-mailbox]}
      - {program: [kadmin, kadmin.local], command: [delprinc|delete_principal, -q=delprinc*|-q=delete_principal*]}
      - {program: ipa, command: user-del|group-del|host-del}
      - {program: samba-tool, command: user|group|computer delete}
      - {program: [smbpasswd, pdbedit], flags: [-x]}
      - {program: [saslpasswd2, ocpasswd], flags: [-d]}
      - {program: drush, command: user:cancel|ucan}
      - {program: [kcadm, kcadm.sh], command: delete}
      - {program: auth0, command: users|apps|orgs delete|rm}
      - {program: gam, command: delete user|group|org}
      - {program: zmprov, command: da|dd|ddl|deleteAccount|deleteDomain}
      - {program: synadm, command: user deactivate}
      - {program: tootctl, command: accounts delete|cull}
      - {program: puppet, command: node deactivate|clean|purge}
      - {program: puppetserver, command: ca clean}
      - {program: salt-key, flags: [-d, -D, --delete, --delete-all]}
    match: [ipa user-del ada, smbpasswd -x ada, zmprov da ada@example.com, salt-key -d web1]
    pass: [ipa user-show ada, pdbedit -L, salt-key -L]

  - id: mail.delete
    title: Deletes mail
    reason: The server has the only copy, and no sender is told.
    safer: Put it on hold, or move it to another folder.
    reaches: remote
    forms:
      - {program: postsuper, flags: [-d]}
      - {program: [exim, exim4], flags: [-Mrm]}
      - {program: doveadm, command: [expunge, mailbox delete]}
      - {program: zmmailbox, command: emptyFolder|ef|deleteFolder|df|deleteMessage|dm|emptyDumpster}
      - {program: himalaya, command: folder purge|expunge|delete}
      - {program: imapsync, flags: [--delete1, --delete2, --delete2folders], unless: --dry}
      - {program: rmlist, command: "*"}
    match: [postsuper -d ALL, exim -Mrm 1a2b, doveadm expunge -u ada mailbox Trash all]
    pass: [postsuper -h ALL, exim -bp, doveadm mailbox list -u ada]
