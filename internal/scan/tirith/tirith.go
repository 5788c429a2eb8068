// Package tirith runs the outside scanner of that name, for the kinds of finding that herma does not judge itself.
package tirith

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"github.com/herma-guard/herma/internal/action"
	"github.com/herma-guard/herma/internal/analyze/getopt"
	"github.com/herma-guard/herma/internal/display"
	"github.com/herma-guard/herma/internal/secrets"
	"github.com/herma-guard/herma/internal/setting"
)

// Installed is where herma tools puts it.
func Installed(home setting.Home) string { return filepath.Join(home.Dir, "bin", "tirith") }

// Locate finds the program. A path that the user has set is final.
func Locate(cfg *setting.Tirith) (string, error) {
	if name := cfg.Path; cfg.PathSet {
		if rest, ok := strings.CutPrefix(name, "~/"); ok {
			name = filepath.Join(cfg.Home.User, rest)
		}
		return exec.LookPath(name)
	}
	if path, err := exec.LookPath("tirith"); err == nil {
		return path, nil
	}
	path, err := exec.LookPath(Installed(cfg.Home))
	if err != nil {
		return "", errors.New("tirith is not installed")
	}
	return path, nil
}

// IsConfigured reports whether the user has asked for tirith, as opposed to merely having it.
func IsConfigured(cfg *setting.Tirith) bool {
	return cfg.Enabled && (cfg.Requested || cfg.PathSet || !cfg.FailOpen)
}

// Findings returns what tirith adds. Under fail-closed its own failure is a finding, each time.
func Findings(ctx context.Context, cfg *setting.Tirith, command string) []action.Finding {
	findings, err := Scan(ctx, cfg, command)
	if err == nil || cfg.FailOpen {
		return findings
	}
	return []action.Finding{{
		Rule: "tirith.unavailable", Verdict: action.Ask, Title: "The scanner could not check it", Detail: err.Error(),
		Reason: "The settings want every command to pass tirith.", Consent: action.Once, Traits: action.NeedsPerson,
	}}
}

// Scan runs tirith on a command.
func Scan(ctx context.Context, cfg *setting.Tirith, command string) ([]action.Finding, error) {
	program, err := Locate(cfg)
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, cfg.Timeout)
	defer cancel()
	cmd := exec.CommandContext(ctx, program, "check", "--json", "--non-interactive", "--shell", "posix", "--", command)
	cmd.Env = append(secrets.Filter(cfg.Env.All(), secrets.MCPServer, nil), "TIRITH_OFFLINE=1", "TIRITH_LOG=0")
	cmd.WaitDelay = 100 * time.Millisecond
	var out limited
	cmd.Stdout = &out
	const blocks, warns = 1, 2
	err = cmd.Run()
	var exited *exec.ExitError
	switch {
	case ctx.Err() != nil:
		return nil, fmt.Errorf("tirith did not answer in %v", cfg.Timeout)
	case errors.As(err, &exited) && (exited.ExitCode() == blocks || exited.ExitCode() == warns):
		return parse(out.data.Bytes()), nil
	case err != nil && !errors.Is(err, exec.ErrWaitDelay):
		return nil, fmt.Errorf("tirith failed: %w", err)
	}
	return nil, nil
}

// limited keeps the first 4 MiB.
type limited struct{ data bytes.Buffer }

func (l *limited) Write(p []byte) (int, error) {
	l.data.Write(p[:min(len(p), 4<<20-l.data.Len())])
	return len(p), nil
}

type reported struct {
	Rule        string `json:"rule_id"`
	Severity    string `json:"severity"`
	Title       string `json:"title"`
	Description string `json:"description"`
	Remediation string `json:"remediation"`
}

// parse reads an objection. The exit status has decided, so one that cannot be read still counts.
func parse(output []byte) []action.Finding {
	var report struct {
		Findings []reported `json:"findings"`
	}
	if json.Unmarshal(output, &report) != nil || len(report.Findings) == 0 {
		report.Findings = []reported{{Rule: "unknown", Severity: "high", Title: "It objects", Description: "its report could not be read"}}
	}
	const most = 50
	var findings []action.Finding
	for _, r := range report.Findings {
		if len(findings) == most || isHermas(r.Rule) || r.Rule == "lookalike_tld" && strings.Contains(r.Description, ".app") {
			continue
		}
		description, _, _ := strings.Cut(r.Description, "\n")
		findings = append(findings, action.Finding{
			Rule: "tirith." + display.Visible(r.Rule), Verdict: action.Ask, Consent: action.ForSession,
			Title: display.Visible("tirith, " + strings.ToLower(r.Severity) + ": " + display.Clip(r.Title, 200)), Detail: display.Clip(description, 500), Safer: display.Clip(r.Remediation, 500),
		})
	}
	return findings
}

// isHermas reports whether herma's own rules cover a kind of finding, so that tirith's would only add false alarms.
func isHermas(rule string) bool {
	for _, family := range [...]string{"blast_", "sudo_", "iac_", "docker_run_", "persistence_", "alias_", "ssh_remote_"} {
		if strings.HasPrefix(rule, family) {
			return true
		}
	}
	return strings.HasSuffix(rule, "_pipe_shell") || getopt.Listed("non_ascii_hostname punycode_domain mixed_script_in_label non_ascii_path "+
		"confusable_text ansi_escapes control_chars bidi_controls zero_width_chars hidden_multiline variation_selector invisible_whitespace "+
		"pipe_to_interpreter dotfile_overwrite archive_extract proc_mem_access docker_remote_priv_esc credential_file_sweep base64_decode_execute "+
		"data_exfiltration reverse_shell interpreter_suspicious_inline_exec wrapper_chain_too_deep ps_inline_download_execute dynamic_code_execution "+
		"obfuscated_payload suspicious_code_exfiltration metadata_endpoint private_network_access env_printenv_to_network_sink mass_file_deletion "+
		"delete_then_force_push secret_write_then_network dependency_change_then_network analysis_incomplete", rule)
}
