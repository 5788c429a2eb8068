# My settings
terminal:
  sandbox: "off"
approvals:
  mode: manual
  deny:
    - "git push --force*"
  grants:
    - rule: "files.recursive-delete"
      targets:
        - "/home/ada/shop/old"
undo:
  max_age_days: 36500
model:
  default: tea
  base_url: "http://127.0.0.1:18080/v1"
