package sandbox

import "strings"

// Caches returns the variables that lead what tools download and build to one folder.
func Caches(dir string) (environ []string) {
	for _, variable := range [...]string{
		"XDG_CACHE_HOME=", "GOCACHE=/go-build", "GOPATH=/go", "GOMODCACHE=/go/pkg/mod", "npm_config_cache=/npm", "PNPM_HOME=/pnpm",
		"YARN_CACHE_FOLDER=/yarn", "YARN_GLOBAL_FOLDER=/yarn-berry", "BUN_INSTALL_CACHE_DIR=/bun", "PIP_CACHE_DIR=/pip", "UV_CACHE_DIR=/uv",
		"UV_TOOL_DIR=/uv-tools", "CARGO_HOME=/cargo", "GRADLE_USER_HOME=/gradle", "NUGET_PACKAGES=/nuget",
	} {
		environ = append(environ, strings.Replace(variable, "=", "="+dir, 1))
	}
	return environ
}
