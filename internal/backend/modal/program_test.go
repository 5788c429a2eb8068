//go:build unix

package modal_test

import (
	"context"
	"crypto/rand"
	"errors"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	pb "github.com/modal-labs/modal-client/go/proto/modal_proto"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/status"

	"github.com/herma-guard/herma/internal/backend"
	"github.com/herma-guard/herma/internal/backend/backendtest"
	"github.com/herma-guard/herma/internal/backend/modal"
	"github.com/herma-guard/herma/internal/backend/modal/sdk"
	"github.com/herma-guard/herma/internal/backend/remote"
)

func TestMain(m *testing.M) {
	if len(os.Args) == 2 && strings.HasPrefix(os.Args[1], "protocol-") {
		os.Exit(modal.Main(sdk.Dial))
	}
	os.Exit(m.Run())
}

func self(t *testing.T) string {
	path, err := os.Executable()
	if err != nil {
		t.Fatal(err)
	}
	return path
}

func placeWith(t *testing.T, program string, environ ...string) *modal.Place {
	cfg := backendtest.Settings(t, slices.Concat(environ, []string{"TERMINAL_CONTAINER_PERSISTENT=false"})...)
	return modal.WithProgram(cfg, remote.Options{Session: rand.Text()}, program)
}

// controlPlane answers the one call that checks a token, in the SDK's own protocol.
type controlPlane struct {
	pb.UnimplementedModalClientServer
	waiting chan context.Context
}

func listen(t *testing.T) *controlPlane {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	plane, server := &controlPlane{waiting: make(chan context.Context, 1)}, grpc.NewServer()
	pb.RegisterModalClientServer(server, plane)
	go func() { _ = server.Serve(listener) }()
	t.Cleanup(server.Stop)
	t.Setenv("HOME", t.TempDir())
	t.Setenv("MODAL_SERVER_URL", "http://"+listener.Addr().String())
	return plane
}

func (*controlPlane) AuthTokenGet(context.Context, *pb.AuthTokenGetRequest) (*pb.AuthTokenGetResponse, error) {
	return pb.AuthTokenGetResponse_builder{Token: "made-up"}.Build(), nil
}

func (c *controlPlane) AppGetOrCreate(ctx context.Context, _ *pb.AppGetOrCreateRequest) (*pb.AppGetOrCreateResponse, error) {
	switch secret := metadata.ValueFromIncomingContext(ctx, "x-modal-token-secret"); {
	case slices.Contains(secret, "right"):
		return nil, status.Error(codes.NotFound, "no such app")
	case slices.Contains(secret, "slow"):
		c.waiting <- ctx
		<-ctx.Done()
	}
	return nil, status.Error(codes.Unauthenticated, "token not found")
}

func TestTheProgramGivesTheSDKTheToken(t *testing.T) {
	listen(t)
	if _, err := placeWith(t, self(t), "MODAL_TOKEN_ID=a", "MODAL_TOKEN_SECRET=right").Check(t.Context()); err != nil {
		t.Error(err)
	}
	_, err := placeWith(t, self(t), "MODAL_TOKEN_ID=a", "MODAL_TOKEN_SECRET=wrong").Check(t.Context())
	if err == nil || !strings.Contains(err.Error(), "token not found") {
		t.Errorf("got %v", err)
	}
}

func TestCancellingReachesModal(t *testing.T) {
	plane, place := listen(t), placeWith(t, self(t), "MODAL_TOKEN_ID=a", "MODAL_TOKEN_SECRET=slow")
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	started := make(chan error, 1)
	go func() { started <- place.Start(ctx) }()
	select {
	case call := <-plane.waiting:
		cancel()
		<-call.Done()
	case err := <-started:
		t.Fatal(err)
	}
	if err := errors.Join(<-started, place.Stop(t.Context())); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}

func TestAProgramOfAnotherReleaseIsRefused(t *testing.T) {
	listen(t)
	program := filepath.Join(t.TempDir(), "herma-modal")
	if err := os.WriteFile(program, []byte("#!/bin/sh\nexec \"$SELF\" \"$1-and-a-half\"\n"), 0o700); err != nil {
		t.Fatal(err)
	}
	t.Setenv("SELF", self(t))
	_, err := placeWith(t, program, "MODAL_TOKEN_ID=a", "MODAL_TOKEN_SECRET=right").Check(t.Context())
	if err == nil || !strings.Contains(err.Error(), "of the same release") {
		t.Errorf("got %v", err)
	}
}

func TestAMissingProgramIsNamedAndNotSoughtOnPath(t *testing.T) {
	dir := t.TempDir()
	if err := os.Symlink(self(t), filepath.Join(dir, "herma-modal")); err != nil {
		t.Fatal(err)
	}
	t.Setenv("PATH", dir)
	_, err := modal.New(backendtest.Settings(t, "MODAL_TOKEN_ID=a", "MODAL_TOKEN_SECRET=b"), remote.Options{})
	if err == nil || !strings.Contains(err.Error(), "needs herma-modal") {
		t.Errorf("got %v", err)
	}
}

func TestLive(t *testing.T) {
	environ := backendtest.Live(t, "MODAL_TOKEN_ID", "MODAL_TOKEN_SECRET")
	backendtest.Suite{NoPTY: true, Open: func(t *testing.T) backend.Backend {
		return remote.New(placeWith(t, self(t), environ...), remote.Options{})
	}}.Run(t)
}
