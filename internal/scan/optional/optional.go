// Package optional installs the outside programs that herma can use: only those
// on its own list, only verified, and only into the home.
package optional

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"runtime"
	"strings"
	"time"

	"github.com/herma-guard/herma/internal/atomicfile"
)

// Program is one entry of the list.
type Program struct {
	Name    string
	Version string
	Purpose string
	// Source is the project's repository. Its releases hold the archives, checksums.txt, and cosign's signature of that.
	Source string
}

// Tirith is the command scanner.
var Tirith = Program{Name: "tirith", Version: "0.4.2", Purpose: "more checks on URLs, packages and commands", Source: "https://github.com/sheeki03/tirith"}

// Path is where a program goes.
func (p Program) Path(home string) string { return filepath.Join(home, "bin", p.Name) }

// ByHand says how to install a program without herma.
func (p Program) ByHand(home string) string {
	return "download it from " + p.Source + "/releases, and put it on PATH or at " + p.Path(home)
}

// Archive names the release's file for this machine.
func (p Program) Archive() (string, error) {
	cpu := map[string]string{"amd64": "x86_64", "arm64": "aarch64"}[runtime.GOARCH]
	system := map[string]string{"linux": "unknown-linux-gnu", "darwin": "apple-darwin"}[runtime.GOOS]
	if cpu == "" || system == "" {
		return "", fmt.Errorf("herma cannot install %s on %s/%s", p.Name, runtime.GOOS, runtime.GOARCH)
	}
	return p.Name + "-" + cpu + "-" + system + ".tar.gz", nil
}

const (
	maxDownload = 256 << 20
	timeout     = 5 * time.Minute
)

// Install downloads and verifies a program, and reports whether its signature was checked too. On any failure nothing changes.
func (p Program) Install(ctx context.Context, home string, client *http.Client) (signed bool, err error) {
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	name, err := p.Archive()
	if err != nil {
		return false, err
	}
	for _, place := range []string{filepath.Dir(p.Path(home)), p.Path(home)} {
		if _, err := os.Readlink(place); err == nil {
			return false, fmt.Errorf("%s is a link, and herma installs nothing outside its home", place)
		}
	}
	checksums, err := p.download(ctx, client, "checksums.txt")
	if err != nil {
		return false, err
	}
	if signed, err = p.verifySignature(ctx, client, checksums); err != nil {
		return false, err
	}
	archive, err := p.download(ctx, client, name)
	if err != nil {
		return false, err
	}
	if sum := fmt.Sprintf("%x", sha256.Sum256(archive)); !isListed(string(checksums), sum, name) {
		return false, fmt.Errorf("%s has the SHA-256 %s, which is not its checksum in checksums.txt; nothing was installed", name, sum)
	}
	program, err := p.extract(archive)
	if err == nil {
		err = atomicfile.MkdirAll(filepath.Dir(p.Path(home)), 0o700)
	}
	if err == nil {
		err = atomicfile.Write(p.Path(home), program, 0o755)
	}
	return signed, err
}

func (p Program) download(ctx context.Context, client *http.Client, name string) ([]byte, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, p.Source+"/releases/download/v"+p.Version+"/"+name, nil)
	if err != nil {
		return nil, err
	}
	response, err := client.Do(request)
	if err != nil {
		return nil, fmt.Errorf("cannot download %s: %w", name, err)
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return nil, fmt.Errorf("cannot download %s: %s", name, response.Status)
	}
	if response.Request.URL.Scheme != request.URL.Scheme {
		return nil, fmt.Errorf("the download of %s was redirected to %s", name, response.Request.URL.Scheme)
	}
	data, err := readAll(response.Body)
	if err != nil {
		return nil, fmt.Errorf("the download of %s broke off: %w", name, err)
	}
	return data, nil
}

func readAll(from io.Reader) ([]byte, error) {
	data, err := io.ReadAll(io.LimitReader(from, maxDownload+1))
	if len(data) > maxDownload {
		return nil, errors.New("it is larger than 256 MiB")
	}
	return data, err
}

func isListed(checksums, sum, name string) bool {
	for line := range strings.Lines(checksums) {
		if fields := strings.Fields(line); len(fields) == 2 && strings.EqualFold(fields[0], sum) && path.Base(strings.TrimPrefix(fields[1], "*")) == name {
			return true
		}
	}
	return false
}

// verifySignature uses cosign if it is installed. Then a missing signature is a failure too.
func (p Program) verifySignature(ctx context.Context, client *http.Client, checksums []byte) (bool, error) {
	cosign, _ := exec.LookPath("cosign") // without it, the checksum has to do
	if cosign == "" {
		return false, nil
	}
	dir, err := os.MkdirTemp("", "herma-verify")
	if err != nil {
		return false, err
	}
	defer os.RemoveAll(dir)
	err = os.WriteFile(filepath.Join(dir, "checksums.txt"), checksums, 0o600)
	for _, name := range []string{"checksums.txt.sig", "checksums.txt.pem"} {
		data, downloadErr := p.download(ctx, client, name)
		err = errors.Join(err, downloadErr, os.WriteFile(filepath.Join(dir, name), data, 0o600))
	}
	if err != nil {
		return false, err
	}
	verify := exec.CommandContext(ctx, cosign, "verify-blob", "--signature", "checksums.txt.sig", "--certificate", "checksums.txt.pem",
		"--certificate-identity-regexp", "^"+strings.ReplaceAll(p.Source, ".", `\.`)+`/\.github/workflows/`,
		"--certificate-oidc-issuer", "https://token.actions.githubusercontent.com", "checksums.txt")
	verify.Dir = dir
	if out, err := verify.CombinedOutput(); err != nil {
		return false, fmt.Errorf("cosign does not accept the release's signature, so nothing was installed: %w: %.300s", err, out)
	}
	return true, nil
}

// extract returns the program's bytes. No name in the archive is ever used as a path.
func (p Program) extract(archive []byte) ([]byte, error) {
	unzipped, err := gzip.NewReader(bytes.NewReader(archive))
	if err != nil {
		return nil, err
	}
	for members := tar.NewReader(unzipped); ; {
		header, err := members.Next()
		if err != nil {
			return nil, fmt.Errorf("the archive holds no program named %s: %w", p.Name, err)
		}
		if header.Typeflag == tar.TypeReg && path.Base(header.Name) == p.Name {
			return readAll(members)
		}
	}
}

// InstallOnFirstUse is [Program.Install] for when nobody has asked for it by name. After a failure it waits a day.
func (p Program) InstallOnFirstUse(ctx context.Context, home string, allowed bool, client *http.Client) error {
	if !allowed {
		return fmt.Errorf("%s is not installed, and security.allow_lazy_installs is false; run herma tools install %s, or %s", p.Name, p.Name, p.ByHand(home))
	}
	marker := filepath.Join(home, "."+p.Name+"-install-failed")
	if info, err := os.Stat(marker); err == nil && time.Since(info.ModTime()) < 24*time.Hour {
		return fmt.Errorf("%s could not be installed earlier today; try again with herma tools install %s", p.Name, p.Name)
	}
	_, err := p.Install(ctx, home, client)
	if err != nil && ctx.Err() == nil && atomicfile.MkdirAll(home, 0o700) == nil {
		_ = atomicfile.Write(marker, nil, 0o600) // without it, the next run merely tries again
	}
	return err
}
