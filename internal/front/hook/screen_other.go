//go:build !darwin

package hook

func outputPath() string { return "/proc/self/fd/1" }
