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

  - id: secret.delete
    title: Deletes stored secrets or keys
    reason: There may be no other copy, and what a key has encrypted is lost with it.
    safer: Find out what uses it first, and let a person delete it.
    reaches: remote
    forms:
      - {program: [vault, bao], command: [delete, kv delete, auth disable, namespace delete]}
      - {program: bao, command: [kv destroy, kv metadata delete, secrets disable]}
      - {program: op, command: item|vault|document delete|remove|rm}
      - {program: [bw, chamber], command: delete}
      - {program: [bws, doppler, infisical], command: secret|secrets|project|projects|configs|environments delete}
      - {program: [lpass, keepassxc-cli, rbw], command: rm|remove}
      - {program: secret-tool, command: clear}
      - {program: [docker, podman, wrangler], command: secret rm|remove|delete}
      - {program: keytool, flags: [-delete]}
      - {program: ykman, command: ["* reset|delete", "* * delete"]}
      - {program: yubico-piv-tool, flags: [-a=reset, -a=delete-*, --action=reset, --action=delete-*]}
      - {program: [pkcs11-tool, softhsm2-util], flags: [--init-token, --delete-token, --delete-object], unless: --free}
      - {program: fido2-token, flags: [-R, -D]}
      - {program: [tpm2_clear, tpm2_nvundefine]}
      - {program: tpm2, command: clear|nvundefine}
      - {program: clevis, command: luks unbind}
      - {program: geli, command: kill|clear|delkey}
    match: [op item delete Mail, ykman piv reset, docker secret rm key, vault auth disable userpass]
    pass: [op item list, ykman piv info, softhsm2-util --init-token --free --label test]
