package remote

import (
	"bytes"
	"context"
	"crypto/rand"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
)

const maxCredential = 16 << 20

func (b *Backend) syncCredentials(ctx context.Context) error {
	if b.traits.Stage == "" && !b.traits.Upload {
		return nil
	}
	files, err := b.options.readCredentials()
	if err != nil {
		return err
	}
	if b.traits.Upload {
		return b.upload(ctx, files)
	}
	if err := stage(b.traits.Stage, files); err != nil {
		return fmt.Errorf("copying the credential files: %w", err)
	}
	return nil
}

// readCredentials returns the contents of the files that exist, by name.
func (o Options) readCredentials() (map[string][]byte, error) {
	if o.Credentials == nil {
		return nil, nil
	}
	files := map[string][]byte{}
	for _, file := range o.Credentials() {
		info, err := os.Stat(file.HostPath)
		switch {
		case errors.Is(err, fs.ErrNotExist):
			continue
		case err != nil:
		case !filepath.IsLocal(file.Name):
			err = errors.New("its name leaves the home")
		case !info.Mode().IsRegular() || info.Size() > maxCredential:
			err = fmt.Errorf("it is not a regular file of at most %d MiB", maxCredential>>20)
		default:
			files[path.Clean(filepath.ToSlash(file.Name))], err = os.ReadFile(file.HostPath)
		}
		if err != nil {
			return nil, fmt.Errorf("credential file %q: %w", file.Name, err)
		}
	}
	return files, nil
}

// upload makes ~/.hermes there hold these files, and none that it sent before.
func (b *Backend) upload(ctx context.Context, files map[string][]byte) error {
	for name := range b.uploaded {
		if _, wanted := files[name]; !wanted {
			if _, err := script(ctx, b.run, "rm -f "+quote(b.credentialPath(name)), nil, 0); err != nil {
				return fmt.Errorf("removing credential file %q: %w", name, err)
			}
			delete(b.uploaded, name)
		}
	}
	if b.uploaded == nil {
		b.uploaded = map[string][32]byte{}
	}
	for name, data := range files {
		if sum := sha256.Sum256(data); sum != b.uploaded[name] {
			b.uploaded[name] = [32]byte{}
			if _, err := script(ctx, b.run, "umask 077; "+writeText(b.credentialPath(name), data), data, 0); err != nil {
				return fmt.Errorf("sending credential file %q: %w", name, err)
			}
			b.uploaded[name] = sum
		}
	}
	return nil
}

func (b *Backend) credentialPath(name string) string { return path.Join(b.info.Home, ".hermes", name) }

// stage makes a folder hold exactly these files. Mounting a folder of copies,
// and not each file, lets a running container see a new or a renewed one.
// Any user there may read them; on the host the folder's parent is private.
func stage(dir string, files map[string][]byte) error {
	root, err := os.OpenRoot(dir)
	if err != nil {
		return err
	}
	defer root.Close()
	err = fs.WalkDir(root.FS(), ".", func(name string, entry fs.DirEntry, err error) error {
		if _, wanted := files[name]; err != nil || wanted || entry.IsDir() {
			return err
		}
		return root.RemoveAll(name)
	})
	if err != nil {
		return err
	}
	for name, data := range files {
		if old, err := root.ReadFile(name); err == nil && bytes.Equal(old, data) {
			continue
		}
		// Written beside the folder, where another process's sweep does not look.
		temporary := filepath.Join(filepath.Dir(dir), "."+rand.Text())
		err := errors.Join(root.MkdirAll(path.Dir(name), 0o755), os.WriteFile(temporary, data, 0o600), os.Chmod(temporary, 0o644))
		if err == nil {
			err = os.Rename(temporary, filepath.Join(dir, name))
		}
		if err != nil {
			return errors.Join(err, os.RemoveAll(temporary))
		}
	}
	return nil
}
