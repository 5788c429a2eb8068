package config

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"

	"github.com/herma-guard/herma/internal/textfile"
)

const maxFileBytes = 1 << 20

// file is the content of one file. A missing file is an empty one.
type file struct {
	path string
	data []byte
}

func (f file) text() (string, error) {
	if len(f.data) > maxFileBytes {
		return "", &Error{File: f.path, Cause: "it is larger than 1 MiB"}
	}
	text, err := textfile.Decode(f.data)
	if err != nil {
		before, _, _ := strings.Cut(text, "\x00")
		return "", position{f.path, 1 + countLines(before)}.errorf("%v", err)
	}
	return text, nil
}

// The files that make up a configuration.
const (
	userConfig = iota
	fallbackEnv
	userEnv
	teamConfig
	namedConfig
	namedEnv
	systemConfig
	systemEnv
	fileCount
)

type files [fileCount]file

func filePaths(home Home, environ []string) (paths [fileCount]string) {
	paths[userConfig] = home.ConfigFile()
	paths[userEnv] = home.EnvFile()
	paths[fallbackEnv] = filepath.Join(home.Dir, ".op.env")
	paths[teamConfig] = home.TeamPolicyFile()
	named, system := managedDirs(environ)
	if named != "" {
		paths[namedConfig], paths[namedEnv] = filepath.Join(named, configName), filepath.Join(named, envName)
	}
	if system != "" {
		paths[systemConfig], paths[systemEnv] = filepath.Join(system, configName), filepath.Join(system, envName)
	}
	return paths
}

func readFiles(home Home, environ []string) (files, error) { return readAll(filePaths(home, environ)) }

func readAll(paths [fileCount]string) (all files, err error) {
	for i, path := range paths {
		if path == "" {
			continue
		}
		if all[i], err = readFile(path); err != nil {
			return files{}, err
		}
	}
	return all, nil
}

func readFile(path string) (file, error) {
	data, err := readBounded(path)
	if errors.Is(err, fs.ErrNotExist) {
		if _, err := os.Lstat(path); err == nil {
			return file{}, &Error{File: path, Cause: "it is a link to a file that does not exist"}
		}
		return file{path: path}, nil
	}
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		err = pathErr.Err
	}
	if err != nil {
		return file{}, &Error{File: path, Cause: "cannot be read: " + err.Error()}
	}
	return file{path, data}, nil
}

func readBounded(path string) ([]byte, error) {
	// Without O_NONBLOCK, opening a FIFO would wait for ever.
	f, err := os.OpenFile(path, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	info, err := f.Stat()
	switch {
	case err != nil:
		return nil, err
	case isNullDevice(info):
		return nil, nil
	case !info.Mode().IsRegular():
		return nil, errors.New("it is not a regular file")
	case info.Size() > maxFileBytes:
		return nil, errors.New("it is larger than 1 MiB")
	}
	data := make([]byte, info.Size())
	_, err = io.ReadFull(f, data)
	return data, err
}

// isNullDevice spots a file that a container or a sandbox has masked.
func isNullDevice(info fs.FileInfo) bool {
	if info.Mode()&fs.ModeCharDevice == 0 {
		return false
	}
	null, err := os.Stat(os.DevNull)
	return err == nil && os.SameFile(info, null)
}
