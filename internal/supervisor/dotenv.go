package supervisor

import (
	"cmp"
	"errors"
	"maps"
	"os"
	"path"
	"slices"
	"strings"

	"github.com/herma-guard/herma/internal/analyze/paths"
	"github.com/herma-guard/herma/internal/config"
	"github.com/herma-guard/herma/internal/sandbox"
	"github.com/herma-guard/herma/internal/secrets"
)

// maskDotenv shows the .env* files at the project's top with the placeholders of the variables that are bound.
func (r *run) maskDotenv() (err error) {
	bound := slices.Collect(maps.Keys(r.config.Security.Egress.Credentials))
	if len(bound) == 0 {
		return nil
	}
	main := r.project + "/.env"
	names := slices.DeleteFunc(matches(main+"*"), func(name string) bool { return !r.mayMask(name, bound) })
	unset := slices.DeleteFunc(slices.Clone(bound), func(variable string) bool { return lookUp(r.outlet.Environ, variable) != "" })
	awaitsKey := slices.ContainsFunc(names, func(name string) bool { // as in .env.example, so the person may fill it in meanwhile
		return slices.ContainsFunc(unset, func(variable string) bool { return strings.Contains(paths.ReadSettings(name), variable+"=") })
	})
	if _, err := os.Lstat(main); err != nil && awaitsKey {
		r.tree.Hidden = append(r.tree.Hidden, main)
		r.protect(main)
	}
	mask := r.placeholders(bound, names)
	for _, name := range names {
		text := paths.ReadSettings(name)
		if masked := mask.Replace(text); (masked != text || name == main && awaitsKey) && !r.isSwapped(name) {
			err = errors.Join(err, r.show(name, masked, cmp.Or(r.outlet.Dir, r.privateDir())))
		}
	}
	return err
}

// mayMask takes a link only if it leads to such a file, since the program could have made it.
func (r *run) mayMask(name string, bound []string) bool {
	target := paths.Resolve(name, true)
	if info, err := os.Lstat(target); err != nil || !info.Mode().IsRegular() || r.isHidden(name) {
		return false
	}
	return strings.HasPrefix(path.Base(target), ".env") || slices.ContainsFunc(bound, func(variable string) bool {
		value, _ := config.DotenvValue(target, variable) // then it is no such file
		return value != ""
	})
}

func (r *run) isSwapped(name string) bool {
	target := paths.Resolve(name, true)
	return slices.ContainsFunc(r.tree.Swaps, func(swap sandbox.Swap) bool { return paths.Resolve(swap.Path, true) == target })
}

// placeholders replaces each value that a bound variable has in the environment or in one of some files.
func (r *run) placeholders(bound, files []string) *strings.Replacer {
	placeholders := map[string]string{}
	for _, variable := range bound {
		values := []string{r.config.Env.Get(variable)}
		for _, name := range slices.Concat(files, []string{r.project + "/.env"}) {
			if secrets.IsSecretFile(path.Base(name)) {
				value, _ := config.DotenvValue(name, variable) // a sibling may be a script; binding has reported a bad .env
				values = append(values, value)
			}
		}
		for i, value := range values {
			if isMain := i == len(values)-1; value != "" && (isMain || secrets.WorthMasking(variable, value)) { // not the "test" of .env.test
				placeholders[value] = lookUp(r.outlet.Environ, variable)
			}
		}
	}
	var pairs []string
	for _, value := range slices.Backward(slices.Sorted(maps.Keys(placeholders))) { // before any that it starts with
		pairs = append(pairs, value, placeholders[value])
	}
	return strings.NewReplacer(pairs...)
}
