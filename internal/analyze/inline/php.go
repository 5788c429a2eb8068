package inline

import (
	"encoding/hex"
	"sync"
)

var php = sync.OnceValue(func() *dialect {
	d := newDialect(PHP)
	d.property("", "$_ENV $_SERVER", environment)
	d.property("", "$argv", arguments(1))
	d.property("", "stdin $argn", stdin)
	d.property("", "__file__", scriptFile)
	d.property("", "__dir__", scriptDirectory)
	d.define("", "getenv", getenv(0))
	d.define("", "getcwd", workingDirectory)
	d.define("", "dirname", dirname)
	d.define("", "realpath", absolute)
	d.define("", "sys_get_temp_dir", constant(temporaryRoot))
	d.define("", "tempnam", temporary)
	d.define("", "glob", glob)
	d.define("", "scandir", names)
	d.define("", "array", func(_ *machine, c call) value { return list(c.args...) })
	d.define("", "implode join", joined)
	d.define("", "sprintf", sprintf)
	d.define("", "trim", trimmed)
	d.define("", "escapeshellarg", quotedForShell)
	d.define("", "stream_get_contents fgets fread", plainText)
	d.define("", "chr", characters)
	d.define("", "base64_decode", decoder(fromBase64))
	d.define("", "hex2bin", decoder(hex.DecodeString))
	d.define("", "str_rot13", decoder(rot13))
	d.define("", "strrev", decoder(reversed))
	d.define("", "gzinflate gzuncompress gzdecode", decoder(nil))
	d.define("", "eval", evalText)
	d.define("", "include include_once require require_once", func(m *machine, c call) value {
		if isURL(c.arg(0).Text) {
			m.emit(Eval, readFile(m, c).word())
		}
		return unknown(0)
	})
	d.define("", "call_user_func", func(m *machine, c call) value { return m.invoke(c.arg(0), c.from(1)) })
	d.define("", "array_map", swapped(mapped))
	d.define("", "system exec shell_exec passthru", shellText)
	d.define("", "popen proc_open", popen)
	d.define("", "pcntl_exec", spawn)
	d.define("", "posix_kill", kill)
	d.define("", "chdir", chdir)
	d.define("", "unlink", onPath(DeleteFile))
	d.define("", "file_put_contents", writeFile(WriteFile))
	d.define("", "file_get_contents file readfile", readFile)
	d.define("", "fopen", openFile)
	d.define("", "fwrite fputs", func(m *machine, c call) value {
		send(m, c)
		return writeTo(m, c)
	})
	d.define("", "rename", command("mv -T", 2))
	d.define("", "copy", func(m *machine, c call) value {
		if isURL(c.arg(0).Text) {
			return download(m, c)
		}
		return command("cp", 2)(m, c)
	})
	d.define("", "symlink", command("ln -s", 2))
	d.define("", "chmod", setting("chmod", octal))
	d.define("", "chown", setting("chown", owner))
	d.define("", "curl_init", request(0))
	d.define("", "fsockopen", dial(0))
	d.define("", "pdo sqlite3 mysqli", database)
	d.define("", "mysqli_query pg_query", query)
	d.define(".", "exec query prepare", query)
	d.define(".", "truncate", onTable(Truncate))
	d.define(".", "flushall", flush("flushall"))
	d.define(".", "flushdb", flush("flushdb"))
	return d
})
