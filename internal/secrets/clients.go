package secrets

import (
	"slices"
	"strings"
)

// client says where a program takes a password, besides the options that are named for one.
type client struct {
	programs string
	when     string // one of these words has to be among the arguments
	options  string // their value is a password
	attached string // the same, but only without a space
	pairs    string // their value is a user's name, the separator, and a password
	sep      string
	after    string // operands that a password follows
	last     bool   // the last operand is one
	stdin    bool
}

var clients = [...]client{
	{programs: "mysql mysqldump mysqladmin mysqlimport mysqlshow mysqlcheck mysqlpump mysqlbinlog mysqlsh mariadb mariadb-dump mariadb-admin", attached: "-p", after: "password"},
	{programs: "7z 7za 7zz rar unrar", attached: "-p -hp"},
	{programs: "sshpass mongo mongosh mongodump mongorestore mongoexport mongoimport cqlsh cypher-shell mycli mydumper myloader twine useradd usermod " +
		"rabbitmqadmin ncftp ncftpget ncftpput rdesktop evil-winrm beeline", options: "-p"},
	{programs: "docker podman nerdctl buildah skopeo helm oras crane az oc cf argocd", when: "login", options: "-p"},
	{programs: "az", when: "sql postgres mysql", options: "-p"},
	{programs: "skopeo podman buildah", pairs: "--creds --src-creds --dest-creds", sep: ":"},
	{programs: "redis-cli valkey-cli keydb-cli redis-benchmark", options: "-a", after: "AUTH auth requirepass masterauth"},
	{programs: "curl", pairs: "-u -U --user --proxy-user -E --cert", sep: ":", options: "-b --cookie --oauth2-bearer"},
	{programs: "http https xh", pairs: "-a --auth", sep: ":"},
	{programs: "etcdctl", pairs: "--user", sep: ":"},
	{programs: "ab", pairs: "-A -P", sep: ":"},
	{programs: "lftp", pairs: "-u", sep: ","},
	{programs: "smbclient rpcclient smbcacls net", pairs: "-U --user", sep: "%"},
	{programs: "sqlcmd osql bcp isql tsql zip unzip ipmitool mosquitto_pub mosquitto_sub", options: "-P"},
	{programs: "ldapsearch ldapadd ldapmodify ldapdelete ldapwhoami", options: "-w"},
	{programs: "ldappasswd slappasswd", options: "-w -s -a"},
	{programs: "ssh-keygen", options: "-N -P"},
	{programs: "openssl", when: "enc aes-256-cbc aes-128-cbc des3", options: "-k -K"},
	{programs: "openssl", when: "passwd", last: true},
	{programs: "security", options: "-p -P"},
	{programs: "security", when: "add-generic-password add-internet-password", options: "-w"},
	{programs: "snmpget snmpwalk snmpset", options: "-c -A -X"},
	{programs: "gh", when: "secret", options: "-b --body"},
	{programs: "aws", when: "put-parameter", options: "--value"},
	{programs: "az", when: "secret", options: "--value"},
	{programs: "htpasswd", when: "-b -bc -cb -nb -bn -Bb -bB -Bbn -nbB -Bbc -bcB -cbB -bnB", last: true},
	{programs: "rabbitmqctl", when: "add_user change_password authenticate_user", last: true},
	{programs: "vault bao", when: "login unseal", last: true},
	{programs: "mc", when: "alias", last: true},
	{programs: "nmcli", after: "password wifi-sec.psk"},
	{programs: "sudo", when: "-S --stdin -kS -Sk", stdin: true},
	{programs: "chpasswd passwd smbpasswd kinit cryptsetup su htpasswd sshpass", stdin: true},
	{programs: "sqlplus sqlldr expdp impdp rman"},
}

func clientNamed(program string) *client {
	for i := range clients {
		if len(program) > 1 && strings.Contains(clients[i].programs, program) && isAny(program, clients[i].programs) {
			return &clients[i]
		}
	}
	return nil
}

// InCommand adds the passwords that one program is given, in its arguments or its input.
func (p *Passwords) InCommand(program string, args []string, stdin string) {
	p.inOptions(program, args, stdin)
	for _, arg := range args {
		if name, value, ok := strings.Cut(arg, "="); ok && isPasswordVariable(name) && !strings.ContainsAny(name, " /:") && !isPath(value+" ") {
			p.add(name, value)
		}
		p.InText(arg)
	}
	p.InText(stdin)
}

