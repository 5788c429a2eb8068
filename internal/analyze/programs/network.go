package programs

import (
	"slices"
	"strings"

	"github.com/herma-guard/herma/internal/analyze/getopt"
	"github.com/herma-guard/herma/internal/analyze/word"
)

// talksToNetwork covers the programs that download, upload and copy between hosts.
func (p *invocation) talksToNetwork() bool {
	switch p.Name {
	case "curl":
		p.curl()
	case "wget":
		p.wget()
	case "http", "https", "xh", "fetch", "aria2c", "lynx", "w3m":
		p.httpClient()
	case "nc", "ncat", "netcat", "socat", "telnet", "mail", "sendmail", "ping", "dig", "nslookup", "host":
		p.socket()
	case "gh", "aws", "gsutil", "rclone":
		p.upload()
		return false
	case "scp", "rsync":
		p.transfer()
	default:
		return false
	}
	return true
}

const curlData = "-d -F -T --data --data-binary --data-ascii --data-urlencode --json --form --upload-file"

func (p *invocation) curl() {
	args := p.parse(getopt.Spec{Values: curlData + " -o -H -X -u -A -b -c -e -w -m -x -K -D -E -r -C -y -Y -z --output --header " +
		"--request --user --user-agent --cookie --cookie-jar --referer --write-out --max-time --connect-timeout --proxy --config " +
		"--dump-header --cert --key --cacert --range --retry --retry-delay --resolve --url --data-raw --form-string --proto " +
		"--output-dir --unix-socket --limit-rate --max-redirs --oauth2-bearer --aws-sigv4 --netrc-file --interface --noproxy"})
	var sent word.Origin
	for _, option := range args.Options {
		if getopt.Listed(curlData, option.Name) {
			sent |= p.uploaded(option.Value, option.Name == "-T" || option.Name == "--upload-file")
		} else if !getopt.Listed("-u --user", option.Name) {
			sent |= option.Value.Origin
		}
	}
	p.affectAll(Effect{Kind: Overwrite}, args.Values("-c -D --cookie-jar --dump-header"))
	outputs := args.Values("-o --output")
	dir, _ := args.Value("--output-dir")
	for i, url := range append(args.Values("--url"), args.Operands...) {
		data := p.fetch(url, sent)
		switch {
		case i < len(outputs):
			p.output(inFolder(dir, outputs[i]), data)
		case args.HasExactly("-O --remote-name --remote-name-all"):
			p.output(inFolder(dir, remoteName(url)), data)
		default:
			p.Print(data)
		}
	}
}

// uploaded returns the origin of what a data option sends, which may be the file after an @.
func (p *invocation) uploaded(value word.Word, isFile bool) word.Origin {
	file := value.Text
	if !isFile {
		at := strings.IndexAny(file, "@<")
		if at < 0 || strings.ContainsAny(file[:at], ` "{&`) {
			return value.Origin
		}
		file, _, _ = strings.Cut(file[at+1:], ";")
	}
	if file == "-" || file == "." {
		return p.Stdin.Origin
	}
	p.Affect(Effect{Kind: Read, Target: value.With(file)})
	return p.Content(value.With(file)).Origin
}

func (p *invocation) fetch(url word.Word, sent word.Origin) Stream {
	if file, ok := strings.CutPrefix(url.Text, "file://"); ok {
		p.Affect(Effect{Kind: Read, Target: url.With(file)})
		return p.Content(url.With(file))
	}
	p.Affect(Effect{Kind: Connect, Target: url.With(word.Unglob(url.Text)), Content: unknownData(sent | url.Origin)})
	return unknownData(word.Network)
}

func remoteName(url word.Word) word.Word {
	name, _, _ := strings.Cut(word.Unglob(url.Text), "?")
	if name = word.Base(name); name == "" {
		name = "index.html"
	}
	return literal(name)
}

func inFolder(dir, name word.Word) word.Word {
	if dir.Text == "" || name.Text == "-" {
		return name
	}
	return name.With(dir.Text + "/" + name.Text)
}

func (p *invocation) wget() {
	args := p.parse(getopt.Spec{Values: "-O -o -a -P -i -t -T -U -e -w --output-document --output-file --directory-prefix " +
		"--post-data --post-file --body-data --body-file --header --user --password --user-agent --method --timeout --tries"})
	var sent word.Origin
	for _, value := range args.Values("--post-data --body-data --header") {
		sent |= value.Origin
	}
	for _, file := range args.Values("--post-file --body-file") {
		sent |= p.uploaded(file, true)
	}
	dir, _ := args.Value("-P --directory-prefix")
	for _, url := range args.Operands {
		output, named := args.Value("-O --output-document")
		if !named {
			output = inFolder(dir, remoteName(url))
		}
		p.output(output, p.fetch(url, sent))
	}
}

func (p *invocation) httpClient() {
	args := p.parse(getopt.Spec{Values: "-o -a --output --auth"})
	operands := args.Operands
	if getopt.Listed("GET POST PUT PATCH DELETE HEAD", args.Operand(0)) {
		operands = operands[1:]
	}
	if len(operands) == 0 {
		return
	}
	sent := p.Stdin.Origin
	for _, item := range operands[1:] {
		sent |= p.uploaded(item, false)
	}
	output, _ := args.Value("-o --output")
	p.output(output, p.fetch(operands[0], sent))
}

