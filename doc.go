// Package herma is a safety layer for AI agents.
//
// Make one [Guard] for each session with [New]. Then [Guard.Run] takes a command
// along the whole path: it reads what the command would do, refuses the
// catastrophic, asks your [Approver] about the dangerous, keeps what would be
// destroyed, runs it in the kernel sandbox, redacts its output and records the
// decision. [Guard.Check] and its kin only decide.
//
// Settings come from the user's Hermes home, and every edit to them takes
// effect at once. A Guard is safe for concurrent use.
//
// On Linux the sandbox starts by running the current program again, and takes
// over before main. That needs nothing from you.
package herma
