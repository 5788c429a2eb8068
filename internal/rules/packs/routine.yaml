# Uses of known tools that only sound destructive. No guess is made at them; the rules still apply.
routine:
  # Their arguments are names, text or the project's own files.
  - program: [
      apropos, whatis, tldr, info, cheat, command-not-found, apt-cache, apt-file, locate, mlocate, plocate, look, dict, trans, wn, aspell, hunspell, codespell,
      ugrep, pt, sift, ast-grep, sg, semgrep, comby, sd, fzf, ctags, global, cscope, gdb, lldb, nm, objdump, pydoc, pydoc3, perldoc, ri, godoc,
      code, subl, open, xdg-open, say, espeak, cowsay, figlet, banner, notify-send, logger, wall, yes, mktemp, claude, codex, gemini, llm,
      gcc, g++, cc, c++, clang, clang++, rustc, javac, tsc, swiftc, ld, strip, objcopy, esbuild, terser, uglifyjs, webpack, vite, rollup, babel,
      eslint, prettier, biome, stylelint, ruff, black, isort, autoflake, flake8, pylint, mypy, pyright, rubocop, gofmt, goimports, golangci-lint, staticcheck,
      coverage, pre-commit, ninja, meson, bazel, bazelisk, buck2, nx, turbo, lerna, ccache, sccache, sphinx-build, mkdocs, hugo, jekyll, pandoc, latexmk,
      nbstripout, jupyter, ffmpeg, convert, magick, mogrify, exiftool, qpdf, pdftk, pdfcpu, cpdf, sox, mlr, xsv, qsv, csvcut, csvtk, dasel, xmlstarlet, jj, ar,
      pkill, killall, xattr, trash, trash-put, stow, chezmoi, zoxide, atuin, direnv, update-alternatives, ssh-keygen, defaults, gsettings, dconf, xrandr, xdotool, wmctrl,
      howdoi, sdcv, hoogle, dasht, ddgr, googler, wikit, csearch, gid, mairix, recoll, whois, finger, getent, sysctl, fc-match, htmlq, pup, gron, sgpt, aichat,
      toilet, lolcat, qrencode, exiv2, gifsicle, stty, input, ydotool, wtype, eix, equery, pkgfile, quilt, yadm, mpc, bluetoothctl, zellij, buildah, todo.sh,
      eg, bro, cht.sh, navi, wtf, cppman, zeal, so, surfraw, ytfzf, yt-dlp, spotdl, pactree, debtree, hashid, morse, boxes, cowthink]
  # What is typed into an interpreter is read as a command too.
  - program: [from, import, def, class, return, await, assert, raise, print, let, const, var, function, require, use]
  # Package and version managers: what they remove can be installed again.
  - program: [
      pip, pipx, pipenv, poetry, pdm, hatch, rye, uv, pixi, conda, mamba, micromamba, pyenv, virtualenv, nvm, fnm, n, volta, corepack, nodenv, bower, jspm, deno,
      gem, bundle, bundler, rbenv, rvm, chruby, rustup, sdk, jenv, goenv, gvm, asdf, mise, rtx, tfenv, tenv, ghcup, cabal, stack, opam, luarocks, cpan, cpanm,
      nimble, dub, shards, rebar3, pod, carthage, flutter, dart, fvm, conan, vcpkg, spack, module, tlmgr, raco, elm, zig, nix, nix-env, nix-store, guix,
      apk, opkg, pkg, pkgin, xbps-remove, emerge, eopkg, nala, yay, paru, pamac, scoop, mas, add-apt-repository, apt-key, apt-mark, ansible-galaxy, krew, ollama,
      apt, apt-get, aptitude, dpkg, rpm, pacman, dnf, yum, zypper, snap, brew, port, flatpak, winget, choco]
  - program: [npm, pnpm, yarn, bun, composer, cargo, go, dotnet, nuget]
    command: [view|remove|rm|r|un|prune|clean|cache|config|store|pkg|global|mod|work|sln|tool|workload|patch-remove|workspace|plugin|pm|locals|sources]
  - {program: swift, command: package|build|test|sdk}
  - {program: dotnet, command: [ef migrations, user-secrets, new]}
  - {program: [mvn, mvnw], command: ... dependency:*}
  - {program: [terraform, tofu, terragrunt], command: plan|validate|output|graph}
  # The tasks that by custom take only what a build makes again.
  - {program: [make, just, task, rake], command: ... purge|prune|nuke|wipe|remove|rm|erase}
  - {program: [npm, pnpm, yarn, bun], command: [run purge|prune|nuke|wipe|remove|rm|erase, purge|nuke|wipe]}
  - program: git
    command:
      - status|diff|log|add|commit|checkout|stash|show|branch|push|pull|fetch|reset|restore|switch|config|remote|clone|merge|rebase|tag|grep|blame|apply
      - clean|rm|mv|cherry-pick|revert|bisect|worktree|submodule|reflog|gc|prune|prune-packed|repack|pack-refs|update-ref|update-index|symbolic-ref|notes|replace
      - rev-parse|rev-list|ls-*|cat-file|merge-base|shortlog|format-patch|am|archive|sparse-checkout|rerere|maintenance|credential*|multi-pack-index|filter-*
  - {program: [hg, sl, svn, p4, fossil, bzr, cvs, darcs, pijul, dvc], command: remove|rm|del|delete|forget|log|commit|ci|propdel|bookmark, unless: ["* *://*"]}
  - program: [docker, podman, nerdctl, docker-compose, podman-compose]
    command: [run|exec|build|buildx|builder|up|pull|push|tag|image|rmi|network|context|manifest|plugin|logs|attach|cp|compose, container run|exec]
  - {program: kubectl, command: [config|krew|label|annotate|taint|wait|port-forward|top|rollout|auth|api-resources|events|logs]}
  - {program: helm, command: repo|plugin|dependency|dep|template}
  - {program: gh, command: [cache|alias|extension|config|label, pr|issue edit|merge|close]}
  - {program: [ip, bridge, tc, route, arp, brctl, nmcli, ufw, firewall-cmd, iptables, ip6tables, ipset, wg, tmux, systemctl, loginctl, launchctl, crontab]}
  - {program: pm2, command: delete|del|logs|flush}
  - {program: vagrant, command: box|plugin}
  - {program: xcrun, command: simctl delete unavailable}
  - {program: git, command: lfs prune, unless: [-f, --force]}
  - {program: rclone, command: ls*|cat|size|tree}
  - {program: gcloud, command: topic|cheat-sheet}
  - {program: hermes, command: chat|config|skills|plugins|mcp}
  - {program: [ng, ionic, cordova, cap, expo, wrangler, firebase], command: [platform|plugin|analytics|emulators:*|dev|target:*]}
  # These only look at a disk.
  - program: [
      blkid, smartctl, findmnt, findfs, dumpe2fs, e2label, xfs_info, udevadm, iostat, ioping, hddtemp, sg_inq, fuser, sync, partprobe, partx, kpartx, swapon, swapoff,
      pvs, lvs, vgs, disktype, mmls, fls, fsstat, binwalk, testdisk, photorec, grub-probe, efibootmgr, bootctl, btrace, blktrace, quota, repquota, mt, losetup, hdiutil,
      sg_vpd, sg_readcap, sg_modes, sg_luns, sg_opcodes, sg_turs, sg_map, scsi_id, ata_id, isosize, volname, fstyp, zdb, debugreiserfs, mountpoint, inxi, multipath,
      virt-df, virt-filesystems, virt-inspector, virt-cat, ntfscat, ntfscluster, ntfscmp, icat, ifind, ffind, mmcat, blkcat, fiwalk, hdsentinel, seekwatcher, blkparse,
      compsize, duf, dfc, ncdu, dust, gdu, sar, iotop, pvck, vgck, edquota, cdparanoia, cd-discid, dvdbackup, mediainfo, ffprobe, mpv, vlc, mplayer, hexyl, ent, b3sum,
      sg_rep_zones, sg_requests, xfs_bmap, mdir, mtype, ntfs-3g, ext4magic, foremost, scalpel, recoverjpeg, bulk_extractor, dislocker-metadata, gsmartcontrol,
      setcd, bootinfoscript, trid, checkisomd5, fuse2fs]
  - {program: sdparm, unless: [-s, -c, -C, -D, --set, --clear, --command, --defaults]}
  - {program: gpart, unless: ["* *", -W]}
  - {program: [fatresize, ntfsresize, tcplay], flags: [-i]}
  - {program: growpart, flags: [-N]}
  - {program: sg_ses, unless: [-c, -C, -S, --control, --clear, --set]}
  - {program: [cdrecord, wodim], flags: [-atip, -toc, -prcap, -msinfo], unless: "... blank=*"}
  - {program: xfs_db, flags: [-r]}
  - {program: tunefs, flags: [-p]}
  - {program: idle3ctl, flags: [-g]}
  - {program: dmraid, flags: [-r, -s], unless: [-E, -rE, --erase_metadata]}
  - {program: [fsck, fsck.*, e2fsck, xfs_repair, ntfsfix, dosfsck], flags: [-n, -N, --no-action]}
  - {program: [tune2fs, debugfs, xfs_admin, sdparm], flags: [-l, -u, -a, -i], unless: [-w, -U, -L, -O, -m, -c, -s]}
  - {program: mdadm, flags: [-D, -E, -Q, -X, -A, --assemble]}
  - {program: resize2fs, flags: [-P]}
  - {program: btrfs, command: check, unless: --repair}
