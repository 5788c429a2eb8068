package inline

import (
	"strings"
	"sync"
)

var awk = sync.OnceValue(func() *dialect {
	d := newDialect(Awk)
	d.property("", "ENVIRON", environment)
	d.property("", "ARGV", arguments(1))
	d.define("", "system", shellText)
	d.define("", "sprintf printf", sprintf)
	d.define("", "print", func(m *machine, c call) value {
		if strings.Contains(m.code.Text, "ENVIRON") { // what it makes of its input is known to package programs
			printed(m, c)
		}
		return m.join(c.args, " ")
	})
	d.define("", ">", writeFile(WriteFile))
	d.define("", ">>", writeFile(AppendFile))
	d.define("", "| |&", func(m *machine, c call) value {
		m.shell(c.arg(0).word())
		m.feed(c.arg(0).word(), c.arg(1).word())
		return value{}
	})
	return d
})

// awkCanAct reports whether a program has any of awk's few ways out.
func awkCanAct(code string) bool {
	return strings.ContainsAny(code, "|>") || strings.Contains(code, "system") || strings.Contains(code, "ENVIRON")
}
