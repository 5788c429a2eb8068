approvals:
  deny: ["shipit*"]
  second_person: [git.force-push]
  ask: ["mcp__notes*"]

# From the team's server, which undoes any edit. Version 1 071b3d722a8a2c17
