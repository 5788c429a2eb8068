rules:
  - id: ci.delete
    title: Deletes a pipeline, its history or its secrets
    reason: The service keeps no copy, and a secret that was stored there cannot be read out beforehand.
    safer: Disable it.
    reaches: remote
    forms:
      - {program: gh, command: run delete}
      - {program: glab, command: ci|pipeline|schedule delete}
      - {program: circleci, command: [context delete|remove-secret, runner resource-class|token delete]}
      - {program: travis, command: env clear|unset}
      - {program: [drone, woodpecker-cli], command: [secret|orgsecret|repo rm, log purge]}
      - {program: fly, command: destroy-pipeline|dp|destroy-team|dt}
      - {program: [jenkins-cli, jenkins-cli.jar], command: delete-*}
      - {program: gitlab-runner, command: unregister}
      - {program: tkn, command: "* delete|rm"}
      - {program: argo, command: [delete, template|cron|archive delete]}
    match: [circleci context delete github acme deploy, travis env clear, gh run delete 7]
    pass: [circleci context list github acme, travis env list, gh run view 7]
