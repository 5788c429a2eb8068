package platform

import (
	"cmp"
	"fmt"
	"log/slog"
	"net"
	"strconv"
	"strings"
	"time"

	"github.com/herma-guard/herma/internal/setting"
)

// Options is what every adapter is given. The zero value works.
type Options struct {
	Log   *slog.Logger
	Doors *Doors
	// Second is the unit of pacing, polling and back-off. Tests shorten it.
	Second time.Duration
}

// For fills in the defaults, and names a platform in the log.
func (o Options) For(name string) Options {
	log := cmp.Or(o.Log, slog.New(slog.DiscardHandler))
	return Options{Log: log.With("platform", name), Second: cmp.Or(o.Second, time.Second), Doors: cmp.Or(o.Doors, new(Doors))}
}

// Variables reads an adapter's variables, and keeps the first fault.
type Variables struct {
	Env setting.Env
	Err error
}

// Get returns a variable, or fallback if it is empty.
func (v *Variables) Get(name, fallback string) string {
	return cmp.Or(strings.TrimSpace(v.Env.Get(name)), fallback)
}

// Need is Get for a value that must not be empty.
func (v *Variables) Need(name, fallback string) string {
	value := v.Get(name, fallback)
	if value == "" {
		v.Faultf("%s is not set: add it to .env", name)
	}
	return value
}

// Flag reads a switch.
func (v *Variables) Flag(name string, fallback bool) bool {
	switch strings.ToLower(v.Get(name, "")) {
	case "":
		return fallback
	case "true", "1", "yes", "on":
		return true
	case "false", "0", "no", "off":
	default:
		v.Faultf("%s: expected true or false", name)
	}
	return false
}

// Number reads a whole number from 1 to most.
func (v *Variables) Number(name string, fallback, most int) int {
	n, err := strconv.Atoi(v.Get(name, strconv.Itoa(fallback)))
	if err != nil || n < 1 || n > most {
		v.Faultf("%s: expected a whole number from 1 to %d", name, most)
	}
	return n
}

// Address joins a host and the port in a variable.
func (v *Variables) Address(host, portName string, port int) string {
	return net.JoinHostPort(strings.Trim(host, "[]"), strconv.Itoa(v.Number(portName, port, 65535)))
}

// Faultf records a fault, unless there is one already.
func (v *Variables) Faultf(format string, args ...any) {
	if v.Err == nil {
		v.Err = fmt.Errorf(format, args...)
	}
}

// Loopback reports whether only this machine can reach a host.
func Loopback(host string) bool {
	return host == "localhost" || net.ParseIP(strings.Trim(host, "[]")).IsLoopback()
}
