package inline

import (
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/herma-guard/herma/internal/analyze/word"
)

// cmdletOf returns the cmdlet that an alias stands for. sc, curl and wget stay
// as they are, since in PowerShell 7 they are the programs.
func cmdletOf(name string) string {
	for _, entry := range [...][2]string{
		{"remove-item", " rm ri del erase rd rmdir "}, {"remove-itemproperty", " rp "},
		{"get-childitem", " gci ls dir "}, {"get-item", " gi "}, {"get-content", " gc cat type "},
		{"copy-item", " cp cpi copy "}, {"move-item", " mv mi move "}, {"rename-item", " ren rni "},
		{"new-item", " ni "}, {"set-item", " si "}, {"set-itemproperty", " sp "},
		{"add-content", " ac "}, {"clear-content", " clc "}, {"resolve-path", " rvpa "},
		{"set-location", " cd chdir sl "}, {"push-location", " pushd "}, {"get-location", " pwd gl "},
		{"get-process", " ps gps "}, {"stop-process", " kill spps "}, {"start-process", " start saps "},
		{"get-service", " gsv "}, {"stop-service", " spsv "},
		{"invoke-webrequest", " iwr "}, {"invoke-restmethod", " irm "},
		{"invoke-expression", " iex "}, {"invoke-command", " icm "},
		{"foreach-object", " % foreach "}, {"where-object", " ? where "},
		{"select-object", " select "}, {"sort-object", " sort "}, {"write-output", " echo write "},
	} {
		if listed(entry[1], name) {
			return entry[0]
		}
	}
	return name
}

// fullParameter spells out the name of a parameter, of which any start will do.
func fullParameter(cmdlet, name string) string {
	names := "recurse force path literalpath filter include exclude name id confirm whatif erroraction " +
		"destination value uri outfile body method filepath argumentlist command encoding"
	switch {
	case name == "ea":
		return "erroraction"
	case name == "lp" || name == "pspath":
		return "literalpath"
	case cmdlet == "get-childitem":
		names = "recurse filter file force directory depth " + names
	}
	for full := range strings.FieldsSeq(names) {
		if full == name || strings.HasPrefix(full, name) && name != "file" {
			return full
		}
	}
	return name
}

// cmdletArguments are a command's arguments, sorted into operands and the values of parameters.
type cmdletArguments struct {
	operands []word.Word
	named    map[string][]word.Word
}

func sortArguments(args []word.Word) cmdletArguments {
	sorted := cmdletArguments{named: map[string][]word.Word{}}
	for i := 0; i < len(args); i++ {
		switch name := args[i].Text; {
		case !strings.HasPrefix(name, "-"):
			sorted.operands = append(sorted.operands, args[i])
		case i+1 < len(args) && listed(" -filter -include -exclude -erroraction -depth -outfile -body -method -headers -encoding -verb -windowstyle -workingdirectory ", name):
			i++
			sorted.named[name] = append(sorted.named[name], args[i])
		default:
			sorted.named[name] = []word.Word{literal("$true")}
		}
	}
	return sorted
}

func (p *powershell) command(offset int, name word.Word, input []word.Word) []word.Word {
	if body, ok := p.functions[word.Lower(name.Text)]; ok {
		delete(p.functions, word.Lower(name.Text)) // so that it cannot call itself
		p.variables["args"] = p.arguments("")
		p.within(offset, p.code.With(body), p.script)
		p.functions[word.Lower(name.Text)] = body
		return unknownWords(input)
	}
	program := windowsProgram(name.Text)
	if !strings.HasSuffix(word.Lower(name.Text), ".exe") {
		program = cmdletOf(program)
	}
	if input != nil {
		p.variables["_"] = input
	}
	recursed := p.recursed
	args := p.arguments(program)
	sorted := sortArguments(args)
	switch {
	case program == "invoke-expression":
		return p.evaluate(offset, append(sorted.operands, input...))
	case program == "param":
		return nil
	case program == "foreach-object" || program == "invoke-command":
		return args
	case input != nil && len(sorted.operands) == 0 && listed(" remove-item clear-content stop-process stop-service ", program):
		if recursed && sorted.named["-recurse"] == nil {
			args = append(args, literal("-recurse"))
		}
		args = append(args, input...)
	case input != nil && listed(" powershell pwsh cmd sh bash python node ", program) && (len(sorted.operands) == 0):
		if code := unknownWords(input)[0]; code.Origin&foreign != 0 {
			p.out.add(Eval, offset, code)
		}
	}
	p.exec(offset, append([]word.Word{name.With(program)}, args...))
	return p.output(offset, program, sorted, input)
}

