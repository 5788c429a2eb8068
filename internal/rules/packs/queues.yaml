rules:
  - extends: data.reset
    forms:
      - {program: [kafka-topics, kafka-topics.sh], flags: [--delete]}
      - {program: rabbitmqctl, command: reset|force_reset|purge_queue|delete_queue|delete_vhost}
      - {program: celery, command: purge}
    match: [kafka-topics.sh --delete --topic t, celery -A app purge -f]
    pass: [kafka-topics.sh --list, rabbitmqctl list_queues]
