package sandbox

import "testing"

// Kernels that offer less than this machine. What they do use is real.
var (
	AsItIs            = func(*kernel) {}
	WithoutLandlock   = func(k *kernel) { k.landlock = 0; InUserNamespace(k) }
	WithOldLandlock   = func(k *kernel) { k.landlock = min(k.landlock, 2) }
	WithoutNamespaces = func(k *kernel) { k.namespaces, k.lack = noNamespaces, "no namespaces here" }
	WithNothing       = func(k *kernel) { *k = kernel{lack: "no namespaces here"} }
	InUserNamespace   = func(k *kernel) {
		if k.namespaces == mountOnly {
			k.namespaces = everyUser
		}
	}
	WithRootMappedAlone = func(k *kernel) { k.namespaces = onlyRoot }
)

// Kernel changes what a probe found.
type Kernel = func(*kernel)

// Pretend applies to the sandboxes made until the test ends.
func Pretend(t *testing.T, change Kernel) {
	findKernel = func(options *Options) kernel {
		k := probe(options)
		change(&k)
		return k
	}
	t.Cleanup(func() { findKernel = probe })
}
