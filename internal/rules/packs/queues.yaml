rules:
  - extends: data.reset
    forms:
      - {program: [kafka-topics, kafka-topics.sh], flags: [--delete]}
      - {program: rabbitmqctl, command: reset|force_reset|purge_queue|delete_queue|delete_vhost}
      - {program: celery, command: purge}
    match: [kafka-topics.sh --delete --topic t, celery -A app purge -f]
    pass: [kafka-topics.sh --list, rabbitmqctl list_queues]

  - id: queue.purge
    title: Deletes a queue or its messages
    reason: Work that nobody has done yet is lost, and its senders are not told.
    safer: Pause its consumers, or move the messages to another queue.
    reaches: remote
    forms:
      - {program: [kafka-delete-records, kafka-delete-records.sh], flags: [--offset-json-file]}
      - {program: [kafka-consumer-groups, kafka-consumer-groups.sh], flags: [--delete, --delete-offsets, --execute]}
      - {program: rpk, command: topic delete|trim-prefix|trim}
      - {program: confluent, command: kafka topic|cluster delete}
      - {program: rabbitmqadmin, command: delete|purge}
      - {program: nats, command: stream|str|s|kv|object|consumer rm|del|delete|purge|rmm}
      - {program: pulsar-admin, command: topics|namespaces delete*|truncate|clear-backlog}
      - {program: rq, command: empty}
      - {program: temporal, command: [workflow delete|terminate, operator namespace delete]}
      - {program: dltmqm, command: "*"}
    match: [nats stream purge ORDERS, rpk topic trim-prefix orders -o 500, rq empty default]
    pass: [nats stream ls, rpk topic list, rq info]
