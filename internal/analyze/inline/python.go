package inline

import (
	"cmp"
	"encoding/hex"
	"slices"
	"strings"
	"sync"

	"github.com/herma-guard/herma/internal/analyze/word"
)

const pythonPath = "pathlib.Path"

var python = sync.OnceValue(func() *dialect {
	d := newDialect(Python)
	d.gate, d.pathClass = newGate(), pythonPath
	d.addPythonCore()
	d.addPythonPaths()
	d.addPythonFiles()
	d.addPythonProcesses()
	d.addPythonNetwork()
	d.addPythonDatabases()
	d.addBoto3()
	return d
})

func (d *dialect) addPythonCore() {
	d.sink("", "exec eval", evalText)
	d.sink("", "__import__", func(m *machine, c call) value {
		if name, ok := c.arg(0).literal(); ok && len(c.args) < 4 && c.option("fromlist").kind == vNone {
			root, _, _ := strings.Cut(name, ".")
			return m.resolve(root)
		}
		return importModule(m, c)
	})
	d.sink("importlib.", "import_module __import__", importModule)
	d.sink("", "getattr", getattr)
	d.sink(".", "__getattribute__", getattr)
	d.define("django.conf.settings.", "configure", func(m *machine, c call) value {
		keys, _ := m.elements(c.named)
		for _, key := range keys {
			m.attributes["django.conf.settings."+key.Text] = c.option(key.Text)
		}
		return value{}
	})
	d.sink("", "vars", same)
	d.property(".", "__dict__", same)
	d.property("sys.", "modules", constant(symbol("builtins")))
	d.gate.watch("", "__dict__ __builtins__")
	d.gate.watch("sys.", "modules")
	d.define("", "compile str", plainText)
	d.define("", "list tuple set iter", copied)
	d.define("", "sorted", sortedCopy)
	d.define("", "reversed", reversedCopy)
	d.define("", "len bool isinstance type range float", opaque)
	d.define("", "map", swapped(mapped))
	d.define("", "enumerate", func(m *machine, c call) value {
		return m.loop(c.arg(0), 1, func(item value) value { return list(unknown(0), item) })
	})
	d.define("", "print", printTo)
	d.define("", "chr", characters)
	d.define("", "bytes bytearray", decodeAs)
	d.define("", "input", as("", stdin))
	d.property("", "__file__", scriptFile)
	d.define(".", "format", braceFormat)
	d.define(".", "decode", decodeAs)
	d.property("file.", "buffer", same)
	d.define("textwrap.", "dedent", plainText)
	d.define("shlex.", "split", func(m *machine, c call) value { return m.split(c.arg(0).word(), fields) })
	d.define("shlex.", "quote", quotedForShell)
	d.property("sys.", "argv", arguments(1))
	d.property("sys.", "stdin", stdin)
	d.property("sys.", "executable", constant(known("python3")))
	d.property("os.", "environ", environment)
	d.gate.watch("os.", "environ getenv")
	d.gate.watch("sys.", "stdin")
	d.gate.watch("dotenv.", "dotenv_values")
	d.define("dotenv.", "dotenv_values", dotenvValues)
	d.define("os.", "getenv", getenv(0))
	d.define("base64.", "b64decode urlsafe_b64decode standard_b64decode decodebytes", decoder(fromBase64))
	d.define("base64.", "b32decode", decoder(fromBase32))
	d.define("base64.", "b16decode", decoder(hex.DecodeString))
	d.define("binascii.", "a2b_base64", decoder(fromBase64))
	d.define("binascii.", "unhexlify a2b_hex", decoder(hex.DecodeString))
	d.define("", "bytes.fromhex bytearray.fromhex", decoder(hex.DecodeString))
	d.define("codecs.", "decode", decodeAs)
	d.define("", "base64.b85decode base64.a85decode zlib.decompress gzip.decompress bz2.decompress lzma.decompress marshal.loads", decoder(nil))
}

func getattr(m *machine, c call) value {
	if name, ok := c.arg(1).literal(); ok {
		return m.member(c.arg(0), name)
	}
	if origin := c.arg(1).origin(); origin&foreign != 0 && m.dialect.modules[c.arg(0).name] && c.arg(0).kind == vSymbol {
		m.emit(Eval, word.Unknown(origin))
	}
	return unknown(c.arg(0).origin())
}

