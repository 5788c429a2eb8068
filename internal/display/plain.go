package display

import (
	"regexp"
	"slices"
	"strings"
	"sync"
)

// rewording turns one kind of text that Go's libraries put in errors into plain words.
type rewording struct {
	pattern *regexp.Regexp
	with    func(groups []string) string
}

func reword(pattern, with string) rewording {
	compiled := regexp.MustCompile(pattern)
	return rewording{compiled, func(groups []string) string { return compiled.ReplaceAllString(groups[0], with) }}
}

var rewordings = sync.OnceValue(func() []rewording {
	return []rewording{
		{regexp.MustCompile(`json: cannot unmarshal (\w+)(?: \S+)? into Go (?:struct field [^.\s]*\.(\S+)|value) of type ([\w.*\[\]]+(?: \{.*\})?)`), func(g []string) string {
			return strings.TrimPrefix(g[2]+": expected "+kindOf(g[3])+", found "+kindOf(g[1]), ": ")
		}},
		{regexp.MustCompile("cannot unmarshal !!(\\w+)(?: `[^`]*`)? into ([\\w.*\\[\\]]+(?: \\{.*\\})?)"), func(g []string) string {
			return "expected " + kindOf(g[2]) + ", found " + kindOf(g[1])
		}},
		reword(`yaml: (?:unmarshal errors:\s+)?(line \d+)`, "$1"),
		reword(`invalid character ('.+?') (?:looking for beginning of (?:value|object key string)|after (?:top-level value|array element|object key(?::value pair)?)|in (?:string|numeric) literal|in string escape code|in literal \w+ \(expecting '.'\))`, "it is not valid JSON: $1 is out of place"),
		reword(`'[^\x00-\x7f]' is out of place`, "a character is out of place"), // Go shows only its first byte
		reword(`unexpected end of JSON input`, "the JSON ends too early"),
		reword(`unexpected EOF$`, "it ends too early"),
		reword(`strconv\.ParseBool: parsing (".*?"): invalid syntax`, "$1 is neither true nor false"),
		reword(`strconv\.ParseFloat: parsing (".*?"): invalid syntax`, "$1 is not a number"),
		reword(`strconv\.\w+: parsing (".*?"): invalid syntax`, "$1 is not a whole number"),
		reword(`strconv\.\w+: parsing (".*?"): value out of range`, "$1 is out of range"),
		reword(`time: (?:invalid|missing unit in|unknown unit ".*?" in) duration (".*?")`, "$1 is not a duration such as 90s or 2h"),
		reword(`parsing time (".*?") as ".*?": cannot parse ".*?" as ".*?"`, "$1 is not a time such as 2030-01-31T09:00:00Z"),
		reword(`context deadline exceeded(?: \(Client\.Timeout [^)]*\))?|i/o timeout`, "it took too long"),
		reword(`context canceled`, "it was interrupted"),
		reword(`exec: (".*?"): executable file not found in .PATH%?`, "$1 is not installed, or not on PATH"),
		reword(`(?:Get|Post|Put|Patch|Delete|Head) "(https?://[^"]*)": `, "$1: "),
		reword(`dial tcp: lookup (\S+?)(?: on \S+)?: `, "cannot find $1: "),
		reword(`dial (?:tcp|unix) (\S+): (?:connect: )?`, "cannot connect to $1: "),
		reword(`listen tcp (\S+): (?:bind: )?`, "$1: "),
		reword(`(?:read|write) tcp \S+->(\S+): (?:read: |write: )?`, "$1: "),
		reword(`(?m)(^|: |\()(?:open|openat|l?stat|statat|read|readdirent|readlink|write|mkdir|chdir|chmod|remove|unlinkat|fork/exec) ([^:\n]+: (?:no such file or|not a|is a) directory|[^:\n]+: (?:permission denied|operation not permitted|read-only file system|no space left on device|file exists|file name too long|too many levels of symbolic links))`, "$1$2"),
		{regexp.MustCompile(`(/[^\s:]+): (/[^\s:]+): `), func(g []string) string { return strings.Join(slices.Compact(g[1:]), ": ") + ": " }},
		reword(`(?:file is not a database|database disk image is malformed)(?: \(\d+\))?`, "the database is damaged"),
		reword(`SQL logic error: (.*) \(1\)`, "$1"),
		reword(`(?m)herma\.db: (?:cannot bring it to format \d+: )?the database is damaged$`,
			"$0; stop the gateway, and delete herma.db and its -wal and -shm files. No setting, checkpoint or log is in it"),
		reword(`(?m)^(cannot [^/]*: )?the database is damaged$`, "$0; herma doctor says what to do"),
		reword(`database is locked \(\d+\)(?: \(SQLITE_\w+\))?`, "another program has kept the database locked"),
		reword(`(unable to open database file|attempt to write a readonly database|database or disk is full|disk I/O error)(?:: out of memory)? \(\d+\)`, "$1"),
	}
})

// kindOf takes the name of a type in Go, JSON or YAML.
func kindOf(name string) string {
	switch name = strings.TrimLeft(name, "*"); {
	case name == "string" || name == "str" || strings.HasSuffix(name, "ID"):
		return "text"
	case name == "bool":
		return "true or false"
	case name == "number" || strings.HasPrefix(name, "float"):
		return "a number"
	case strings.HasPrefix(strings.TrimPrefix(name, "u"), "int"):
		return "a whole number"
	case name == "array" || name == "seq" || strings.HasPrefix(name, "[]"):
		return "a list"
	}
	return "a mapping"
}

// Plain rewords what Go's libraries have put in an error's message. It works on
// text, since an error is often redacted or stored before anyone sees it.
func Plain(message string) string {
	for _, r := range rewordings() {
		message = r.pattern.ReplaceAllStringFunc(message, func(match string) string { return r.with(r.pattern.FindStringSubmatch(match)) })
	}
	return message
}
