rules:
  - extends: infra.cloud-delete
    program: vault
    command: [kv destroy, kv metadata delete, secrets disable]
    match: [vault kv metadata delete secret/a]
    pass: [vault kv list secret]

  - extends: path.credential-write
    forms:
      - {program: [gpg, gpg2], flags: [--delete-secret-keys, --delete-secret-key, --delete-secret-and-public-key, --delete-secret-and-public-keys]}
      - {program: security, command: delete-*}
      - {program: [pass, gopass], command: rm|remove|delete}
    match: [gpg --delete-secret-keys ABCD]
    pass: [gpg --list-secret-keys]

  - extends: path.credential-read
    forms:
      - {program: [gpg, gpg2], flags: [--export-secret-keys, --export-secret-key, --export-secret-subkeys]}
      - {program: security, command: dump-keychain}
      - {program: getent, command: shadow|gshadow}
    match: [gpg --export-secret-keys]
    pass: [gpg --export ABCD]
