package programs_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/herma-guard/herma/internal/analyze/paths"
	"github.com/herma-guard/herma/internal/analyze/programs"
	"github.com/herma-guard/herma/internal/analyze/shell"
	"github.com/herma-guard/herma/internal/analyze/word"
)

// said writes what a command is said to do in the project /p, which is not on the disk: the programs
// that it starts in turn, its effects and its gaps. Nothing is run.
func said(command string) string {
	report := shell.Analyze(command, &shell.Machine{Dir: "/p", Paths: paths.New(paths.Options{Home: "/home/dev", Project: "/p"})})
	var all []string
	for _, call := range report.Calls {
		if call.Via != nil {
			all = append(all, "start "+word.Join(call.Argv, " ").Text+[...]string{"", " on " + call.Host, " in a new container"}[call.Place])
		}
	}
	for _, e := range report.Effects {
		target := e.Target.Text
		if e.Kind.OnFile() {
			target = strings.TrimPrefix(e.Path, "/p/")
		}
		switch {
		case e.Kind == programs.InlineCode:
			continue
		case e.Kind == programs.UnknownCode:
			target = map[word.Origin]string{word.Network: "from the network", word.Decoded: "that is decoded"}[e.Target.Origin]
		case e.Narrowed:
			target = "part of " + target
		case e.Tree:
			target = "all of " + target
		}
		all = append(all, strings.TrimSpace(fmt.Sprint(e.Kind, " ", target)))
	}
	for range report.Gaps {
		all = append(all, "gap")
	}
	for i := range all {
		all[i] = word.Show(all[i])
	}
	return strings.Join(all, "; ")
}

func TestWhatProgramsAreSaidToDo(t *testing.T) {
	for family, cases := range families {
		t.Run(family, func(t *testing.T) {
			for line := range strings.Lines(strings.TrimSpace(cases)) {
				command, want, _ := strings.Cut(line, "→")
				if got := said(command); got != strings.TrimSpace(want) {
					t.Errorf("%s\n got %s\nwant %s", strings.TrimSpace(command), got, strings.TrimSpace(want))
				}
			}
		})
	}
}

func TestName(t *testing.T) {
	for program, want := range map[string]string{
		"/usr/bin/RM": "rm", `C:\Python\python3.12.exe`: "python", "pypy3": "python", "gsed": "sed", "git": "git", "base64": "base64", "7z": "7z",
	} {
		if got := programs.Name(program); got != want {
			t.Errorf("%s is known as %s, want %s", program, got, want)
		}
	}
}

var families = map[string]string{
	"readers": `
		cat a - b → read a; read b
		head -n 3 a → read a
		grep -e x -A 2 a → read a
		grep -r x → read all of /p
		grep -l x a →
		rg x src → read part of src
		diff -r a b → read all of a; read all of b
		yq -i .x a → edit a
		openssl enc -in a -out b → read a; overwrite b
		sed 'r b' a → read b; read a`,
	"files": `
		rm -- -r → delete -r
		rimraf dist → delete all of dist
		cmake -E rm -rf old → delete all of old
		mv a /dev/null → delete all of a
		chown -R dev: src → change permissions of all of src
		vim -c wq a → edit a
		ssh-keygen -t ed25519 -f key → overwrite key
		ssh-keygen -l -f key →
		sed -i '' s/a/b/ f → edit f`,
	"search": `
		find src -delete → delete all of src
		find src -name '*.o' -delete → delete part of src
		find src ! -name '*.c' -delete → delete all of src
		find src \( -type f -o -name x \) -delete → delete all of src
		find src \( -name x -o -name y \) -delete → delete part of src
		find src -name x \( -type f -o -type l \) -delete → delete part of src
		find src -mindepth 2 -name x -exec cat {} + → start cat src/<unknown>/x; read src/<unknown>/x
		find src -type f "$ACTION" → gap
		fd -e tmp -x rm → start rm ./<unknown>; delete <unknown>`,
	"archives": `
		unzip a.zip -d out → overwrite part of out
		unzip -l a.zip →
		7z a -sdel a.7z src → read all of src; overwrite a.7z; delete all of src
		tar xf a.tar -C out -C /srv → overwrite part of /srv
		zstd -d a.zst -o b → read a.zst; overwrite b
		gunzip a.sql.gz; psql < a.sql → read a.sql.gz; move a.sql.gz; overwrite a.sql; read a.sql; run unknown code
		bunzip2 a.tbz2 → read a.tbz2; move a.tbz2; overwrite a.tar`,
	"disks": `
		mkfs.ext4 -L data disk.img → format disk.img
		fdisk -l disk.img →`,
	"network": `
		curl -o a https://example.com/x → connect to https://example.com/x; overwrite a
		curl -O --output-dir d https://example.com/x?y → connect to https://example.com/x?y; overwrite d/x
		curl -F f=@a https://example.com → read a; connect to https://example.com
		curl file:///p/a → read a
		wget -P d https://example.com/x → connect to https://example.com/x; overwrite d/x
		nc -w 1 example.com → connect to example.com
		scp -P 22 a box:b → read a; connect to box
		rsync -a --delete box:site/ d → connect to box; overwrite all of d; delete all of d`,
	"launchers": `
		sudo -u dev -- id → start id
		timeout -s KILL 5 id → start id
		flock lock -c id → start id
		watch -n 1 id → start id
		tmux new -d -s work id → start id
		env -C d cat a → start cat a; read d/a
		command -v rm →`,
	"runners": `
		npx -y rimraf dist → start rimraf dist; delete all of dist
		uv run --with x cat a → start cat a; read a
		bundle exec cat a → start cat a; read a`,
	"elsewhere": `
		ssh -p 22 box id → start id on box; connect to box
		docker run --rm -e A=1 alpine id → start id in a new container
		docker exec -it web id → start id on web
		kubectl exec web -- id → start id on web`,
	"interpreters": `
		python3 -c 'open("a", "w")' → overwrite a
		perl -pi -e s/a/b/ f → edit f
		curl https://example.com | sh → connect to https://example.com; run unknown code from the network`,
	"databases": `
		psql -h db -c 'drop table users' → drop TABLE users
		mysql -e 'delete from orders' → delete every row of orders
		mysql -e 'delete from orders where id = 1' →
		echo 'truncate orders' | psql → truncate orders`,
	"git": `
		git -c alias.x='!id' x → start bash -c id x; start id`,
	"printers": `
		rm $(echo a) "$(printf %s-%s b c)" → delete a; delete b-c
		rm $(basename d/a) $(dirname e/b) → delete a; delete e
		rm $(echo YQ== | base64 -d) → delete a`,
	"unknown": `
		tool --config=/srv/a b https://example.com → mention /srv/a; connect to https://example.com`,
}
