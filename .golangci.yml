version: "2"
linters:
  default: standard
  enable: [bodyclose, depguard, errorlint, gocritic, misspell, nilerr, revive, unconvert, unparam, usestdlibvars]
  settings:
    misspell:
      ignore-rules: [mosquitto]
    errcheck:
      exclude-functions: [fmt.Fprint, fmt.Fprintf, fmt.Fprintln]
    depguard:
      # Imports point down the list in docs/architecture.md, never up.
      rules:
        secrets:
          files: ["**/internal/secrets/**", "**/internal/audit/**", "**/internal/atomicfile/**", "**/internal/display/**", "**/internal/retry/**", "**/internal/setting/**", "**/internal/textfile/**", "**/internal/thread/**", "!$test"]
          deny:
            - &config {pkg: github.com/herma-guard/herma/internal/config, desc: imports point down}
            - &store {pkg: github.com/herma-guard/herma/internal/store, desc: imports point down}
            - &analyze {pkg: github.com/herma-guard/herma/internal/analyze, desc: imports point down}
            - &action {pkg: github.com/herma-guard/herma/internal/action, desc: imports point down}
            - &rules {pkg: github.com/herma-guard/herma/internal/rules, desc: imports point down}
            - &scan {pkg: github.com/herma-guard/herma/internal/scan, desc: imports point down}
            - &policy {pkg: github.com/herma-guard/herma/internal/policy, desc: imports point down}
            - &sandbox {pkg: github.com/herma-guard/herma/internal/sandbox, desc: imports point down}
            - &egress {pkg: github.com/herma-guard/herma/internal/egress, desc: imports point down}
            - &backend {pkg: github.com/herma-guard/herma/internal/backend, desc: imports point down}
            - &preview {pkg: github.com/herma-guard/herma/internal/preview, desc: imports point down}
            - &checkpoint {pkg: github.com/herma-guard/herma/internal/checkpoint, desc: imports point down}
            - &guard {pkg: github.com/herma-guard/herma/internal/guard, desc: imports point down}
            - &toolcall {pkg: github.com/herma-guard/herma/internal/toolcall, desc: imports point down}
            - &approval {pkg: github.com/herma-guard/herma/internal/approval, desc: imports point down}
            - &session {pkg: github.com/herma-guard/herma/internal/session, desc: imports point down}
            - &tools {pkg: github.com/herma-guard/herma/internal/tools, desc: imports point down}
            - &mcp {pkg: github.com/herma-guard/herma/internal/mcp, desc: imports point down}
            - &assistant {pkg: github.com/herma-guard/herma/internal/assistant, desc: imports point down}
            - &server {pkg: github.com/herma-guard/herma/internal/server, desc: imports point down}
            - &front {pkg: github.com/herma-guard/herma/internal/front, desc: imports point down}
        config:
          files: ["**/internal/config/**", "**/internal/store/**", "!$test"]
          deny: [*analyze, *action, *rules, *scan, *policy, *sandbox, *egress, *backend, *preview, *checkpoint, *guard, *toolcall, *approval, *session, *tools, *mcp, *assistant, *server, *front]
        analyze:
          files: ["**/internal/analyze/**", "!$test"]
          deny: [*action, *rules, *scan, *policy, *sandbox, *egress, *backend, *preview, *checkpoint, *guard, *toolcall, *approval, *session, *tools, *mcp, *assistant, *server, *front]
        action:
          files: ["**/internal/action/**", "!$test"]
          deny: [*rules, *scan, *policy, *sandbox, *egress, *backend, *preview, *checkpoint, *guard, *toolcall, *approval, *session, *tools, *mcp, *assistant, *server, *front]
        rules:
          files: ["**/internal/rules/**", "!$test"]
          deny: [*scan, *policy, *sandbox, *egress, *backend, *preview, *checkpoint, *guard, *toolcall, *approval, *session, *tools, *mcp, *assistant, *server, *front]
        scan:
          files: ["**/internal/scan/**", "!$test"]
          deny: [*policy, *sandbox, *egress, *backend, *preview, *checkpoint, *guard, *toolcall, *approval, *session, *tools, *mcp, *assistant, *server, *front]
        policy:
          files: ["**/internal/policy/**", "!$test"]
          deny: [*sandbox, *egress, *backend, *preview, *checkpoint, *guard, *toolcall, *approval, *session, *tools, *mcp, *assistant, *server, *front]
        sandbox:
          files: ["**/internal/sandbox/**", "**/internal/egress/**", "!$test"]
          deny: [*backend, *preview, *checkpoint, *guard, *toolcall, *approval, *session, *tools, *mcp, *assistant, *server, *front]
        backend:
          files: ["**/internal/backend/**", "!$test"]
          deny: [*preview, *checkpoint, *guard, *toolcall, *approval, *session, *tools, *mcp, *assistant, *server, *front]
        checkpoint:
          files: ["**/internal/preview/**", "**/internal/checkpoint/**", "!$test"]
          deny: [*guard, *toolcall, *approval, *session, *tools, *mcp, *assistant, *server, *front]
        guard:
          files: ["**/internal/guard/**", "!$test"]
          deny: [*toolcall, *approval, *session, *tools, *mcp, *assistant, *server, *front]
        toolcall:
          files: ["**/internal/toolcall/**", "**/internal/approval/**", "**/internal/team/**", "!$test"]
          deny: [*session, *tools, *mcp, *assistant, *server, *front]
        session:
          files: ["**/internal/session/**", "!$test"]
          deny: [*tools, *mcp, *assistant, *server, *front]
        tools:
          files: ["**/internal/tools/**", "!$test"]
          deny: [*mcp, *assistant, *server, *front]
        mcp:
          files: ["**/internal/mcp/**", "!$test"]
          deny: [*assistant, *server, *front]
        supervisor:
          files: ["**/internal/supervisor/**", "!$test"]
          deny: [*assistant, *server, *front]
        assistant:
          files: ["**/internal/assistant/**", "!$test"]
          deny: [*server, *front]
        server:
          files: ["**/internal/server/**", "!$test"]
          deny: [*front]
        one-path:
          files: ["!**/internal/rules/**", "!**/internal/guard/gate/**", "!**/internal/policy/**", "!**/internal/scan/**", "!**/previewtest/**", "!$test"]
          deny:
            - {pkg: github.com/herma-guard/herma/internal/rules, desc: "only the gate applies the rules to a call; hand the call to the guard"}
        syntax-tree:
          files: ["!**/internal/analyze/shell/**", "!$test"]
          deny:
            - {pkg: mvdan.cc/sh, desc: "only the shell package sees the syntax tree"}
  exclusions:
    presets: [std-error-handling]
    rules:
      - {path: _test\.go, linters: [depguard], text: assistant/model} # tests of the judge wire it to the real client
formatters:
  enable: [gofmt]
issues:
  max-issues-per-linter: 0
  max-same-issues: 0
