package inline

import (
	"strings"

	"github.com/herma-guard/herma/internal/analyze/word"
)

// Functions that no dialect defines, by what they do with a secret.
const (
	printers = " print puts p pp say echo printf print_r var_dump var_export die pprint.pprint pprint.pp sys.stdout.write sys.stderr.write sys.exit " +
		"sys.stdout.buffer.write console.log console.error console.warn console.info console.debug console.dir console.table process.stdout.write process.stderr.write " +
		"logging.info logging.warning logging.error STDOUT.puts STDOUT.write $stdout.puts warn "
	converters = " repr dict ascii json.dumps json.loads json.load yaml.safe_load yaml.dump pprint.pformat JSON.stringify JSON.parse JSON.generate util.inspect " +
		"btoa base64.b64encode json_encode base64_encode strrev substr reverse uc lc Dumper dotenv.parse encodeURIComponent "
	// measures are the members of a secret that tell little of it.
	measures = " length size keys count startswith endswith startsWith endsWith includes empty? nil? present? start_with? isdigit close "
)

func (m *machine) secretIn(variable string) word.Origin {
	if m.src.Secrets == nil {
		return 0
	}
	return m.src.Secrets.Variable(variable).Origin & word.Secrets
}

func (m *machine) secretAt(file word.Word) word.Origin {
	if m.src.Secrets == nil {
		return 0
	}
	return m.src.Secrets.File(m.export(file))
}

// printed reports the secrets among the arguments as output.
func printed(m *machine, c call) value {
	if origin := originOf(c.args) & word.Secrets; origin != 0 {
		m.emit(Print, word.Unknown(origin))
	}
	return value{}
}

// secretsThrough returns the secrets in the result of an unknown function. A method of
// a secret is taken to give part of it, and any other function to use what it is handed.
func (m *machine) secretsThrough(callee value, c call) word.Origin {
	switch given := originOf(c.args) & word.Secrets; {
	case given == 0 || callee.name == "":
	case listed(printers, callee.name):
		printed(m, c)
	case listed(converters, callee.name) || strings.HasSuffix(callee.name, ".Dumper"):
		return given
	}
	return callee.origin() & word.Secrets
}

func dotenvValues(m *machine, c call) value {
	if len(c.args) == 0 {
		return unknown(m.secretAt(literal(".env")))
	}
	return unknown(m.secretAt(c.arg(0).word()))
}
