package config

// Value is a part of some other YAML file that people write, read with the care and the limits of config.yaml.
type Value struct{ node *node }

// ParseDocument reads a file of at most 1 MiB into a mapping. Its error is an [Error].
func ParseDocument(path string, data []byte) (Value, error) {
	root, err := parseConfig(file{path: path, data: data})
	return Value{root}, err
}

// Key returns the name of an entry of a mapping.
func (v Value) Key() string { return v.node.key }

// Line returns where the value stands.
func (v Value) Line() int { return v.node.line }

// Errorf returns an [Error] at the value.
func (v Value) Errorf(format string, args ...any) error { return v.node.errorf(format, args...) }

// Text returns a scalar as it is written.
func (v Value) Text() (text string, ok bool) { return v.node.text, v.node.isScalar() }

// Entries returns those of a mapping.
func (v Value) Entries() (entries []Value, ok bool) { return values(v.node.children), v.node.isMap() }

// Items returns those of a list. Nothing is an empty list, and any other value a list of one.
func (v Value) Items() []Value {
	if v.node.isNull() || v.node.isList() {
		return values(v.node.children)
	}
	return []Value{v}
}

func values(nodes []*node) []Value {
	all := make([]Value, len(nodes))
	for i, n := range nodes {
		all[i] = Value{n}
	}
	return all
}
