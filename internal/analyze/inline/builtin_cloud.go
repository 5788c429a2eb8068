package inline

import "strings"

// addBoto3 reads a deleting call of the AWS SDK as the aws command of the same name.
func (d *dialect) addBoto3() {
	d.sink("boto3.", "client resource", as("boto3.service", func(_ *machine, c call) value { return text(c.arg(0, "service_name").word()) }))
	d.define("boto3.", "Session session.Session", constant(symbol("boto3")))
	d.property("boto3.service.", "*", awsMember)
	d.define("boto3.method.", "narrow", same)
	d.define("boto3.method.", "destroy", func(m *machine, c call) value {
		return m.exec(c.arg(0).box.items, call{})
	})
}

func awsMember(_ *machine, c call) value {
	service, name := c.arg(0), c.arg(1).Text
	switch verb, object, _ := strings.Cut(name, "_"); {
	case listed(" objects object_versions instances volumes snapshots buckets tables ", name):
		return service
	case listed(" all filter Bucket Table Instance Volume Snapshot ", name):
		return bound("boto3.method.narrow", service)
	case listed(" delete terminate purge deregister ", verb) && !listed(" message message_batch item tags ", object):
		if object == "" {
			name += "_resources"
		}
		return bound("boto3.method.destroy", list(known("aws"), text(service.word()), known(strings.ReplaceAll(name, "_", "-"))))
	}
	return bound("?", unknown(0))
}
