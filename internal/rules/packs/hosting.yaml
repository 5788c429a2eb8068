rules:
  - extends: infra.cloud-delete
    forms:
      - {program: [fly, flyctl], command: [destroy, apps|volumes|volume|vol|machine|machines|postgres destroy|delete|remove]}
      - {program: heroku, command: destroy|apps:destroy|apps:delete|addons:destroy}
      - {program: vercel, command: [rm|remove, project|projects|domains|env rm|remove]}
      - {program: netlify, command: sites:delete}
      - {program: railway, command: [delete|down, volume|environment delete]}
      - {program: supabase, command: projects delete}
      - {program: wrangler, command: [delete, d1|r2|kv|kv:namespace|pages ... delete]}
      - {program: cf, command: d|ds|delete|delete-service|delete-space|delete-org|purge-service-*}
      - {program: shopify, command: theme delete}
      - {program: dokku, command: "*:destroy"}
      - {program: eb, command: terminate}
      - {program: firebase, command: functions:delete|hosting:sites:delete|hosting:disable}
      - {program: modal, command: volume|secret|dict|queue|environment delete|rm|clear}
      - {program: solana, command: program close}
    match: [fly apps destroy shop, heroku apps:destroy shop, vercel rm shop]
    pass: [fly apps list, vercel ls]

  # These go to production unless they are told otherwise.
  - extends: production.deploy
    forms:
      - {program: vercel, command: [--prod, promote|rollback, --target=production], unless: [build, pull, env, logs, ls, list]}
      - {program: heroku, command: pipelines:promote}
      - {program: az, command: webapp|functionapp deployment slot swap, unless: --action=preview}
      - {program: convex, command: deploy, unless: --preview-create}
    match: [vercel --prod, npx vercel promote dpl_1]
    pass: [vercel, vercel build --prod]