func importModule(m *machine, c call) value {
	if name, ok := c.arg(0, "name").literal(); ok {
		return m.resolve(name)
	}
	return unknown(0)
}

func (d *dialect) addPythonPaths() {
	d.alias("os", "posix nt")
	d.alias("os.path", "posixpath")
	d.define("os.path.", "join", pathResolve)
	d.define("os.path.", "abspath realpath normpath", absolute)
	d.define("os.path.", "dirname", dirname)
	d.define("os.path.", "basename", basename)
	d.define("os.path.", "expanduser", expandUser)
	d.define("os.path.", "expandvars", expandVariables)
	d.define("os.", "fspath", plainText)
	d.define("os.", "getcwd", workingDirectory)
	d.property("os.", "sep path.sep", constant(known("/")))
	d.property("os.", "curdir", constant(known(".")))
	d.property("os.", "pardir", constant(known("..")))
	d.property("os.", "devnull", constant(known("/dev/null")))
	d.define("os.", "listdir", names)
	d.define("os.", "scandir", below("entry", ""))
	d.property("entry.", "path", plainText)
	d.property("entry.", "name", basename)
	d.define("os.", "walk", func(m *machine, c call) value {
		return someOf(list(c.arg(0, "top"), names(m, call{}), names(m, call{})))
	})
	d.define("glob.", "glob iglob", glob)
	d.define("tempfile.", "mkdtemp mktemp", temporary)
	d.define("tempfile.", "TemporaryDirectory NamedTemporaryFile", as("temporary", temporary))
	d.define("tempfile.", "mkstemp", func(m *machine, c call) value { return list(unknown(0), temporary(m, c)) })
	d.define("tempfile.", "gettempdir", constant(temporaryRoot))
	d.property("temporary.", "name", plainText)

	const methods = pythonPath + "."
	d.alias(pythonPath, "pathlib.PosixPath pathlib.PurePath pathlib.PurePosixPath")
	d.define("pathlib.", "Path Path.joinpath", as(pythonPath, pathResolve))
	d.define(methods, "home", as(pythonPath, home))
	d.define(methods, "cwd", as(pythonPath, workingDirectory))
	d.define(methods, "expanduser", as(pythonPath, expandUser))
	d.define(methods, "resolve absolute", as(pythonPath, absolute))
	d.define(methods, "glob iterdir", below(pythonPath, ""))
	d.define(methods, "rglob", below(pythonPath, "**"))
	d.define(methods, "with_name", as(pythonPath, func(m *machine, c call) value {
		return m.joinPath([]value{dirname(m, c), c.arg(1)}, false)
	}))
	d.define(methods, "with_suffix", as(pythonPath, func(m *machine, c call) value {
		stem := m.rewrite(c.arg(0), func(name string) string {
			if dot := strings.LastIndexByte(name, '.'); dot > strings.LastIndexByte(name, '/')+1 {
				return name[:dot]
			}
			return name
		})
		return m.join([]value{stem, c.arg(1)}, "")
	}))
	d.property(methods, "parent", as(pythonPath, dirname))
	d.property(methods, "name", basename)
	d.property(methods, "parents", func(m *machine, c call) value {
		parents := list()
		for v := c.arg(0); len(parents.box.items) < 6; parents.box.add(v) {
			v = object(pythonPath, dirname(m, call{args: []value{v}}))
		}
		return parents
	})
}

// absolute ties a relative path to the folder that the program is in now.
func absolute(m *machine, c call) value {
	if w := c.arg(0).word(); w.Origin&anchored != 0 || word.HasHole(w.Text[:min(1, len(w.Text))]) {
		return text(w)
	}
	return m.joinPath([]value{workingDirectory(m, c), c.arg(0)}, true)
}

