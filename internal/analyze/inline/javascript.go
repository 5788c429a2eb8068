package inline

import (
	"strings"
	"sync"

	"github.com/herma-guard/herma/internal/analyze/word"
)

var javascript = sync.OnceValue(newJavaScript)

// mongosh is JavaScript with a database at hand.
var mongosh = sync.OnceValue(func() *dialect {
	d := newJavaScript()
	d.property("", "db", constant(object("mongodb", unknown(0))))
	d.define("", "connect", constant(object("mongodb", unknown(0))))
	d.define("", "Mongo", constant(object("mongo", unknown(0))))
	return d
})

func newJavaScript() *dialect {
	d := newDialect(JavaScript)
	d.addJavaScriptCore()
	d.addNodeFiles()
	d.addNodeProcesses()
	d.addNodeNetwork()
	d.addDenoAndBun()
	return d
}

func (d *dialect) addJavaScriptCore() {
	d.define("", "require import module.require process.mainModule.require process.getBuiltinModule", require)
	d.define("module.", "createRequire", constant(symbol("require")))
	d.define("util.", "promisify", same)
	d.define("Promise.", "resolve", same)
	d.define("Array.", "from", copied)
	d.define("Object.", "assign", merged)
	d.define("Reflect.", "apply", d.builtins["function.apply"].run)
	d.define("", "setTimeout setInterval", later(2))
	d.define("", "setImmediate queueMicrotask process.nextTick", later(1))
	d.define("Object.", "entries", func(m *machine, c call) value { return m.entries(c.arg(0), true) })
	d.define("Object.", "values", func(m *machine, c call) value { return m.entries(c.arg(0), false) })
	d.define(".", "then", func(m *machine, c call) value {
		m.callBack(c.from(2), unknown(0))
		return m.invoke(c.arg(1), call{args: c.args[:1]})
	})
	d.define(".", "pipe", func(m *machine, c call) value {
		if c.arg(1).name == "socket" {
			send(m, call{args: []value{c.arg(1), c.arg(0)}})
		}
		writeTo(m, call{args: []value{c.arg(1), c.arg(0)}})
		return c.arg(1)
	})
	d.define(".", "concat", func(m *machine, c call) value { return m.operate(c.arg(0), "+", c.arg(1)) })
	d.define(".", "slice", func(m *machine, c call) value {
		from, ok := c.arg(1).integer()
		if !ok || len(c.args) > 2 {
			from = -1
		}
		return m.slice(c.arg(0), from)
	})
	d.define(".", "filter", filtered)
	d.property(".", "default", same)
	d.define("", "eval vm.runInThisContext vm.runInNewContext vm.runInContext vm.Script", evalText)
	d.define("", "Function", func(m *machine, c call) value { return evalText(m, c.from(max(0, len(c.args)-1))) })
	d.define("", "String String.raw url.fileURLToPath", plainText)
	d.define("String.", "fromCharCode fromCodePoint", characters)
	d.define("", "atob", decoder(fromBase64))
	d.define("", "Buffer Buffer.from", decodeAs)
	d.define("zlib.", "gunzipSync inflateSync inflateRawSync unzipSync brotliDecompressSync", decoder(nil))
	d.property("", "__filename import.meta.filename import.meta.url import.meta.path", scriptFile)
	d.property("", "__dirname import.meta.dirname import.meta.dir", scriptDirectory)
	d.property("", "process.env Deno.env Bun.env", environment)
	d.property("", "process.stdin Deno.stdin Bun.stdin", stdin)
	d.property("", "process.argv Bun.argv", func(m *machine, c call) value {
		if m.src.File == "" {
			return arguments(1)(m, c)
		}
		return arguments(2)(m, c)
	})
	d.property("process.", "execPath", constant(known("node")))
	d.define("", "process.cwd Deno.cwd", workingDirectory)
	d.define("os.", "homedir", home)
	d.define("os.", "tmpdir", constant(temporaryRoot))
	d.alias("path", "path.posix path/posix")
	d.define("path.", "join normalize", pathJoin)
	d.define("path.", "resolve", func(m *machine, c call) value { return absolute(m, call{args: []value{pathResolve(m, c)}}) })
	d.define("path.", "dirname", dirname)
	d.define("path.", "basename", basename)
	d.property("path.", "sep", constant(known("/")))
}

func require(m *machine, c call) value {
	name := c.arg(0).word().Text
	switch {
	case !m.afford(len(name)):
		m.out.giveUp(m.pos, tooComplex)
	case isURL(name):
		m.emit(Eval, word.Unknown(word.Network))
	case strings.HasPrefix(name, "data:"):
		_, code, _ := strings.Cut(name, ",")
		if strings.Contains(name, ";base64,") || strings.Contains(code, "%") {
			return m.runText(decoder(fromBase64)(m, call{args: []value{known(code)}}).word())
		}
		return m.runText(c.arg(0).With(code))
	case word.IsLiteral(name):
		return m.resolve(strings.TrimPrefix(strings.TrimPrefix(name, "node:"), "npm:"))
	}
	return unknown(0)
}

