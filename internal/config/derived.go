package config

import (
	"github.com/herma-guard/herma/internal/audit"
	"github.com/herma-guard/herma/internal/secrets"
)

// Redactor masks secrets whatever the settings say, as for a log or a third party.
func (c *Config) Redactor() *secrets.Redactor {
	return secrets.New(append(secrets.Held(append(c.Env.All(), c.Env.FromFiles()...)), c.Secrets()...)...)
}

// OutputRedactor masks secrets in what a model or a chat is shown. It is nil if the user has switched that off.
func (c *Config) OutputRedactor() *secrets.Redactor {
	if !c.Security.RedactSecrets {
		return nil
	}
	return c.Redactor()
}

// AuditLog returns the home's audit log.
func (c *Config) AuditLog() audit.Log {
	return audit.Log{Home: c.Home.Dir, MaxBytes: c.Audit.MaxBytes, Keep: c.Audit.Keep}
}