func (d *dialect) addPythonFiles() {
	const methods = pythonPath + "."
	d.sink("", "open", openFile)
	d.define("", "io.open codecs.open gzip.open bz2.open lzma.open tarfile.open "+methods+"open", openFile)
	for module, class := range map[string]string{"io.": "FileIO", "gzip.": "GzipFile", "bz2.": "BZ2File", "lzma.": "LZMAFile", "tarfile.": "TarFile", "zipfile.": "ZipFile"} {
		d.sink(module, class, openFile)
	}
	d.sink("logging.", "FileHandler", func(m *machine, c call) value {
		return openFile(m, call{args: []value{pathArgument(c), cmp.Or(c.arg(1, "mode"), known("a"))}})
	})
	d.sink("fileinput.", "input FileInput", editLines)
	d.define("file.", "extractall", unpack)
	d.sink("shutil.", "unpack_archive", unpack)
	d.sink("shutil.", "make_archive", func(m *machine, c call) value {
		name := m.join([]value{c.arg(0, "base_name"), known("." + word.Some)}, "")
		m.create(WriteFile, name.word())
		return name
	})
	d.define("os.", "open", openDescriptor)
	d.define("os.", "write", writeTo)
	d.define("os.", "fdopen", same)
	d.define("", "json.dump pickle.dump yaml.dump", func(m *machine, c call) value {
		return writeTo(m, call{args: []value{c.arg(1), unknown(c.arg(0).origin())}})
	})
	d.sink("shutil.", "rmtree", onPath(DeleteTree))
	d.sink("distutils.dir_util.", "remove_tree", onPath(DeleteTree))
	d.sink("shutil.", "copy copy2 copyfile", command("cp", 2))
	d.sink("shutil.", "copytree", command("cp -rT", 2))
	d.sink("shutil.", "move", command("mv", 2))
	d.sink("os.", "remove", onPath(DeleteFile))
	d.sink("os.", "renames", command("mv -T", 2))
	d.sink("os.", "symlink", command("ln -s", 2))
	d.sink("os.", "link", command("ln", 2))
	d.sink("os.", "chdir", chdir)
	d.sink("os.", "fchdir", func(m *machine, _ call) value { return chdir(m, call{args: []value{known(word.Some)}}) })
	d.define("os.", "ftruncate", truncateOpen)
	d.sink("os.", "truncate", setting("truncate -s", length))
	d.sink("os.", "chown lchown", setting("chown", owner))
	d.sink("shutil.", "chown", setting("chown", owner))
	for _, prefix := range [...]string{"os.", methods} {
		d.sink(prefix, "unlink", onPath(DeleteFile))
		d.sink(prefix, "rename replace", command("mv -T", 2))
		d.sink(prefix, "chmod", setting("chmod", octal))
	}
	d.sink(methods, "write_text write_bytes", writeFile(WriteFile))
	d.sink(methods, "read_text read_bytes", as("", readFile))
	d.sink(methods, "touch", command("touch", 1))
	d.sink(methods, "symlink_to", swapped(command("ln -s", 2)))
	d.sink(methods, "hardlink_to", swapped(command("ln", 2)))
}

// editLines is fileinput.input, which replaces its files when it works in place.
func editLines(m *machine, c call) value {
	for _, file := range m.flatten([]value{c.arg(0, "files")}) {
		if readFile(m, call{args: []value{file}}); c.arg(1, "inplace").isSet() {
			m.create(WriteFile, file.word())
		}
	}
	return unknown(0)
}

// openDescriptor is os.open, whose flags are known by the one that says how the file is accessed.
func openDescriptor(m *machine, c call) value {
	if c.arg(1).name == "os.O_RDONLY" {
		return readFile(m, c)
	}
	return m.create(WriteFile, pathArgument(c).word())
}

