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
        config:
          files: ["**/internal/config/**", "**/internal/store/**", "**/internal/audit/**", "**/internal/atomicfile/**", "**/internal/display/**", "**/internal/retry/**", "**/internal/setting/**", "**/internal/textfile/**"]
          deny:
            - &analyze {pkg: github.com/herma-guard/herma/internal/analyze, desc: imports point down}
            - &secrets {pkg: github.com/herma-guard/herma/internal/secrets, desc: imports point down}
            - &action {pkg: github.com/herma-guard/herma/internal/action, desc: imports point down}
            - &rules {pkg: github.com/herma-guard/herma/internal/rules, desc: imports point down}
            - &scan {pkg: github.com/herma-guard/herma/internal/scan, desc: imports point down}
            - &policy {pkg: github.com/herma-guard/herma/internal/policy, desc: imports point down}
            - &sandbox {pkg: github.com/herma-guard/herma/internal/sandbox, desc: imports point down}
            - &egress {pkg: github.com/herma-guard/herma/internal/egress, desc: imports point down}
            - &backend {pkg: github.com/herma-guard/herma/internal/backend, desc: imports point down}
            - &undo {pkg: github.com/herma-guard/herma/internal/undo, desc: imports point down}
            - &preview {pkg: github.com/herma-guard/herma/internal/preview, desc: imports point down}
            - &approval {pkg: github.com/herma-guard/herma/internal/approval, desc: imports point down}
            - &toolcall {pkg: github.com/herma-guard/herma/internal/toolcall, desc: imports point down}
            - &tools {pkg: github.com/herma-guard/herma/internal/tools, desc: imports point down}
            - &mcp {pkg: github.com/herma-guard/herma/internal/mcp, desc: imports point down}
            - &assistant {pkg: github.com/herma-guard/herma/internal/assistant, desc: imports point down}
            - &front {pkg: github.com/herma-guard/herma/internal/front, desc: imports point down}
        analyze:
          files: ["**/internal/analyze/**", "**/internal/secrets/**"]
          deny: [*action, *rules, *scan, *policy, *sandbox, *egress, *backend, *undo, *preview, *approval, *toolcall, *tools, *mcp, *assistant, *front]
        action:
          files: ["**/internal/action/**"]
          deny: [*rules, *scan, *policy, *sandbox, *egress, *backend, *undo, *preview, *approval, *toolcall, *tools, *mcp, *assistant, *front]
        rules:
          files: ["**/internal/rules/**"]
          deny: [*scan, *policy, *sandbox, *egress, *backend, *undo, *preview, *approval, *toolcall, *tools, *mcp, *assistant, *front]
        scan:
          files: ["**/internal/scan/**"]
          deny: [*policy, *sandbox, *egress, *backend, *undo, *preview, *approval, *toolcall, *tools, *mcp, *assistant, *front]
        policy:
          files: ["**/internal/policy/**"]
          deny: [*sandbox, *egress, *backend, *undo, *preview, *approval, *toolcall, *tools, *mcp, *assistant, *front]
        sandbox:
          files: ["**/internal/sandbox/**", "**/internal/egress/**"]
          deny: [*backend, *undo, *preview, *approval, *toolcall, *tools, *mcp, *assistant, *front]
        backend:
          files: ["**/internal/backend/**"]
          deny: [*undo, *preview, *approval, *toolcall, *tools, *mcp, *assistant, *front]
        undo:
          files: ["**/internal/undo/**", "**/internal/preview/**"]
          deny: [*approval, *toolcall, *tools, *mcp, *assistant, *front]
        approval:
          files: ["**/internal/approval/**"]
          deny: [*toolcall, *tools, *mcp, *assistant, *front]
        toolcall:
          files: ["**/internal/toolcall/**"]
          deny: [*tools, *mcp, *assistant, *front]
        tools:
          files: ["**/internal/tools/**"]
          deny: [*mcp, *assistant, *front]
        mcp:
          files: ["**/internal/mcp/**"]
          deny: [*assistant, *front]
        assistant:
          files: ["**/internal/assistant/**"]
          deny: [*front]
        syntax-tree:
          files: ["!**/internal/analyze/shell/**", "!$test"]
          deny:
            - {pkg: mvdan.cc/sh, desc: "only the shell package sees the syntax tree"}
  exclusions:
    presets: [std-error-handling]
formatters:
  enable: [gofmt]
issues:
  max-issues-per-linter: 0
  max-same-issues: 0
