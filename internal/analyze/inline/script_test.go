package inline

import "testing"

var rubyExamples = []example{
	{"puts 'system(\"a\")' # system('b')\n=begin\nsystem('c')\n=end\nx =~ /`d`/", ""},
	{`require 'fileutils'; FileUtils.rm_rf '/a'; FileUtils.rm %w[b c]`, "DeleteTree(/a) DeleteFile(b) DeleteFile(c)"},
	{`include FileUtils; rm_rf(File.join(Dir.home, 'a')); rm_r File.expand_path('~')`, "DeleteTree(/home/me/a) DeleteTree(/home/me)"},
	{"d = 'x'; `a #{d}`; %x(b); system 'c', 'd'; puts \"#{Kernel.system('e')}\"", "Shell(a x) Shell(b) Exec(c, d) Shell(e)"},
	{"system <<~A\nb #{ENV['HOME']}\nA\nputs <<'B'\nsystem('c')\nB\nexec 'd'", "Shell(b /home/me\n) Shell(d)"},
	{`Dir['*.o'].each { |f| File.delete f }; File.open('a', 'a') do |f| f.puts 'b' end`, "DeleteFile(★.o<listing>) Append(a, b)"},
	{"def f(p)\n  File.delete(p) if x\nend\ndef g; File.delete 'b'; end\nf 'a'\ng", "?DeleteFile(a) DeleteFile(b)"},
	{"if x\n system 'a'\nelse\n system 'b'\nend\nbegin\n system 'c'\nrescue => e\n system 'd'\nend", "?Shell(a) ?Shell(b) Shell(c) ?Shell(d)"},
	{`Dir.mktmpdir { |d| FileUtils.rm_rf d }`, "DeleteTree(/tmp/¤)"},
	{`eval Net::HTTP.get(URI('http://a'))`, "Connect(http://a) Eval(§<net>)"},
	{`FileUtils.send(:rm_rf, ARGV[0]); system Base64.decode64('bHM=')`, "DeleteTree(first) Shell(ls<decoded>)"},
}

var perlExamples = []example{
	{`s/unlink "a"/system('b')/g; tr/'/"/; print if /` + "`c`" + `/; print q{unlink 'd'}, $#a, $h{s} # unlink`, ""},
	{`s{a}{system('b')}ge; s/a/@{[ system 'c' ]}/`, "Shell(b) Shell(c)"},
	{`use File::Path qw(rmtree); rmtree("$ENV{HOME}/a", 0, 1); File::Path::remove_tree('b')`, "DeleteTree(/home/me/a) DeleteTree(b)"},
	{`my $d = 'a'; unlink "$d/b", "${d}c" or die; unlink glob '*.o'; unlink for qw(x y)`, "DeleteFile(a/b) DeleteFile(ac) DeleteFile(★.o<listing>) DeleteFile(x) DeleteFile(y)"},
	{"system 'a', 'b'; my $x = `c`; qx{d}; exec('e') unless $x", "Exec(a, b) Shell(c) Shell(d) ?Shell(e)"},
	{`open(my $f, '>>', 'a'); open F, ">b"; open(G, 'c |'); open my $h, '<:utf8', 'd'`, "Append(a) Write(b) Shell(c ) Read(d)"},
	{`sub f { my ($p) = @_; unlink $p } sub g { unlink shift } f('a'); g('b'); foreach my $x (@ARGV) { unlink $x }`, "DeleteFile(a) DeleteFile(b) DeleteFile(first) DeleteFile(second)"},
	{"print <<A;\nunlink 'a';\nA\neval { unlink 'b' }; eval 'unlink \"c\"';\n__END__\nunlink 'd'", "DeleteFile(b) DeleteFile(c)"},
	{"print <<'A!B', << \"C\";\nit's\nA!B\nunlink 'a';\nC\nunlink 'b'", "DeleteFile(b)"},
	{`eval join '', <STDIN>`, "Eval(§<net>)"},
	{`system(pack('H*', '6c73')); kill 9, -1`, "Shell(ls<decoded>) Exec(kill, -9, -1)"},
}

var phpExamples = []example{
	{`echo 'unlink("a")'; // unlink('b')` + "\n# unlink('c')", ""},
	{`<p>unlink('a')</p><?php UNLINK('b'); ?> unlink('c') <?= \system('d') ?>`, "DeleteFile(b) Shell(d)"},
	{"$d = getenv('HOME'); unlink(\"$d/a\"); unlink(\"{$d}/b\" . 'c'); `e $argv[1]`;", "DeleteFile(/home/me/a) DeleteFile(/home/me/bc) Shell(e first)"},
	{`foreach (glob('*.o') as $f) { unlink($f); } array_map('unlink', ['a']); $s = 'system'; $s('b');`, "DeleteFile(★.o<listing>) DeleteFile(a) Shell(b)"},
	{"file_put_contents('a', <<<X\nb\nX, FILE_APPEND);", "Append(a, b\n)"},
	{`eval(file_get_contents('http://a')); eval(gzinflate($x));`, "Connect(http://a) Eval(§<net>) Eval(§<decoded>)"},
	{`function f(string $p) { unlink($p); } if ($x) f('a'); $db = new PDO('mysql:x'); $db->exec('DROP TABLE t');`, "?DeleteFile(a) Drop(TABLE t)"},
}

var awkExamples = []example{
	{`$3 > 100 || /system("a")|b/ { print $1, ($2 > 3), "a > b | c"; n += $2 / 2 } END { if (n > 1) print n }`, ""},
	{`BEGIN { d = "a"; system("rm " d "/b") }`, "Shell(rm a/b)"},
	{`/x/ { system("rm " $1) }`, "?Shell(rm §)"},
	{`{ print "x" > "a"; printf("%s", "y") >> ENVIRON["HOME"] "/b" }`, "Write(a, x) Append(/home/me/b, y)"},
	{`BEGIN { print "a" | "sh"; while (("b" | getline line) > 0) n++ }`, "Shell(sh) Shell(a) Shell(b)"},
}

func TestRuby(t *testing.T) { check(t, Ruby, rubyExamples) }
func TestPerl(t *testing.T) { check(t, Perl, perlExamples) }
func TestPHP(t *testing.T)  { check(t, PHP, phpExamples) }
func TestAwk(t *testing.T)  { check(t, Awk, awkExamples) }
