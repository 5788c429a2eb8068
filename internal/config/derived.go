package config

import (
	"github.com/herma-guard/herma/internal/audit"
	"github.com/herma-guard/herma/internal/secrets"
)

// Redactor masks secrets whatever the settings say, as for a log or a third party.
func (c *Config) Redactor() *secrets.Redactor {
	return secrets.New().With(c.SecretValues()...)
}

// SecretValues returns the secrets in the environment and in the settings.
func (c *Config) SecretValues() []secrets.Value {
	values := append(secrets.InEnvironment(c.Env.process), secrets.InEnvironment(c.Env.defined)...)
	for _, text := range c.Secrets() {
		values = append(values, secrets.Value{Text: text})
	}
	return values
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
	return audit.Log{Home: c.Home.Dir, MaxBytes: c.Audit.MaxBytes, Keep: c.Audit.Keep, Shipped: c.UnderTeam}
}
