# Agents' own commands that loosen their guard.
rules:
  - extends: floor.own-command
    program: hermes
    command: [config edit|migrate, pairing approve, approvals suggest --apply, hooks revoke|remove|rm]
    match: [hermes -p work pairing approve telegram ABCD2345]
    pass: [hermes pairing list]

  - extends: floor.hook-off
    forms:
      - {program: codex, command: features disable hooks|codex_hooks}
      - {program: gemini, command: [hooks disable *herma*, hooks disable-all]}
    match: [codex features disable hooks, gemini hooks disable herma, gemini hooks disable-all]
    pass: [codex features enable hooks, gemini hooks disable lint]

  - extends: policy.unguarded-agent
    forms:
      - {program: claude, flags: [--bare, --safe-mode, --setting-sources]}
      - {program: hermes, flags: [--yolo]}
      - {program: opencode, flags: [--pure]}
    match: [claude --bare -p hi, hermes --yolo]
    pass: [claude --version]