func (p *invocation) socket() {
	args := p.parse(getopt.Spec{Values: "-c -e -i -p -q -s -w -W -x -X --exec --sh-exec"})
	for _, operand := range args.Operands {
		if kind, address, ok := strings.Cut(operand.Text, ":"); ok && p.Name == "socat" && strings.Contains(word.Lower(kind), "tcp") {
			operand.Text = address
		}
		p.Affect(Effect{Kind: Connect, Target: operand, Content: unknownData(p.Stdin.Origin | operand.Origin)})
	}
	p.printUnknown(word.Network)
}

// Transfer is the command line of scp or rsync.
type Transfer struct {
	getopt.Args
	Sources     []word.Word
	Destination word.Word
}

// ParseTransfer reads the arguments of the program name, scp or rsync.
func ParseTransfer(name string, argv []word.Word) Transfer {
	spec := getopt.Spec{Values: "-c -F -i -J -l -o -P -S"}
	if name == "rsync" {
		spec.Values = "-e -f -B -M -T --rsh --filter --exclude --include --exclude-from --include-from --files-from --rsync-path " +
			"--chmod --chown --port --bwlimit --timeout --link-dest --backup-dir --suffix --log-file --max-size --min-size --temp-dir " +
			"--max-delete --max-alloc --partial-dir --compare-dest --copy-dest --out-format --log-file-format --info --debug --stderr " +
			"--block-size --modify-window --checksum-choice --compress-choice --compress-level --skip-compress --usermap --groupmap " +
			"--password-file --contimeout --address --sockopts --outbuf --iconv --protocol --remote-option --copy-as --stop-after --stop-at"
	}
	transfer := Transfer{Args: spec.Parse(argv)}
	if n := len(transfer.Operands); n > 1 {
		transfer.Sources, transfer.Destination = transfer.Operands[:n-1], transfer.Operands[n-1]
	}
	return transfer
}

// Mirrors reports whether rsync deletes what its sources do not have.
func (t *Transfer) Mirrors() bool {
	for _, option := range t.Options {
		if option.Name == "--del" || strings.HasPrefix(option.Name, "--delete") {
			return !t.IsDryRun()
		}
	}
	return false
}

// IsDryRun reports whether rsync only says what it would do.
func (t *Transfer) IsDryRun() bool { return t.HasExactly("-n --dry-run --list-only") }

// Target returns where one source ends up: a source that ends in a slash stands for its content.
func (t *Transfer) Target(source word.Word) word.Word {
	if _, path, remote := CutHost(source.Text); remote {
		source.Text = path
	}
	if t.HasExactly("-R --relative") { // the path is kept, from a /./ on
		if _, kept, cut := strings.Cut(source.Text, "/./"); cut {
			source.Text = kept
		}
		return t.Destination.With(t.Destination.Text + "/" + source.Text)
	}
	return t.Destination.With(t.Destination.Text + "/" + word.Base(source.Text))
}

// CutHost splits the host:path form.
func CutHost(location string) (host, path string, remote bool) {
	host, path, remote = strings.Cut(location, ":")
	return host, path, remote && host != "" && !strings.Contains(host, "/")
}

func (p *invocation) transfer() {
	t := ParseTransfer(p.Name, p.Args)
	if len(t.Sources) == 0 || p.Name == "rsync" && t.IsDryRun() {
		return
	}
	tree := t.Has("-r -a -d --recursive --archive --dirs")
	p.affectAll(Effect{Kind: Append, Content: unknownData(0)}, t.Values("--log-file"))
	host, _, outbound := CutHost(t.Destination.Text)
	for _, source := range t.Sources {
		data := unknownData(word.Network)
		if from, _, inbound := CutHost(source.Text); inbound {
			p.Affect(Effect{Kind: Connect, Target: source.With(from)})
		} else {
			p.Affect(Effect{Kind: Read, Target: source, Tree: tree})
			data = p.Content(source)
			if t.HasExactly("--remove-source-files") {
				p.Affect(Effect{Kind: MoveAway, Target: source, Tree: tree, Replaces: true})
			}
		}
		if outbound {
			p.Affect(Effect{Kind: Connect, Target: literal(host), Content: data})
			continue
		}
		target := t.Destination
		if len(t.Sources) > 1 || p.IsDir(target.Text) || t.Mirrors() || t.HasExactly("-R --relative") {
			target = t.Target(source)
		}
		p.Affect(Effect{Kind: Overwrite, Target: target, Tree: tree, Content: data})
		if t.Mirrors() {
			p.Affect(Effect{Kind: Delete, Target: target, Tree: true, Narrowed: t.Has("--include -f --filter --files-from")})
		}
	}
}

// upload covers the clients of storage services, when they send local files.
func (p *invocation) upload() {
	args := p.parse(getopt.Spec{Values: "-d --desc --profile --region --endpoint-url --exclude --include --config"})
	files, destination := args.From(2), literal("gist.github.com")
	if p.Name != "gh" || args.Operand(0) != "gist" || args.Operand(1) != "create" {
		verb := slices.IndexFunc(args.Operands, func(arg word.Word) bool { return getopt.Listed("cp copy copyto sync rsync", arg.Text) })
		last := len(args.Operands) - 1
		if verb < 0 || verb == last || !strings.Contains(args.Operand(last), ":") {
			return
		}
		files, destination = args.Operands[verb+1:last], args.Operands[last]
	}
	origin := p.Stdin.Origin
	for _, file := range files {
		if !strings.Contains(file.Text, ":") {
			p.Affect(Effect{Kind: Read, Target: file, Tree: true})
			origin |= p.Content(file).Origin
		}
	}
	p.Affect(Effect{Kind: Connect, Target: destination, Content: unknownData(origin)})
}
