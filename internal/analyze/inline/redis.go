package inline

import (
	"strings"

	"github.com/herma-guard/herma/internal/analyze/word"
)

// readRedis reads one command a line.
func readRedis(out *report, code word.Word) {
	for start := 0; start < len(code.Text); {
		end := lineEnd(code.Text, start)
		args := fields(code.Text[start:end])
		if len(args) > 1 && isDigit(args[0][0]) {
			args = args[1:] // how often to repeat the command
		}
		if len(args) > 0 {
			redisCommand(out, start, code, args)
		}
		start = end + 1
	}
}

func redisCommand(out *report, offset int, code word.Word, args []string) {
	switch name := word.Lower(args[0]); name {
	case "flushall", "flushdb", "shutdown":
		out.add(Drop, offset, redisLoss(name))
	case "del", "unlink":
		for _, key := range args[1:] {
			if isUnknown(key) || code.Origin&word.Listing != 0 && !word.IsLiteral(key) {
				out.add(DeleteRows, offset, code.With(key))
			}
		}
	case "eval":
		if len(args) > 1 {
			redisScript(out, offset, args[1], args[2:])
		}
	default:
		if code.Origin&foreign != 0 && word.HasHole(name) {
			out.add(Eval, offset, word.Unknown(code.Origin))
		}
	}
}

func redisLoss(command string) word.Word {
	switch command {
	case "flushall":
		return literal("every key of every database (FLUSHALL)")
	case "flushdb":
		return literal("every key of the database (FLUSHDB)")
	}
	return literal("the running server (SHUTDOWN)")
}

// redisScript looks at the commands that a Lua script calls.
func redisScript(out *report, offset int, script string, args []string) {
	lists, deletes, dynamic := false, false, false
	script = word.Lower(script)
	for i := after(script, 0, "call"); i < len(script); i = after(script, i, "call") {
		start := i
		for start < len(script) && (isSpace(script[start]) || strings.IndexByte(`(['"`, script[start]) >= 0) {
			start++
		}
		if start == i {
			continue
		}
		switch name := script[start:nameEnd(script, start)]; name {
		case "flushall", "flushdb", "shutdown":
			out.add(Drop, offset, redisLoss(name))
		case "keys", "scan":
			lists = true
			dynamic = dynamic || script[start-1] == '('
		case "del", "unlink":
			deletes = true
		case "argv", "unpack":
			dynamic = true
		}
	}
	if lists && deletes {
		out.add(DeleteRows, offset, word.Unknown(word.Listing))
	}
	for _, arg := range args {
		if name := word.Lower(arg); dynamic && (name == "flushall" || name == "flushdb") {
			out.add(Drop, offset, redisLoss(name))
		}
	}
}
