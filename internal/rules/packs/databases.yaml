rules:
  - extends: sql.drop
    forms:
      - {program: [dropdb, dropuser, pg_dropcluster], command: "*"}
      - {program: [mysqladmin, mariadb-admin], command: drop}
    match: [dropdb shop, mysqladmin -u root drop shop]
    pass: [dropdb --version, mysqladmin status]

  - extends: data.reset
    forms:
      - {program: pg_restore, flags: [--clean, -c]}
      - {program: pg_resetwal, command: "*", unless: -n}
      - {program: [mongorestore, mongoimport], flags: [--drop]}
      - {program: etcdctl, command: del, flags: [--prefix, --from-key]}
      - {program: consul, command: kv delete -recurse}
      - {program: influx, command: [delete, bucket delete]}
      - {program: neo4j-admin, command: database load|import --overwrite-destination}
      - {program: nodetool, command: clearsnapshot|decommission}
      - {program: supabase, command: [db reset, stop --no-backup]}
      - {program: heroku, command: pg:reset}
      - {program: firebase, command: firestore:delete|database:remove|firestore:databases:delete}
      - {program: turso, command: db destroy}
      - {program: pscale, command: database|branch delete}
      - {program: [neonctl, neon], command: projects|branches|databases delete|reset}
      - {program: bq, command: rm}
      - {program: nodetool, command: assassinate|removenode|truncatehints}
      - {program: cockroach, command: node decommission}
      - {program: patronictl, command: reinit|remove}
      - {program: neo4j-admin, command: [unbind, server unbind]}
      - {program: atlas, command: clusters|cluster|deployments|projects delete|rm}
      - {program: couchbase-cli, command: bucket-delete|bucket-flush}
      - {program: cbt, command: delete*}
      - {program: avn, command: service terminate|database-delete|topic-delete}
      - {program: algolia, command: indices|index clear|delete}
      - {program: airflow, command: [db reset|clean, dags delete]}
      - {program: bench, command: reinstall|drop-site}
      - {program: pac, command: admin reset|delete}
      - {program: etcdctl, command: compaction|compact}
      - {program: splunk, command: clean}
      - {program: sqitch, command: revert|rebase}
      - {program: magento, command: setup:uninstall}
      - {program: convex, command: import, flags: [--replace, --replace-all]}
    match: [pg_restore --clean -d shop dump, supabase db reset, heroku pg:reset DATABASE]
    pass: [pg_restore -C -d postgres dump, supabase db diff, pg_resetwal -n data]
