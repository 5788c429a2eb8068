package docker

import (
	"cmp"
	"context"
	"encoding/base64"
	"encoding/json"
	"os/exec"
	"strings"

	"github.com/moby/moby/api/types/registry"
)

// hub is the name under which Docker Hub's login is stored.
const hub = "https://index.docker.io/v1/"

func registryOf(image string) string {
	host, _, named := strings.Cut(image, "/")
	if !named || host == "docker.io" || host == "index.docker.io" || host != "localhost" && !strings.ContainsAny(host, ".:") {
		return hub
	}
	return host
}

// login returns what `docker login` stored for an image's registry, or "": a public image needs none.
func login(ctx context.Context, settings clientConfig, image string) string {
	host := registryOf(image)
	stored, ok := settings.Auths[host]
	if !ok {
		stored = settings.Auths["https://"+host]
	}
	auth := registry.AuthConfig{ServerAddress: host, IdentityToken: stored.IdentityToken}
	auth.Username, auth.Password, _ = strings.Cut(string(stored.Auth), ":")
	if helper := cmp.Or(settings.CredHelpers[host], settings.CredsStore); helper != "" {
		askHelper(ctx, helper, &auth)
	}
	if auth.Username+auth.IdentityToken == "" {
		return ""
	}
	data, _ := json.Marshal(auth) // only strings
	return base64.URLEncoding.EncodeToString(data)
}

func askHelper(ctx context.Context, helper string, auth *registry.AuthConfig) {
	command := exec.CommandContext(ctx, "docker-credential-"+helper, "get")
	command.Stdin = strings.NewReader(auth.ServerAddress)
	var found struct{ Username, Secret string }
	switch out, err := command.Output(); {
	case err != nil || json.Unmarshal(out, &found) != nil: // it knows no login
	case found.Username == "<token>":
		auth.IdentityToken = found.Secret
	default:
		auth.Username, auth.Password = found.Username, found.Secret
	}
}
