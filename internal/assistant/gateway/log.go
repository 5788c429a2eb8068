package gateway

import (
	"fmt"
	"io"
	"log/slog"
	"os"
	"path/filepath"
	"strings"

	"gopkg.in/natefinch/lumberjack.v2"

	"github.com/herma-guard/herma/internal/atomicfile"
	"github.com/herma-guard/herma/internal/audit"
	"github.com/herma-guard/herma/internal/config"
	"github.com/herma-guard/herma/internal/display"
	"github.com/herma-guard/herma/internal/secrets"
)

const (
	logMegabytes = 5
	logsKept     = 3
)

func logPath(home config.Home) string { return filepath.Join(home.Dir, "logs", "gateway.log") }

func (g *gateway) openLog() (closeLog func(), err error) {
	path := logPath(g.home)
	if err = atomicfile.MkdirAll(filepath.Dir(path), 0o700); err == nil {
		if _, missing := os.Stat(path); missing != nil {
			err = atomicfile.Write(path, nil, 0o600) // which gives it the home's owner
		}
	}
	file := &lumberjack.Logger{Filename: path, MaxSize: logMegabytes, MaxBackups: logsKept}
	if err == nil {
		_, err = file.Write(nil)
	}
	if err != nil {
		return nil, fmt.Errorf("cannot write the log: %w", err)
	}
	options := &slog.HandlerOptions{ReplaceAttr: g.redactAttr}
	handlers := []slog.Handler{slog.NewTextHandler(file, options)}
	if g.options.Console != nil {
		handlers = append(handlers, slog.NewTextHandler(g.options.Console, options))
	}
	g.log = slog.New(slog.NewMultiHandler(handlers...))
	return func() { file.Close() }, nil
}

// note writes an event to the audit log.
func (g *gateway) note(event audit.Event) {
	if err := g.config().AuditLog().Note(event); err != nil {
		g.log.Error("cannot write the audit log", "error", err)
	}
}

// redactAttr masks secrets. The handler quotes the rest, so that no name can forge a line.
func (g *gateway) redactAttr(_ []string, attr slog.Attr) slog.Attr {
	if kind := attr.Value.Kind(); attr.Key != slog.LevelKey && (kind == slog.KindString || kind == slog.KindAny) {
		if attr.Key == "error" {
			attr.Value = slog.StringValue(display.Plain(attr.Value.String()))
		}
		var passwords secrets.Passwords
		passwords.InText(attr.Value.String())
		attr.Value = slog.StringValue(g.secrets().Redact(passwords.Mask(attr.Value.String())))
	}
	return attr
}

// noticeLog takes what a guard would print on a terminal.
type noticeLog struct {
	log     *slog.Logger
	session string
}

func (g *gateway) notices(session string) io.Writer { return noticeLog{g.log, session} }

func (n noticeLog) Write(line []byte) (int, error) {
	n.log.Info(strings.TrimPrefix(strings.TrimSpace(string(line)), "herma: "), "session", n.session)
	return len(line), nil
}
