// Package sdk is the modal backend's calls to Modal's SDK. Only herma-modal
// links it, since the SDK does milliseconds of work when a program starts.
package sdk

import (
	"context"
	"errors"
	"log/slog"
	"sync"

	sdk "github.com/modal-labs/modal-client/go"

	"github.com/herma-guard/herma/internal/backend/modal"
)

const appName = "herma"

type service struct {
	client *sdk.Client

	mutex  sync.Mutex
	latest *sdk.Sandbox // kept for its connection; a session has one sandbox at a time
}

// Dial connects when the service is first used.
func Dial(account modal.Account) (modal.Service, error) {
	client, err := sdk.NewClientWithOptions(&sdk.ClientParams{
		TokenID: account.TokenID, TokenSecret: account.TokenSecret, Environment: account.Environment,
		Logger: slog.New(slog.DiscardHandler), // standard output is herma's
	})
	if err != nil {
		return nil, err
	}
	return &service{client: client}, nil
}

func notFound(err error) bool { return errors.As(err, new(sdk.NotFoundError)) }

func (s *service) Check(ctx context.Context) error {
	if _, err := s.client.Apps.FromName(ctx, appName, nil); !notFound(err) {
		return err
	}
	return nil
}

func (s *service) Create(ctx context.Context, spec modal.Spec) (string, error) {
	app, err := s.client.Apps.FromName(ctx, appName, &sdk.AppFromNameParams{CreateIfMissing: true})
	if err != nil {
		return "", err
	}
	image := s.client.Images.FromRegistry(spec.Image, nil)
	if spec.Snapshot != "" {
		if image, err = s.client.Images.FromID(ctx, spec.Snapshot, nil); notFound(err) {
			return "", modal.ErrNoSnapshot
		} else if err != nil {
			return "", err
		}
	}
	box, err := s.client.Sandboxes.Create(ctx, app, image, params(spec))
	if err != nil {
		return "", err
	}
	s.mutex.Lock()
	defer s.mutex.Unlock()
	s.latest = box
	return box.SandboxID, nil
}

func params(spec modal.Spec) *sdk.SandboxCreateParams {
	return &sdk.SandboxCreateParams{
		CPU: spec.CPU, CPULimit: spec.CPU, MemoryMiB: spec.MemoryMiB, MemoryLimitMiB: spec.MemoryMiB,
		Timeout: spec.Timeout, IdleTimeout: spec.IdleTimeout,
		Command: []string{"sleep", "infinity"}, BlockNetwork: spec.BlockNetwork,
		Tags: map[string]string{"herma.session": spec.Session},
	}
}

func (s *service) sandbox(ctx context.Context, id string) (_ *sdk.Sandbox, err error) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	if s.latest == nil || s.latest.SandboxID != id {
		s.latest, err = s.client.Sandboxes.FromID(ctx, id, nil)
	}
	return s.latest, err
}

func (s *service) Alive(ctx context.Context, id string) (bool, error) {
	box, err := s.sandbox(ctx, id)
	if err != nil {
		return false, err
	}
	status, err := box.Poll(ctx, nil)
	if notFound(err) {
		return false, nil
	}
	return err == nil && status == nil, err
}

func (s *service) Exec(ctx context.Context, id string, args []string) (modal.Streams, error) {
	box, err := s.sandbox(ctx, id)
	if err != nil {
		return modal.Streams{}, err
	}
	process, err := box.Exec(ctx, args, &sdk.SandboxExecParams{Stdout: sdk.Pipe, Stderr: sdk.Pipe})
	if err != nil {
		return modal.Streams{}, err
	}
	return modal.Streams{Stdin: process.Stdin, Stdout: process.Stdout, Stderr: process.Stderr}, nil
}

func (s *service) Snapshot(ctx context.Context, id string) (string, error) {
	box, err := s.sandbox(ctx, id)
	if err != nil {
		return "", err
	}
	image, err := box.SnapshotFilesystem(ctx, &sdk.SandboxSnapshotFilesystemParams{Timeout: modal.SnapshotTimeout, TTL: modal.SnapshotLife})
	if err != nil {
		return "", err
	}
	return image.ImageID, nil
}

func (s *service) Terminate(ctx context.Context, id string) error {
	box, err := s.sandbox(ctx, id)
	if err != nil {
		return err
	}
	if _, err := box.Terminate(ctx, nil); !notFound(err) {
		return err
	}
	return nil
}