func (d *dialect) addNodeFiles() {
	both := func(names string, run handler) {
		for name := range strings.FieldsSeq(names) {
			d.define("fs.", name+" "+name+"Sync", run)
		}
	}
	d.alias("fs", "fs.promises fs/promises fs-extra graceful-fs")
	both("rm", removal(onPath(DeleteFile)))
	both("rmdir", removal(opaque))
	both("unlink", onPath(DeleteFile))
	both("remove", onPath(DeleteTree))
	both("emptyDir", func(m *machine, c call) value {
		return onPaths(DeleteTree)(m, call{args: []value{below("", "")(m, c)}})
	})
	both("writeFile outputFile writeJson", writeFile(WriteFile))
	both("appendFile", writeFile(AppendFile))
	both("readFile", readFile)
	both("open", openFile)
	both("write", writeTo)
	both("ftruncate", truncateOpen)
	both("copyFile", command("cp", 2))
	both("cp copy", command("cp -rT", 2))
	both("rename move", command("mv -T", 2))
	both("symlink", command("ln -s", 2))
	both("link", command("ln", 2))
	both("chmod", setting("chmod", octal))
	both("chown", setting("chown", owner))
	both("truncate", setting("truncate -s", length))
	both("readdir", names)
	both("glob", glob)
	both("realpath", absolute)
	both("mkdtemp", func(m *machine, c call) value {
		return m.callBack(c, m.joinPath([]value{dirname(m, call{args: []value{m.join([]value{c.arg(0), known("x")}, "")}}), known(word.Fresh)}, false))
	})
	d.define("fs.", "createReadStream", readFile)
	d.define("fs.", "createWriteStream", func(m *machine, c call) value {
		return writeFile(WriteFile)(m, call{[]value{c.arg(0)}, c.arg(1)})
	})
	d.define("", "rimraf rimraf.sync rimraf.rimraf rimraf.rimrafSync", onPaths(DeleteTree))
	d.define("glob.", "sync glob globSync", glob)
	d.define("process.", "chdir", chdir)
}

func (d *dialect) addNodeProcesses() {
	d.define("child_process.", "exec execSync", shellText)
	d.define("child_process.", "spawnSync execFileSync", spawn)
	d.define("child_process.", "spawn execFile", child)
	d.property("child.", "stdin", same)
	d.define("child.", "write end", writeTo)
	d.define("execa.", "execa execaSync sync", spawn)
	d.define("", "$ zx.$ execa.$ execa.execaCommand shelljs.exec", shellText)
	d.define("process.", "kill", kill)
}

func (d *dialect) addNodeNetwork() {
	d.alias("http", "https")
	d.alias("net", "tls")
	d.define("", "fetch node-fetch axios got WebSocket", request(0))
	d.define("axios.", "get head", request(0))
	d.define("axios.", "delete", deleteRequest)
	d.define("axios.", "post put patch", func(m *machine, c call) value {
		return request(0)(m, call{args: []value{c.arg(0), text(c.arg(1).word())}})
	})
	d.define("http.", "get request", request(0))
	d.define("net.", "connect createConnection", dial(1))
	d.define("net.", "Socket", newSocket)
	d.define("socket.", "connect", dial(2))
	d.define("socket.", "write end send", send)
	d.define("", "better-sqlite3 sqlite3.Database sqlite.DatabaseSync bun:sqlite.Database", embedded)
	d.define("database.", "exec run prepare", query)
	d.define(".", "query execute $executeRawUnsafe $executeRaw raw", query)
	d.define(".", "deleteMany", deleteMany)
	d.define(".", "sync synchronize", forcedSync)
	d.define(".", "dropAllTables dropAllSchemas dropDatabase", dropAll)
	d.define(".", "flushall flushAll", flush("flushall"))
	d.define(".", "flushdb flushDb", flush("flushdb"))
	d.define("mongodb.", "MongoClient", constant(object("mongo", unknown(0))))
	d.addMongo()
}

func (d *dialect) addDenoAndBun() {
	d.define("Deno.", "remove removeSync", removal(onPath(DeleteFile)))
	d.define("Deno.", "writeTextFile writeTextFileSync writeFile writeFileSync create createSync", writeFile(WriteFile))
	d.define("Deno.", "readTextFile readTextFileSync readFile readFileSync", readFile)
	d.define("Deno.", "rename renameSync", command("mv -T", 2))
	d.define("Deno.", "copyFile copyFileSync", command("cp", 2))
	d.define("Deno.", "chmod chmodSync", setting("chmod", octal))
	d.define("Deno.", "truncate truncateSync", setting("truncate -s", length))
	d.define("Deno.", "makeTempDir makeTempDirSync makeTempFile makeTempFileSync", temporary)
	d.define("Deno.", "chdir", chdir)
	d.define("Deno.", "kill", kill)
	d.define("Deno.", "connect", dial(0))
	d.property("Deno.", "args", arguments(0))
	d.define("Deno.", "Command run", spawn)
	d.alias("Bun", "bun")
	d.define("Bun.", "spawn spawnSync", spawn)
	d.define("Bun.", "$", shellText)
	d.define("Bun.", "write", writeFile(WriteFile))
	d.define("Bun.", "file", as("bunfile", same))
	d.define("bunfile.", "text json bytes arrayBuffer stream", readFile)
	d.define("bunfile.", "write writer", writeFile(WriteFile))
	d.define("bunfile.", "delete unlink", onPath(DeleteFile))
}
