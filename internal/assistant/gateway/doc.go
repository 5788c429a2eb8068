// Package gateway joins chat platforms, webhooks and the API to the agent.
//
// A message is admitted (package access), recorded (package ledger) and queued
// in its session, whose guard asks its questions in the chat (package desk).
// The gateway has no rules about commands: those are the guard's.
package gateway
