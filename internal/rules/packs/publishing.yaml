rules:
  - id: infra.unpublish
    title: Withdraws a published package
    reason: Builds that depend on it break, and the version cannot be used again.
    safer: Deprecate the version.
    reaches: remote
    forms:
      - {program: [npm, pnpm, yarn], command: unpublish}
      - {program: [cargo, gem], command: yank}
      - {program: dotnet, command: nuget delete}
      - {program: nuget, command: delete}
    match: [npm unpublish shop@1.0.0, cargo yank --version 1.0.0, gem yank shop -v 1]
    pass: [npm unpublish --dry-run shop, npm view shop]
