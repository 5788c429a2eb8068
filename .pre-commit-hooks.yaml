- id: herma-scan
  name: herma scan
  description: Scans instruction files, skills, scripts and the project's policy.
  entry: herma scan .
  language: golang
  pass_filenames: false
