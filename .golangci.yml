version: "2"
linters:
  default: standard
  enable: [bodyclose, depguard, errorlint, gocritic, misspell, nilerr, revive, unconvert, unparam, usestdlibvars]
  settings:
    errcheck:
      exclude-functions: [fmt.Fprint, fmt.Fprintf, fmt.Fprintln]
    depguard:
      # Imports point down the list in docs/architecture.md, never up.
      rules:
        base:
          files: ["**/internal/config/**", "**/internal/store/**", "**/internal/audit/**", "**/internal/atomicfile/**"]
          deny:
            - {pkg: github.com/herma-guard/herma/internal/inspect, desc: imports point down}
            - &policy {pkg: github.com/herma-guard/herma/internal/policy, desc: imports point down}
            - &backend {pkg: github.com/herma-guard/herma/internal/backend, desc: imports point down}
            - &impact {pkg: github.com/herma-guard/herma/internal/impact, desc: imports point down}
            - &undo {pkg: github.com/herma-guard/herma/internal/undo, desc: imports point down}
            - &approval {pkg: github.com/herma-guard/herma/internal/approval, desc: imports point down}
            - &tools {pkg: github.com/herma-guard/herma/internal/tools, desc: imports point down}
            - &agent {pkg: github.com/herma-guard/herma/internal/agent, desc: imports point down}
            - &front {pkg: github.com/herma-guard/herma/internal/front, desc: imports point down}
        inspect:
          files: ["**/internal/inspect/**"]
          deny: [*policy, *backend, *impact, *undo, *approval, *tools, *agent, *front]
        policy:
          files: ["**/internal/policy/**"]
          deny: [*backend, *impact, *undo, *approval, *tools, *agent, *front]
        backend:
          files: ["**/internal/backend/**"]
          deny: [*impact, *undo, *approval, *tools, *agent, *front]
        recovery:
          files: ["**/internal/impact/**", "**/internal/undo/**"]
          deny: [*approval, *tools, *agent, *front]
        approval:
          files: ["**/internal/approval/**"]
          deny: [*tools, *agent, *front]
        tools:
          files: ["**/internal/tools/**"]
          deny: [*agent, *front]
        agent:
          files: ["**/internal/agent/**"]
          deny: [*front]
        syntax-tree:
          files: ["!**/internal/inspect/shell/**", "!$test"]
          deny:
            - {pkg: mvdan.cc/sh, desc: "only the shell package sees the syntax tree"}
  exclusions:
    presets: [std-error-handling]
formatters:
  enable: [gofmt]
issues:
  max-issues-per-linter: 0
  max-same-issues: 0
