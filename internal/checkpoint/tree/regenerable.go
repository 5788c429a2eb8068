package tree

import (
	"io"
	"os"
	"path"
	"syscall"
)

// Regenerable reports whether a tool makes this folder again, going by the tool's own marks, and says how.
func Regenerable(dir string) (howToRebuild string, ok bool) {
	if info, err := os.Lstat(dir); err != nil || !info.IsDir() {
		return "", false
	}
	return regenerable(dir, func(name string) bool { return exists(dir + "/" + name) })
}

func regenerable(dir string, holds func(name string) bool) (how string, ok bool) {
	beside := func(name string) bool { return exists(path.Dir(dir) + "/" + name) }
	switch name := path.Base(dir); {
	case name == "node_modules" && beside("package.json"):
		for _, tool := range [][2]string{{"pnpm-lock.yaml", "pnpm"}, {"yarn.lock", "yarn"}, {"bun.lock", "bun"}, {"bun.lockb", "bun"}} {
			if beside(tool[0]) {
				return tool[1] + " install", true
			}
		}
		return "npm install", true
	case name == "__pycache__":
		return "Python writes it again", true
	case holds(".git"): // someone works here
	case holds("pyvenv.cfg") && isOnlyEnvironment(dir):
		if beside("uv.lock") {
			return "uv sync", true
		}
		return "python -m venv, then install the requirements", true
	case holds("CACHEDIR.TAG") && isCacheTag(dir+"/CACHEDIR.TAG"):
		if beside("Cargo.toml") {
			return "cargo build", true
		}
		return "run the tool that made it", true
	}
	return "", false
}

func exists(name string) bool {
	_, err := os.Lstat(name)
	return err == nil
}

// isOnlyEnvironment tells a virtual environment from a folder of work in which someone ran "python -m venv .".
func isOnlyEnvironment(dir string) bool {
	entries, err := os.ReadDir(dir)
	for _, entry := range entries {
		switch name := entry.Name(); name {
		case "pyvenv.cfg", "CACHEDIR.TAG", "bin", "lib", "lib64", "include", "share", "etc", "man", "Lib", "Scripts", "Include", ".gitignore", ".lock", ".DS_Store":
		default:
			return false
		}
	}
	return err == nil
}

// isCacheTag follows https://bford.info/cachedir/.
func isCacheTag(name string) bool {
	const signature = "Signature: 8a477f597d28d172789f06886806bc55"
	return string(ReadStart(name, int64(len(signature)))) == signature
}

// ReadStart returns up to most bytes of a regular file, and nothing for anything else.
func ReadStart(name string, most int64) []byte {
	f, err := os.OpenFile(name, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return nil
	}
	defer f.Close()
	info, err := f.Stat()
	if err != nil || !info.Mode().IsRegular() {
		return nil
	}
	data := make([]byte, min(most, info.Size()))
	n, _ := io.ReadFull(f, data)
	return data[:n]
}