func (d *dialect) addPythonProcesses() {
	d.sink("os.", "system", shellText)
	d.sink("os.", "popen", popen)
	d.sink("subprocess.", "getoutput getstatusoutput", shellText)
	d.sink("subprocess.", "run call check_call check_output Popen", subprocess)
	d.define("process.", "communicate", func(m *machine, c call) value {
		writeTo(m, call{args: []value{c.arg(0), c.arg(1, "input")}})
		return plainText(m, c)
	})
	d.define("process.", "write", writeTo)
	d.property("process.", "stdin", same)
	d.sink("asyncio.", "create_subprocess_shell", shellText)
	d.sink("asyncio.", "create_subprocess_exec", spawn)
	d.sink("pty.", "spawn", spawn)
	d.sink("pexpect.", "run spawn", system)
	d.sink("os.", "execv execvp execve execvpe execl execlp execle execlpe posix_spawn posix_spawnp", replaceProcess)
	d.sink("os.", "spawnv spawnvp spawnl spawnlp spawnve spawnvpe spawnle spawnlpe", afterFirst(replaceProcess))
	d.sink("os.", "kill killpg", kill)
	d.sink("os.", "dup2", redirect)
	d.define("", "functools.partial", func(m *machine, c call) value {
		return m.perhaps(func() value {
			if len(c.args) > 1 {
				m.invoke(c.arg(0), c.from(1))
			}
			return c.arg(0)
		})
	})
	d.define("", "atexit.register", func(m *machine, c call) value { return m.invoke(c.arg(0), c.from(1)) })
	d.define("", "threading.Thread multiprocessing.Process", func(m *machine, c call) value {
		return m.perhaps(func() value { return m.invoke(c.option("target"), call{args: m.flatten([]value{c.option("args")})}) })
	})
}

func subprocess(m *machine, c call) value {
	return m.combine([]value{c.arg(0, "args")}, func(one []value) value {
		argv, options := m.flatten(one), call{named: c.named}
		redirect(m, call{args: []value{c.option("stdin")}})
		process := handle(&written{action: -1, pipe: m.join(argv, " ").word()})
		switch shell, program := c.option("shell").isSet(), c.option("executable"); {
		case shell && len(argv) == 1:
			process.Word = shellText(m, call{argv, c.named}).word()
		case shell && len(argv) > 1:
			process.Word = m.exec(append([]value{known("sh"), known("-c")}, argv...), options).word()
		case program.kind != vNone && len(argv) > 0:
			process.Word = m.exec(append([]value{program}, argv[1:]...), options).word()
		default:
			process.Word = m.exec(argv, options).word()
		}
		process.name = "process"
		return process
	})
}

// replaceProcess takes a program, then its arguments with a name for it first.
func replaceProcess(m *machine, c call) value {
	argv := slices.DeleteFunc(m.flatten(c.args), func(v value) bool { return v.name == "env" })
	if len(argv) > 1 {
		argv[1] = argv[0]
		argv = argv[1:]
	}
	return m.exec(argv, call{})
}

func (d *dialect) addPythonNetwork() {
	d.alias("requests", "httpx aiohttp")
	d.alias("urllib.request", "urllib2")
	d.define("requests.", "Session session Client AsyncClient ClientSession", constant(symbol("requests")))
	d.sink("requests.", "get post put patch head", request(0))
	d.sink("requests.", "delete", deleteRequest)
	d.sink("requests.", "request stream", request(1))
	d.sink("urllib.request.", "urlopen", request(0))
	d.sink("urllib.request.", "Request", as("request", request(0)))
	d.sink("urllib.request.", "urlretrieve", download)
	d.sink("http.client.", "HTTPConnection HTTPSConnection", dial(0))
	d.define("socket.", "socket", newSocket)
	d.sink("socket.", "create_connection", dial(0))
	d.sink("socket.", "connect connect_ex", dial(1))
	d.sink("socket.", "send sendall request", send)
}

func (d *dialect) addPythonDatabases() {
	d.define("", "sqlite3.connect psycopg2.connect psycopg.connect pymysql.connect mysql.connector.connect sqlalchemy.create_engine", database)
	d.define("duckdb.", "connect", embedded)
	d.define("sqlalchemy.", "text", plainText)
	d.define("scratch.", "cursor connect begin", same)
	d.define("database.", "cursor connect begin", same)
	d.sink(".", "execute executescript executemany exec_driver_sql", query)
	d.define(".", "all", allRows)
	d.sink(".", "delete", deleteQuery)
	d.sink(".", "drop_all", dropAll)
	d.sink(".", "flushall", flush("flushall"))
	d.sink(".", "flushdb", flush("flushdb"))
	d.sink("pymongo.", "MongoClient", constant(object("mongo", unknown(0))))
	d.addMongo()
}
