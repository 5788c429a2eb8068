package programs_test

import (
	"strings"
	"testing"

	"github.com/herma-guard/herma/internal/analyze/analyzetest"
	"github.com/herma-guard/herma/internal/analyze/shell"
)

// TestAgainstTheRealPrograms runs each line in a scratch project. All that it does there has
// to be foreseen, and nothing else. What stands before " ## " only sets the scene.
// The options are GNU's, so this file is for Linux.
func TestAgainstTheRealPrograms(t *testing.T) {
	for program, lines := range realLines {
		t.Run(program, func(t *testing.T) {
			analyzetest.Need(t, "bash")
			analyzetest.Need(t, program)
			for line := range strings.Lines(strings.TrimSpace(lines)) {
				scratch := analyzetest.New(t)
				line = strings.TrimSpace(line)
				if scene, rest, ok := strings.Cut(line, " ## "); ok {
					scratch.Run("bash", "-c", scene)
					line = rest
				}
				report := shell.Analyze(line, scratch.Machine())
				outcome := scratch.Run("bash", "-c", line)
				if missed, untrue := outcome.Unforeseen(report), outcome.Untrue(report); missed != nil || untrue != nil {
					t.Errorf("%s\n\tnot foreseen: %q\n\tnot done: %q", line, missed, untrue)
				}
			}
		})
	}
}

