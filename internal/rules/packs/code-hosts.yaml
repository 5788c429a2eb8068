rules:
  - extends: infra.repository-delete
    forms:
      - {program: [gh, glab], command: repo|project|release|secret|issue|gist|variable|ssh-key delete|delete-asset}
      - {program: gh, command: [repo edit --visibility=public, repo sync --force]}
    match: [gh repo delete me/shop --yes, gh release delete v1, glab repo delete shop, gh repo edit --visibility public]
    pass: [gh repo view, gh issue create --title delete, gh pr merge --delete-branch]