func (p *Passwords) inOptions(program string, args []string, stdin string) {
	readsOne := false
	for i, arg := range args {
		next := ""
		if i+1 < len(args) && !strings.HasPrefix(args[i+1], "-") {
			next = args[i+1]
		}
		option, value, isAttached := strings.Cut(arg, "=")
		switch {
		case len(arg) > 3 && arg[0] == '-' && (hasAnySuffix(option, "-stdin -fd") && containsAny(option, "pass token secret key") || option == "--with-token"):
			readsOne = true
		case len(option) > 2 && option[0] == '-' && isPasswordOption(option):
			if !isAttached && program != "psql" && !strings.HasPrefix(program, "pg_") { // theirs only prompts
				value = next
			}
			if literal, ok := strings.CutPrefix(value, "pass:"); ok {
				p.add("pass", literal)
			} else if !isPath(value+" ") && !startsWithAny(value, "./ env: file: fd:") {
				p.add(option, value)
			}
		case i > 0 && next != "" && isAny(args[i-1], "set config --global --local") && IsSecretName(arg) && !isAny(arg, "secret credentials"):
			p.add(arg, next) // as in npm config set _authToken X
		case isAny(program, "sqlplus sqlldr expdp impdp rman") && arg != "" && isLetter(arg[0]) && (i == 0 || strings.Contains(arg, "@")):
			user, rest, _ := strings.Cut(arg, "/")
			password, _, _ := strings.Cut(rest, "@")
			p.add(user+"/", password)
		}
	}
	for i := range clients {
		c := &clients[i]
		if strings.Contains(c.programs, program) && isAny(program, c.programs) &&
			(c.when == "" || slices.ContainsFunc(args, func(arg string) bool { return isAny(arg, c.when) })) {
			c.read(p, program, args)
			readsOne = readsOne || c.stdin
		}
	}
	for line := range strings.Lines(stdin) {
		if user, password, ok := strings.Cut(line, ":"); ok && program == "chpasswd" {
			p.add(user, password)
		} else if readsOne {
			p.add("", strings.TrimSuffix(line, `\n`))
		}
	}
}

func isPasswordOption(option string) bool {
	name := strings.TrimLeft(option, "-")
	if startsWithAny(name, "no- ask- with- use- show- skip- prompt- generate- random- reset- force-") || isAny(name, "secret credential credentials private-key") {
		return false
	}
	return IsSecretName(name) || isAny(name, "pass pw pwd pin psk passin passout secret-string requirepass masterauth") || hasAnySuffix(name, "-pass storepass keypass")
}

func (c *client) read(p *Passwords, program string, args []string) {
	for i := 0; i < len(args); i++ {
		arg := args[i]
		if !strings.HasPrefix(arg, "-") {
			switch {
			case i+1 < len(args) && isAny(arg, c.after):
				p.add(arg, args[i+1])
			case c.last && i > 0 && i+1 == len(args) && !isAny(arg, c.when) && !strings.Contains(arg, "="):
				p.add(args[i-1], arg)
			case program == "sshpass":
				return // the rest is another program's
			}
			continue
		}
		option, value := splitOption(program, arg)
		if value == "" && i+1 < len(args) && (isAny(option, c.options) || isAny(option, c.pairs)) {
			i++
			value = args[i]
		}
		if user, password, isPair := strings.Cut(value, c.sep); isPair && isAny(option, c.pairs) {
			if p.add(user+c.sep, password); password == "" { // a key in the user's place
				p.add(strings.TrimSuffix(arg, value), user)
			}
		} else if isAny(option, c.options) || isAny(option, c.attached) {
			p.add(strings.TrimSuffix(arg, value), value)
		}
	}
}

// splitOption returns an option and the value that is attached to it. Of curl's -sSu, that is -u.
func splitOption(program, arg string) (option, value string) {
	switch {
	case strings.HasPrefix(arg, "--") || len(arg) > 2 && arg[2] == '=':
		option, value, _ = strings.Cut(arg, "=")
		return option, value
	case strings.HasPrefix(arg, "-hp"):
		return "-hp", arg[3:]
	case program == "curl":
		arg = "-" + strings.TrimLeft(arg[1:], "sSLkfviIOgn46")
	case program == "zip" || program == "unzip":
		arg = "-" + strings.TrimLeft(arg[1:], "rqoej9")
	}
	return arg[:min(2, len(arg))], arg[min(2, len(arg)):]
}
