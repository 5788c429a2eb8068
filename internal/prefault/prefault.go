// Package prefault has a spare processor map the heap's first pages while the other packages are
// initialised. Each would otherwise cost a page fault, and together those are a tenth of herma's start.
package prefault
