rules:
  - id: vcs.discard-changes
    title: Discards work in another version control system
    reason: It keeps no copy of changes that were never committed.
    safer: Save the diff to a file first.
    reaches: project
    forms:
      - {program: [hg, sl], command: purge|clean, unless: [-p, --print]}
      - {program: [hg, sl], command: [revert|strip --no-backup|-C, update|up|checkout|co|goto --clean|-C]}
      - {program: [svn, p4, fossil], command: revert}
      - {program: svn, command: cleanup, flags: [--remove-unversioned, --remove-ignored]}
      - {program: [p4, fossil], command: clean|obliterate}
    match: [hg purge --all, hg revert --all --no-backup, hg update -C, svn revert -R ., svn cleanup --remove-unversioned, p4 revert //...]
    pass: [hg update default, hg update -c, hg revert a.py, hg status -c, svn update, svn cleanup]

  - id: git.expire
    title: Destroys git's safety net
    reason: Commits that were reset or rebased away can no longer be recovered.
    reaches: project
    program: git
    command: [prune, reflog expire|delete, gc --pr*=now|--pr*=all]
    unless: [-n, -nv, -vn]
    match: [git reflog expire --expire=now --all, git gc --prune=now, git prune, "git reflog delete HEAD@{1}"]
    pass: [git reflog, git gc, git gc --prune=never, git prune -n, git remote prune origin]

  - id: git.rewrite-history
    title: Rewrites a repository's whole history
    reason: Every commit gets a new id, and what is filtered out is gone.
    safer: Run it in a fresh clone.
    reaches: project
    forms:
      - {program: git, command: filter-branch|filter-repo, unless: [--analyze, --version]}
      - {program: git-filter-repo, flags: [--path, --force, --invert-paths, --replace-text]}
      - {program: bfg, flags: [--delete-files, --delete-folders, --replace-text, --strip-blobs-bigger-than]}
    match: [git filter-branch --tree-filter true HEAD, git -C api filter-repo --path src, bfg --delete-files id_rsa]
    pass: [git filter-repo --analyze, git rebase main, git commit --amend]