func (p *powershell) evaluate(offset int, code []word.Word) []word.Word {
	for _, each := range code {
		if isUnknown(each.Text) || each.Origin&foreign != 0 && word.HasHole(each.Text) {
			p.out.add(Eval, offset, word.Unknown(each.Origin))
		} else {
			p.within(offset, each, p.script)
		}
	}
	return unknownWords(code)
}

// output returns what a command sends down the pipeline.
func (p *powershell) output(offset int, program string, args cmdletArguments, input []word.Word) []word.Word {
	switch program {
	case "invoke-webrequest", "invoke-restmethod":
		if len(args.operands) > 0 {
			p.out.add(Connect, offset, slices.Concat(args.operands[:1], args.named["-body"])...)
		}
		return []word.Word{word.Unknown(word.Network)}
	case "curl", "wget":
		return []word.Word{word.Unknown(word.Network)}
	case "get-childitem":
		return p.children(args)
	case "get-item", "resolve-path", "write-output", "get-process", "get-service":
		return args.operands
	case "get-location":
		return []word.Word{literal(".")}
	case "join-path":
		return []word.Word{word.Join(args.operands, `\`)}
	case "where-object":
		p.recursed = false
		return p.product([][]word.Word{input, {literal(`\` + word.Some)}})
	case "select-object", "sort-object", "out-string":
		return input
	case "start-process":
		if len(args.operands) > 0 {
			line := word.Join(args.operands, " ")
			p.within(offset, line, p.script)
		}
	}
	return unknownWords(input, args.operands)
}

// children stands for a listing by its folder, or by the pattern that filters it.
func (p *powershell) children(args cmdletArguments) []word.Word {
	folders, filters := args.operands, slices.Concat(args.named["-filter"], args.named["-include"])
	if len(folders) == 0 {
		folders = []word.Word{literal(".")}
	}
	if len(filters) == 0 {
		p.recursed = args.named["-recurse"] != nil
		return folders
	}
	trimmed := make([]word.Word, len(folders))
	for i, folder := range folders {
		trimmed[i] = folder.With(strings.TrimSuffix(folder.Text, `\`))
	}
	return p.product([][]word.Word{trimmed, {literal(`\`)}, filters})
}

// method follows a member, named as "class.name" if it is static and ".name" if not.
func (p *powershell) method(offset int, name string, receiver, args []word.Word) []word.Word {
	first := args[:min(1, len(args))]
	switch name {
	case ".fullname", ".path", ".content", ".tostring", ".trim":
		return receiver
	case ".downloadstring", ".downloaddata", ".downloadfile", ".openread", ".getstringasync", ".uploadstring":
		p.out.add(Connect, offset, args...)
		return []word.Word{word.Unknown(word.Network)}
	case "convert.frombase64string":
		plain, err := fromBase64(word.Concat(first...).Text)
		if text := strings.ReplaceAll(string(plain), "\x00", ""); err == nil && utf8.ValidString(text) { // UTF-16 or UTF-8
			return []word.Word{{Text: text, Origin: word.Decoded}}
		}
		return []word.Word{word.Unknown(word.Decoded)}
	case ".getstring":
		return args
	case "scriptblock.create", ".invokescript":
		return p.evaluate(offset, first)
	case "directory.delete", "file.delete", ".delete":
		argv := []word.Word{literal("remove-item")}
		if len(args) > 0 && args[len(args)-1].Text == "$true" {
			argv = append(argv, literal("-recurse"))
		}
		if name == ".delete" {
			first = receiver
		}
		p.exec(offset, append(argv, first...))
	case "path.combine":
		return []word.Word{word.Join(args, `\`)}
	case "path.gettemppath":
		return []word.Word{windowsEnvironment("temp")}
	case "environment.getfolderpath", "environment.getenvironmentvariable":
		return []word.Word{windowsEnvironment(word.Lower(word.Concat(first...).Text))}
	}
	return unknownWords(receiver, args)
}
