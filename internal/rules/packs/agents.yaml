# Agents' own commands that stop them, or loosen their guard.
rules:
  - id: agent.restart
    title: Restarts the agent's gateway
    reason: Every agent that is running in it ends.
    reaches: machine
    always: whole-rule
    traits: [only-interrupts]
    hermes_keys:
      - stop/restart hermes gateway (kills running agents)
      - hermes update (restarts gateway, kills running agents)
      - stop/restart hermes launchd service (kills running agents)
    forms:
      - {program: hermes, command: [update, gateway stop|restart|uninstall]}
      - {program: launchctl, command: stop|kickstart|bootout|unload|kill|disable|remove ... *herm*}
    match: [hermes gateway stop, hermes -p work gateway restart, hermes update, launchctl kickstart -k gui/501/ai.hermes.gateway]
    pass: [hermes gateway status, launchctl list ai.hermes.gateway]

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