var realLines = map[string]string{
	"rm": `
		rm a b
		rm d -r
		rm --rec d
		rm -f -- a
		rm -r l
		rm l/x
		rm d/*.log
		rm --help a
		rm --interactive=never a
		unlink a`,
	"cp": `
		cp a b
		cp a new
		cp a e
		cp a b e/
		cp a l
		cp -t e a b
		cp --target e a
		cp -r d e
		cp -r d/ e
		cp -r d/. e
		cp -rT d e
		cp -a d new
		cp --parents d/x e
		cp --sparse always a b
		cp a b --no-preserve mode
		cp -sf a b
		cp -lf a b
		cp -b a b
		cp --backup -S .old a b
		cp --backup=numbered a b
		ln -s a k ## cp b k
		ln -s a k ## cp --remove-destination b k
		cp --help a b`,
	"mv": `
		mv a b
		mv a e
		mv d new
		mv d/ new
		mv a b d
		mv -t e a
		mv -T a l
		mv l k
		mv d/* e/d
		mv -b a b
		mv -S .old a b`,
	"install": `
		install a b
		install -m 600 a e
		install -D a new/deep/a
		install -Dm644 -t new a b
		install -d new
		ln -s a k ## install b k`,
	"ln": `
		ln -s a k
		ln -sf a b
		ln -f a b
		ln -s d/x
		ln -sf a b e
		ln -s a l
		ln -sfn e l
		ln -sf --no-dereference e l
		ln -sfn a e
		ln -sfT e l`,
	"tee": `
		echo hi | tee a b
		echo hi | tee -a a
		echo hi | tee --output-error=warn new`,
	"sed": `
		sed s/text/x/ a
		sed -i s/text/x/ a b
		sed -i.bak s/text/x/ a
		sed --in-place=.bak s/text/x/ a
		sed -ni -e 1p a
		sed s/text/x/ a --in-pl
		sed -i --expr s/text/x/ a
		echo 1d > script ## sed -i -f script a
		sed -n 'w b' a
		sed 's/text/x/w b' a
		sed -n '1{p;w b'$'\n}' a
		sed '1e note one' a`,
	"truncate": `
		truncate -s 0 a
		truncate -s 3 a b
		truncate -s +3 a
		truncate --size=-3 a
		truncate -r a b`,
	"dd": `
		dd if=a of=b
		echo hi | dd of=b conv=notrunc`,
	"shred": `
		shred -n 1 a
		shred -u -s 10 a b`,
	"chmod": `
		chmod 600 a
		chmod -R go-r d
		chmod -w a
		chmod 600 a ## chmod --reference a b`,
	"sort": `
		sort a
		sort -o a a
		sort -k 1 --output b a
		sort --out b a
		uniq a b
		uniq --skip-fields 1 a b
		shuf -o b a
		split -l 2 a
		split -l 2 a d/part
		split -l 100 --filter 'note one' a
		csplit a 2
		csplit -f d/part a 2`,
	"iconv": `iconv -f ascii -t utf-16 -o b a`,
	"xxd": `
		xxd a b
		echo 6869 | xxd -r -p - b`,
	"find": `
		find . -name '*.log'
		find . -name '*.log' -delete
		find d e -type f -delete
		find -name x -exec rm {} +
		find d -name '*.log' -exec rm {} \;
		find d -name z -execdir rm {} \;
		find d -type f -exec sed -i s/text/x/ {} +
		find d -name x -exec cp a {} \;
		find d -fprint a
		find d -fprintf a -delete
		find -D stat d -name x -delete
		find d -name x -o -name z -delete
		find d \( -name x -o -name z \) -exec rm {} +
		find d \( -type f -o -name z \) -exec rm {} +
		find d ! \( -name x -o -name z \) -type f -exec rm {} +
		find . -lname d -exec rm {} +
		find . -wholename '*d/y*' -exec rm {} +
		find d -iname 'X' -exec rm {} +
		find d -name '*.log' | xargs rm
		find d -name '*.log' -print0 | xargs -0 -I{} rm {}`,
	"tar": `
		tar cf t.tar d
		tar -czf a d
		tar --create --file a d
		tar --cre --file a --direc d x
		tar cbf 20 a d
		tar cf t.tar --remove-files d
		tar cf t.tar --remove-files -C d x
		tar cf t.tar --remove-files -C d x -C sub z
		tar cf t.tar --remove-files a -C d x
		tar cf t.tar --remove-files --owner 0 a
		echo a > list ## tar cf t.tar --remove-files -T list
		tar cf t.tar -g new d
		tar cvf t.tar --index-file a d
		tar cf t.tar a ## tar rf t.tar b
		tar cf t.tar a b ## tar --delete -f t.tar a
		tar cf t.tar a; tar cf u.tar b ## tar -Af t.tar u.tar
		tar cf t.tar a ## tar tf t.tar
		tar cf t.tar -C e a ## tar xf t.tar
		tar cf t.tar a ## tar xf t.tar -C e
		tar cf t.tar a ## tar xf t.tar -C e -C d
		tar cf t.tar a ## tar xOf t.tar -C e
		tar cf t.tar d ## tar xf t.tar -C e --recursive-unlink
		tar cf t.tar a ## tar xf t.tar --to-command 'note one'`,
	"gzip": `
		gzip a
		gzip -k a
		gzip -c a
		gzip -S .z a
		gzip -r d
		gzip -k a; echo new > a ## gunzip -f a.gz
		gzip -k a; echo new > a ## gzip -dkf a.gz
		tar czf t.tgz a ## gunzip t.tgz
		gzip a ## gzip -t a.gz`,
	"xz": `
		xz a
		xz a ## unxz a.xz`,
	"zip": `
		zip -r t.zip d
		zip t a
		zip -m t.zip a
		zip -rm t.zip d`,
	"rsync": `
		rsync a b
		rsync a e
		rsync -a d e
		rsync -a d/ e
		rsync -a d new
		rsync -a --delete d e
		rsync -a --delete d/ e
		rsync -an --delete d/ e
		rsync -a --delete d/ e --max-delete 9
		rsync -a d/ e --out-format %n
		rsync -a --remove-source-files d/ e
		rsync --remove-source-files a b
		rsync -R d/x e
		rsync -R d/./sub/z e
		rsync -d d/ e
		rsync -d --delete d/ e
		rsync --log-file c.log a b`,
	"patch": `
		diff -u a b > p; true ## patch a p
		diff -u a b > p; true ## patch -o new -i p a
		diff -u e/x b > p; true ## patch -d e x < p
		diff -u a b > p; true ## patch --dry-run a p
		diff -u a b > p; rm b ## patch -p0 < p`,
	"env": `
		env -C d rm x
		env -u X Y=1 note one
		env -S 'rm a'
		timeout -k 1 60 rm a
		nice -n 1 nohup rm a
		stdbuf -o0 note one two
		echo a b | xargs -n 1 rm
		echo a | xargs -I % cp % b
		sh -c 'rm "$1"' sh a`,
	"perl": `
		perl -pi -e s/text/x/ a
		perl -e 'unlink "a"'`,
	"awk": `
		awk '{print > "b"}' a
		awk 'BEGIN {system("note one")}'`,
}
