package config

import (
	"encoding/json"
	"strings"
	"time"

	"github.com/herma-guard/herma/internal/setting"
)

// Schema is a JSON Schema, of as much of draft 7 as the settings need.
type Schema struct {
	Draft       string             `json:"$schema,omitempty"`
	Ref         string             `json:"$ref,omitempty"`
	Title       string             `json:"title,omitempty"`
	Description string             `json:"description,omitempty"`
	Default     json.RawMessage    `json:"default,omitempty"`
	Types       []string           `json:"type,omitempty"`
	Enum        []json.RawMessage  `json:"enum,omitempty"`
	Pattern     string             `json:"pattern,omitempty"`
	Minimum     *float64           `json:"minimum,omitempty"`
	Maximum     *float64           `json:"maximum,omitempty"`
	AnyOf       []*Schema          `json:"anyOf,omitempty"`
	Items       *Schema            `json:"items,omitempty"`
	Required    []string           `json:"required,omitempty"`
	Properties  map[string]*Schema `json:"properties,omitempty"`
	Others      *Schema            `json:"additionalProperties,omitempty"`
	Definitions map[string]*Schema `json:"definitions,omitempty"`
}

// NewSchema describes config.yaml, with the meaning that describe gives a key. It allows other keys, since Hermes has hundreds.
func NewSchema(describe func(key string) string) *Schema {
	root := schemaOfKeys(new(Config).keys(), describe)
	root.Draft, root.Title = "http://json-schema.org/draft-07/schema#", "herma's config.yaml"
	unset := &Schema{Types: []string{"string", "null"}, Pattern: `\$\{.+\}`}
	root.Definitions = map[string]*Schema{
		"unset":  unset,
		"switch": {AnyOf: []*Schema{typed("boolean"), {Enum: rawJSON("0", "1")}, matching("^(true|True|TRUE|false|False|FALSE|yes|Yes|YES|no|No|NO|on|On|ON|off|Off|OFF|0|1)$"), defined("unset")}},
		"text":   typed("string", "number", "boolean", "null"),
		"list":   {AnyOf: []*Schema{arrayOf(defined("text")), matching(`^\s*\[`), defined("unset")}},
		"names":  {AnyOf: []*Schema{arrayOf(defined("text")), defined("text")}},
	}
	return root
}

func schemaOfKeys(keys []key, describe func(string) string) *Schema {
	root := typed("object", "null")
	for _, k := range keys {
		if !k.inFile() {
			continue
		}
		s := root
		for part := range strings.SplitSeq(k.name, ".") {
			if s.Properties == nil {
				s.Properties = map[string]*Schema{}
			}
			if s.Properties[part] == nil {
				s.Properties[part] = typed("object", "null")
			}
			s = s.Properties[part]
		}
		if *s = *schemaOf(k.value); s.Ref != "" && (describe != nil || k.preset != "") { // draft 7 ignores what stands beside one
			*s = Schema{AnyOf: []*Schema{{Ref: s.Ref}}}
		}
		if describe != nil {
			s.Description = describe(k.name)
		}
		if k.preset != "" {
			s.Default = appendJSON(nil, plain(k.preset))
		}
	}
	return root
}

// schemaOf allows anything for a kind of value that it does not know.
func schemaOf(v value) *Schema {
	switch v := v.(type) {
	case flag, enabledValue:
		return defined("switch")
	case either:
		return words(v.off, v.on)
	case interface{ choices() []string }:
		return words(v.choices()...)
	case modeValue:
		return &Schema{AnyOf: append(words(string(ModeSmart), string(ModeManual), string(ModeOff)).AnyOf, defined("switch"))}
	case strangersValue:
		return words(string(setting.StrangersPair), string(setting.StrangersIgnore), string(setting.StrangersDecline))
	case amount[int]:
		return between("integer", v.least, v.most)
	case amount[int64]:
		return between("number", v.least, v.most)
	case amount[float64]:
		return between("number", v.least, v.most)
	case amount[time.Duration]:
		return between("number", v.least, v.most)
	case text, marker, trustValue:
		return defined("text")
	case texts, allowlistValue:
		return defined("list")
	case commaList:
		return defined("names")
	}
	return schemaOfCollection(v)
}

func schemaOfCollection(v value) *Schema {
	mappingOf := func(entry *Schema) *Schema { return &Schema{Types: []string{"object", "null"}, Others: entry} }
	switch v := v.(type) {
	case textMap:
		return &Schema{AnyOf: []*Schema{mappingOf(defined("text")), matching(`^\s*\{`)}}
	case hostsByName:
		return mappingOf(defined("list"))
	case listMap:
		return mappingOf(defined("names"))
	case grantsValue:
		return arrayOf(&Schema{Types: []string{"object"}, Required: []string{"rule", "targets"},
			Properties: map[string]*Schema{"rule": typed("string"), "targets": arrayOf(defined("text")), "project": typed("string")}})
	case serversValue:
		return mappingOf(schemaOfKeys(new(MCPServer).keys(), nil))
	case hooksValue:
		return arrayOf(schemaOfKeys(new(Hook).keys(), nil))
	case providersValue:
		return arrayOf(typed("object"))
	case platformsValue:
		return mappingOf(typed("object", "null"))
	case sectionValue:
		if v.scalar {
			return typed("object", "string", "null")
		}
		return typed("object", "null")
	}
	return &Schema{}
}

func (v choice[T]) choices() (all []string) {
	for _, word := range v.words {
		all = append(all, string(word))
	}
	return all
}

func typed(types ...string) *Schema   { return &Schema{Types: types} }
func defined(name string) *Schema     { return &Schema{Ref: "#/definitions/" + name} }
func matching(pattern string) *Schema { return &Schema{Types: []string{"string"}, Pattern: pattern} }
func arrayOf(item *Schema) *Schema    { return &Schema{Types: []string{"array", "null"}, Items: item} }

// words takes false for off, which is how YAML 1.1 reads it.
func words(all ...string) *Schema {
	listed := &Schema{}
	for _, word := range all {
		if listed.Enum = append(listed.Enum, appendJSON(nil, quoted(word))); word == "off" {
			listed.Enum = append(listed.Enum, rawJSON("false")...)
		}
	}
	return &Schema{AnyOf: []*Schema{listed, defined("unset")}}
}

func between(kind string, least, most float64) *Schema {
	return &Schema{AnyOf: []*Schema{{Types: []string{kind}, Minimum: &least, Maximum: &most}, matching(`^[0-9.]+$`), defined("unset")}}
}

func rawJSON(values ...string) (raw []json.RawMessage) {
	for _, value := range values {
		raw = append(raw, json.RawMessage(value))
	}
	return raw
}
