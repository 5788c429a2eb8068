package inline

import (
	"strings"
	"sync"
)

const rubyPath = "Pathname"

var ruby = sync.OnceValue(func() *dialect {
	d := newDialect(Ruby)
	d.pathClass = rubyPath
	d.addRubyCore()
	d.addRubyFiles()
	d.addRubyOutside()
	return d
})

func (d *dialect) addRubyCore() {
	d.modules["Kernel"] = true
	d.define("", "eval instance_eval", evalText)
	d.define("", "include", func(m *machine, c call) value {
		m.importAll(c.arg(0).name + ".")
		return value{}
	})
	d.define("", "lambda proc Proc.new", same)
	dispatch := func(m *machine, c call) value { return m.invoke(m.member(c.arg(0), c.arg(1).Text), c.from(2)) }
	d.define(".", "send public_send __send__", dispatch)
	d.define("", "send", func(m *machine, c call) value { return m.invoke(m.resolve(c.arg(0).Text), c.from(1)) })
	d.define("class.", "new", func(m *machine, c call) value { return m.invoke(c.arg(0), c.from(1)) })
	d.define("", "sprintf format", sprintf)
	d.define(".", "first", func(m *machine, c call) value { return m.index(c.arg(0), known("0")) })
	d.define(".", "unpack1 unpack", decodeAs)
	d.define(".", "pack", packed)
	d.define(".", "chr", characters)
	d.define("Base64.", "decode64 strict_decode64 urlsafe_decode64", decoder(fromBase64))
	d.define("Zlib.", "inflate gunzip", decoder(nil))
	d.define("Zlib.Inflate.", "inflate", decoder(nil))
	d.property("", "ENV", environment)
	d.property("", "ARGV", arguments(0))
	d.property("", "STDIN $stdin ARGF gets $_", stdin)
	d.property("", "__FILE__", scriptFile)
	d.property("", "__dir__", scriptDirectory)
}

// packed takes the data, then a template.
func packed(m *machine, c call) value {
	data := m.flatten(c.args[:1])
	if template := c.arg(1).Text; template == "C*" || template == "c*" || template == "U*" {
		return characters(m, call{args: data})
	}
	return decodeAs(m, call{args: []value{m.join(data, ""), c.arg(1)}})
}

// yielding gives the result of a handler to the call's block, which always runs.
func yielding(h handler) handler {
	return func(m *machine, c call) value {
		last := len(c.args) - 1
		if last < 0 || c.args[last].kind != vFunction {
			return h(m, c)
		}
		return m.invoke(c.args[last], call{args: []value{h(m, call{c.args[:last], c.named})}})
	}
}

// rubyChdir goes back after its block, if it has one.
func rubyChdir(m *machine, c call) value {
	before := workingDirectory(m, c)
	result := yielding(chdir)(m, c)
	if c.arg(1).kind == vFunction {
		chdir(m, call{args: []value{before}})
	}
	return result
}

func (d *dialect) addRubyFiles() {
	d.alias("File", "IO")
	d.define("File.", "join", pathJoin)
	d.define("File.", "expand_path absolute_path realpath", func(m *machine, c call) value {
		name := expandUser(m, c)
		if len(c.args) > 1 {
			name = m.joinPath([]value{c.arg(1), name}, true)
		}
		return absolute(m, call{args: []value{name}})
	})
	d.define("File.", "dirname", dirname)
	d.define("File.", "basename", basename)
	d.define("File.", "delete unlink", onPaths(DeleteFile))
	d.define("File.", "write binwrite", writeFile(WriteFile))
	d.define("File.", "read binread readlines foreach", readFile)
	d.define("File.", "open new", openFile)
	d.define("File.", "rename", command("mv -T", 2))
	d.define("File.", "truncate", setting("truncate -s", length))
	d.define("File.", "popen", popen)
	d.define("Dir.", "home", home)
	d.define("Dir.", "pwd getwd", workingDirectory)
	d.define("Dir.", "tmpdir", constant(temporaryRoot))
	d.define("Dir.", "mktmpdir", yielding(temporary))
	d.define("Dir.", "glob []", glob)
	d.define("Dir.", "children entries", names)
	d.define("", "Dir.chdir FileUtils.cd", rubyChdir)
	d.define("Tempfile.", "new create open", yielding(as("temporary", temporary)))
	d.define("temporary.", "path", plainText)
	d.define("FileUtils.", "rm_rf rm_r rmtree remove_dir remove_entry remove_entry_secure", onPaths(DeleteTree))
	d.define("FileUtils.", "rm rm_f remove remove_file safe_unlink", onPaths(DeleteFile))
	d.define("FileUtils.", "cp copy copy_file install", command("cp", 2))
	d.define("FileUtils.", "cp_r", command("cp -r", 2))
	d.define("FileUtils.", "mv move", command("mv", 2))
	d.define("", "FileUtils.ln_s FileUtils.ln_sf File.symlink", command("ln -s", 2))
	d.define("", "FileUtils.chmod File.chmod", swapped(setting("chmod", octal)))
	d.define("FileUtils.", "chmod_R", swapped(setting("chmod -R", octal)))
	d.define("FileUtils.", "chown_R", func(m *machine, c call) value {
		return setting("chown -R", owner)(m, call{args: []value{c.arg(2), c.arg(0)}})
	})
	d.define("", "Pathname Pathname.new Pathname.join", as(rubyPath, pathResolve))
	d.define("Pathname.", "expand_path", as(rubyPath, expandUser))
	d.define("Pathname.", "parent dirname", as(rubyPath, dirname))
	d.define("Pathname.", "rmtree", onPath(DeleteTree))
	d.define("Pathname.", "delete unlink", onPath(DeleteFile))
	d.define("Pathname.", "write", writeFile(WriteFile))
	d.define("Pathname.", "read", readFile)
}

func (d *dialect) addRubyOutside() {
	d.define("", "system exec spawn Process.spawn PTY.spawn", system)
	d.define("Open3.", "capture2 capture2e capture3 popen2 popen2e popen3", system)
	d.define("Process.", "kill", swapped(kill))
	d.define("", "open URI.open", func(m *machine, c call) value {
		if line, isPipe := strings.CutPrefix(c.arg(0).Text, "|"); isPipe {
			return m.callBack(c, m.shell(c.arg(0).With(line)))
		}
		return openFile(m, c)
	})
	d.define("", "URI URI.parse", as("uri", same))
	d.define("uri.", "read open", request(0))
	d.define("Net.HTTP.", "get get_response post post_form start new", request(0))
	d.define("TCPSocket.", "new open", dial(0))
	d.define("socket.", "write puts print", send)
	d.define("SQLite3.Database.", "new open", database)
	d.define(".", "execute execute_batch query", query)
	d.define(".", "all unscoped", allRows)
	d.define(".", "delete_all destroy_all", onTable(DeleteRows))
	d.define(".", "flushall", flush("flushall"))
	d.define(".", "flushdb", flush("flushdb"))
}
