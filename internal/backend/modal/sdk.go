package modal

import (
	"context"
	"errors"
	"io"
	"log/slog"

	sdk "github.com/modal-labs/modal-client/go"
)

const appName = "herma"

var errNoSnapshot = errors.New("the snapshot has expired")

// service and sandbox are the calls that herma makes. Modal's wire protocol is
// not public, so the tests' stand-in takes their place.
type service interface {
	check(ctx context.Context) error
	// create starts a sandbox from a snapshot, or from the image if that is "".
	create(ctx context.Context, image, snapshot string, params *sdk.SandboxCreateParams) (sandbox, error)
	close()
}

type sandbox interface {
	alive(ctx context.Context) (bool, error)
	exec(ctx context.Context, args []string) (streams, error)
	snapshot(ctx context.Context) (string, error)
	terminate(ctx context.Context) error
}

type streams struct {
	stdin          io.WriteCloser
	stdout, stderr io.ReadCloser
}

type sdkService struct{ client *sdk.Client }

func dial(params sdk.ClientParams) (service, error) {
	params.Logger = slog.New(slog.DiscardHandler) // its own would write among the command's output
	client, err := sdk.NewClientWithOptions(&params)
	if err != nil {
		return nil, err
	}
	return sdkService{client}, nil
}

func notFound(err error) bool { return errors.As(err, new(sdk.NotFoundError)) }

func (s sdkService) check(ctx context.Context) error {
	if _, err := s.client.Apps.FromName(ctx, appName, nil); !notFound(err) {
		return err
	}
	return nil
}

func (s sdkService) create(ctx context.Context, name, snapshot string, params *sdk.SandboxCreateParams) (sandbox, error) {
	app, err := s.client.Apps.FromName(ctx, appName, &sdk.AppFromNameParams{CreateIfMissing: true})
	if err != nil {
		return nil, err
	}
	image := s.client.Images.FromRegistry(name, nil)
	if snapshot != "" {
		if image, err = s.client.Images.FromID(ctx, snapshot, nil); notFound(err) {
			return nil, errNoSnapshot
		} else if err != nil {
			return nil, err
		}
	}
	box, err := s.client.Sandboxes.Create(ctx, app, image, params)
	if err != nil {
		return nil, err
	}
	return sdkSandbox{box}, nil
}

func (s sdkService) close() { s.client.Close() }

type sdkSandbox struct{ box *sdk.Sandbox }

func (s sdkSandbox) alive(ctx context.Context) (bool, error) {
	status, err := s.box.Poll(ctx, nil)
	if notFound(err) {
		return false, nil
	}
	return err == nil && status == nil, err
}

func (s sdkSandbox) exec(ctx context.Context, args []string) (streams, error) {
	process, err := s.box.Exec(ctx, args, &sdk.SandboxExecParams{Stdout: sdk.Pipe, Stderr: sdk.Pipe})
	if err != nil {
		return streams{}, err
	}
	return streams{process.Stdin, process.Stdout, process.Stderr}, nil
}

func (s sdkSandbox) snapshot(ctx context.Context) (string, error) {
	image, err := s.box.SnapshotFilesystem(ctx, nil)
	if err != nil {
		return "", err
	}
	return image.ImageID, nil
}

func (s sdkSandbox) terminate(ctx context.Context) error {
	if _, err := s.box.Terminate(ctx, nil); !notFound(err) {
		return err
	}
	return nil
}
