package platform

import (
	"context"
	"errors"
	"net/http"
)

// Unattended is the part of an [Adapter] that a program calls, not a person:
// it has no buttons or edits.
type Unattended struct{}

// MaxButtons implements [Adapter].
func (Unattended) MaxButtons() int { return 0 }

// Ask implements [Adapter].
func (Unattended) Ask(_ context.Context, to Chat, _ string, _ []Button) (Sent, error) {
	return Sent{}, errors.New(to.Platform + ": nobody is there to ask")
}

// Update implements [Adapter].
func (Unattended) Update(_ context.Context, sent Sent, _ string) error {
	return errors.New(sent.Chat.Platform + ": a reply cannot be changed")
}

// Download implements [Adapter].
func (Unattended) Download(ctx context.Context, client *http.Client, m Media) ([]byte, error) {
	if m.Data != nil {
		return m.Data, nil
	}
	return Fetch(ctx, client, m.URL, "")
}
