package inline

import (
	"strings"

	"github.com/herma-guard/herma/internal/analyze/word"
)

// database opens a connection. One to memory or to a temporary file holds nothing to lose.
func database(m *machine, c call) value {
	name := c.arg(0, "database", "url", "filename").word().Text
	if !m.afford(len(name)) {
		return object("database", unknown(0))
	}
	file := strings.TrimPrefix(strings.TrimPrefix(strings.TrimPrefix(name, "sqlite:///"), "sqlite:"), "file:")
	if file == "" || name == "sqlite://" || strings.Contains(name, ":memory:") || strings.Contains(name, "mode=memory") ||
		strings.Contains(name, word.Fresh) || strings.HasPrefix(file, "/tmp/") && !strings.Contains(file, "..") {
		return object("scratch", unknown(0))
	}
	return object("database", unknown(0))
}

// embedded opens a database that is in memory unless it is given a file.
func embedded(m *machine, c call) value {
	if c.arg(0, "database").kind == vNone {
		return object("scratch", unknown(0))
	}
	return database(m, c)
}

// query gives its second argument to the connection or cursor that is the first.
func query(m *machine, c call) value {
	class := c.arg(0).name
	if statement := c.arg(1, "sql", "query"); statement.kind == vText && class != "scratch" && (class == "database" || !m.inMemory) {
		m.readSQL(statement.Word)
	}
	return m.callBack(c, unknown(0))
}

// readSQL keeps only what loses data: a driver has no commands of its own.
func (m *machine) readSQL(statement word.Word) {
	m.sinks++
	first := len(m.out.actions)
	m.out.nested(m.pos, len(statement.Text), func() { readSQL(m.out, SQL, m.export(statement), &m.sql) })
	kept := m.out.actions[:first]
	for _, a := range m.out.actions[first:] {
		if a.Kind >= Drop || a.Kind == Shell {
			kept = append(kept, a)
		}
	}
	m.out.actions = kept
}

func flush(command string) handler {
	return func(m *machine, _ call) value {
		m.emit(Drop, redisLoss(command))
		return unknown(0)
	}
}

// addMongo adds a MongoDB client, its databases and their collections, under
// the names of the shell and of the drivers.
func (d *dialect) addMongo() {
	named := func(class string) handler { return as(class, afterFirst(same)) }
	d.property("mongo.", "*", named("mongodb"))
	d.define("mongo.", "db getDB get_database", named("mongodb"))
	d.define("mongo.", "connect", same)
	d.define("mongo.", "drop_database", afterFirst(drops("DATABASE ")))
	d.property("mongodb.", "*", named("collection"))
	d.define("mongodb.", "getSiblingDB", named("mongodb"))
	d.define("mongodb.", "getMongo", constant(object("mongo", unknown(0))))
	d.define("mongodb.", "getCollection collection get_collection", named("collection"))
	d.define("mongodb.", "getCollectionNames list_collection_names", constant(unknown(0)))
	d.define("mongodb.", "dropDatabase", drops("DATABASE "))
	d.define("mongodb.", "dropCollection drop_collection", afterFirst(drops("COLLECTION ")))
	d.define("mongodb.", "dropUser", afterFirst(drops("USER ")))
	d.define("mongodb.", "dropAllUsers", drops("every user of DATABASE "))
	d.define("mongodb.", "shutdownServer", drops("the running server of DATABASE "))
	d.define("mongodb.", "runCommand adminCommand command", mongoCommand)
	d.define("collection.", "drop", drops("COLLECTION "))
	d.define("collection.", "deleteMany delete_many remove", unfiltered(DeleteRows))
	d.define("collection.", "updateMany update_many", unfiltered(UpdateRows))
}

func drops(what string) handler {
	return func(m *machine, c call) value {
		m.emit(Drop, word.Concat(literal(what), c.arg(0).word()))
		return unknown(0)
	}
}

func unfiltered(kind Kind) handler {
	return func(m *machine, c call) value {
		if filter := c.arg(1, "filter"); filter.kind == vNone || filter.kind == vDict && len(filter.box.fields) == 0 && !filter.box.partial {
			m.emit(kind, c.arg(0).word())
		}
		return unknown(0)
	}
}

func mongoCommand(m *machine, c call) value {
	switch {
	case c.option("dropDatabase").kind != vNone || c.arg(1).Text == "dropDatabase":
		return drops("DATABASE ")(m, c)
	case c.option("drop").kind != vNone:
		m.emit(Drop, word.Concat(literal("COLLECTION "), c.option("drop").word()))
	case c.option("shutdown").kind != vNone:
		return drops("the running server of DATABASE ")(m, c)
	}
	return unknown(0)
}

// wholeTable is the name of a model, if a value stands for all of its rows.
func wholeTable(v value) (word.Word, bool) {
	if v.kind == vSymbol && v.box == nil && v.name != "" {
		return literal(v.name), true
	}
	return v.word(), v.name == "table"
}

// allRows is a model's method that selects every row.
func allRows(m *machine, c call) value {
	if model, ok := wholeTable(c.arg(0)); ok {
		return object("table", text(model))
	}
	return m.callBack(c, unknown(originOf(c.args)))
}

// onTable is a model's method that acts on every row, unless it is given a filter.
func onTable(kind Kind) handler {
	return func(m *machine, c call) value {
		if model, ok := wholeTable(c.arg(0)); ok && c.named.kind == vNone {
			return unfiltered(kind)(m, call{args: append([]value{text(model)}, c.from(1).args...)})
		}
		return m.callBack(c, unknown(originOf(c.args)))
	}
}

// deleteQuery is Python's delete, which most objects have: only that of a query is a loss.
func deleteQuery(m *machine, c call) value {
	if name := c.arg(0).name; name == "table" || strings.HasSuffix(name, ".query") {
		return onTable(DeleteRows)(m, c)
	}
	return m.callBack(c, unknown(originOf(c.args)))
}

func dropAll(m *machine, _ call) value {
	if !m.inMemory {
		m.emit(Drop, literal("every TABLE"))
	}
	return unknown(0)
}

// forcedSync is Sequelize's sync({force: true}) and TypeORM's synchronize(true), which drop the tables before they make them.
func forcedSync(m *machine, c call) value {
	if c.option("force").name == "true" && len(c.args) == 2 || c.arg(1).name == "true" {
		return dropAll(m, c)
	}
	return m.callBack(c, unknown(originOf(c.args)))
}

// deleteMany is a name that only a table or a collection has, so the receiver need not be known.
func deleteMany(m *machine, c call) value {
	model, _ := wholeTable(c.arg(0))
	return unfiltered(DeleteRows)(m, call{append([]value{text(model)}, c.from(1).args...), c.named})
}
