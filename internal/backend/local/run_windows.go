package local

import (
	"context"
	"errors"

	"github.com/herma-guard/herma/internal/backend"
)

func (b *Backend) run(context.Context, backend.Command) (int, error) {
	return -1, errors.New("running commands locally is not available on Windows; use WSL or another backend")
}
