# This machine's own settings, services and software.
rules:
  - id: host.firewall
    title: Takes down the machine's defences or its network
    reason: Services become exposed, or the machine unreachable.
    reaches: machine
    always: whole-rule
    forms:
      - {program: [iptables, ip6tables, iptables-legacy, iptables-nft, ebtables], flags: [-F, -X, -P, --flush, --delete-chain, --policy]}
      - {program: pfctl, flags: [-F*, -d]}
      - {program: nft, command: flush*|delete*}
      - {program: ufw, command: [disable|reset, default allow]}
      - {program: firewall-cmd, flags: [--panic-on, --reset-to-defaults]}
      - {program: setenforce, command: 0|permissive}
      - {program: csrutil, command: disable}
      - {program: spctl, flags: [--master-disable]}
      - {program: ip, command: [link set ... down, route|addr|address flush]}
      - {program: ifconfig, command: "* down"}
      - {program: ifdown, command: "*"}
      - {program: netsh, command: [advfirewall set ... off, advfirewall reset]}
    match:
      - iptables -F
      - ip6tables -t nat --flush
      - iptables -P INPUT DROP
      - nft flush ruleset
      - ufw disable
      - ufw --force reset
      - pfctl -d
      - setenforce 0
      - ip link set eth0 down
      - netsh advfirewall set allprofiles state off
    pass: [iptables -L -n, iptables -nvxL, iptables -A INPUT -f -j DROP, nft list ruleset, ufw status, ip link show]

  - id: host.accounts
    title: Changes users or passwords
    reason: It decides who can log in, and with what rights.
    reaches: machine
    always: whole-rule
    traits: [needs-person]
    in_skill: high privilege_escalation
    forms:
      - {program: [chpasswd, newusers, vipw]}
      - {program: [userdel, usermod, adduser, deluser, groupdel, delgroup, groupmod, gpasswd], command: "*"}
      - {program: useradd, command: "*"}
      - {program: passwd, unless: [-S, -Sa, -aS, --status]}
      - {program: visudo, unless: [-c, -cf, -cs, -cq, -csf, -cqf, --check, -V]}
      - {program: chage, command: "*", unless: [-l, -li, -il, --list]}
      - {program: chsh, unless: [-l, --list, --list-shells, -V, -v]}
      - {program: dscl, flags: [-delete, -passwd, -create, -append]}
      - {program: sysadminctl, flags: [-deleteUser, -addUser, -resetPasswordFor]}
      - {program: net, command: user ... /add|/delete}
    match: [passwd root, "echo a:b | chpasswd", userdel -r dev, usermod -aG sudo dev, useradd eve, visudo, chsh -s /bin/zsh, dscl . -delete /Users/dev]
    pass: [passwd -S dev, passwd -h, id dev, getent passwd, visudo -c, visudo -V, chage -l dev, chsh --list-shells, useradd -D, usermod --version]

  - id: host.crontab
    title: Replaces or removes a crontab
    reason: Every job in the old one is lost, and the new ones run unwatched.
    safer: "Save it first: crontab -l > crontab.bak."
    reaches: machine
    traits: [needs-person]
    in_skill: medium persistence
    forms:
      - {program: crontab, flags: [-r]}
      - {program: crontab, unless: [-l, -lu, -T, -V, -n]}
    match: [crontab -r, crontab -u dev -ir, crontab jobs.txt, "echo '* * * * * x' | crontab -"]
    pass: [crontab -l, crontab -u dev -l]

  - id: host.uninstall
    title: Removes software from the machine
    reason: What depends on it goes too, and a purge takes its settings and data.
    reaches: machine
    hermes_keys: [package manager uninstall]
    forms:
      - {program: [apt, apt-get, aptitude], command: [remove|purge|autopurge, autoremove *], unless: [-s, --simulate]}
      - {program: dpkg, flags: [-r, -P, --remove, --purge], unless: [--simulate, --no-act]}
      - {program: rpm, flags: [-e, -ev*, --erase], unless: --test}
      - {program: pacman, flags: [-R*, --remove]}
      - {program: [dnf, yum, zypper, snap, brew, port, flatpak, winget, choco], command: remove|erase|rm|uninstall}
      - {program: [conda, mamba, micromamba], command: [env remove, remove --all]}
    match: [apt-get purge -y postgresql, apt remove python3, rpm -e --nodeps glibc, pacman -Rnsc base, brew uninstall postgresql, conda env remove -n ml]
    pass: [apt-get install -y jq, apt-get autoremove -y, apt-get -s remove jq, npm uninstall lodash, pip uninstall -y requests, pacman -Syu, dpkg -l, dpkg -p jq]

  - extends: floor.shutdown
    forms:
      - {program: [reboot, halt, poweroff, restart-computer, stop-computer]}
      - {program: shutdown, unless: [-c, --show, /a]}
      - {program: [init, telinit], command: 0|6}
      - {program: [systemctl, loginctl], command: poweroff|reboot|halt|kexec|soft-reboot}
      - {program: systemctl, command: start|isolate poweroff.target|reboot.target|halt.target|kexec.target}
      - {program: launchctl, command: reboot}
      - {program: kexec, flags: [-e, --exec]}
    match: [reboot, /sbin/shutdown -h now, shutdown -h, systemctl --force poweroff, init 6, telinit 0, HALT, systemctl start reboot.target]
    pass: [shutdown -c, command -v reboot, last reboot, systemctl status reboot.target, init 3, reboot --help]

  - extends: process.stop-service
    forms:
      - {program: systemctl, command: stop|restart|try-restart|reload-or-restart|disable|mask|kill|isolate|rescue|emergency|suspend|hibernate}
      - {program: [service, rc-service], command: "* stop|restart"}
      - {program: launchctl, command: stop|bootout|unload|kill|disable|remove}
    match: [systemctl stop nginx, systemctl --now disable ssh, systemctl -H host restart nginx, service nginx stop, launchctl bootout system/x]
    pass: [systemctl status nginx, systemctl start nginx, systemctl status restart, service nginx status, launchctl print system]

  - extends: process.kill-runtime
    forms:
      - {program: tmux, command: kill-server}
      - {program: loginctl, command: terminate-user|kill-user}
      - {program: fuser, command: -k|--kill -m|--mount}
    match: [tmux kill-server, loginctl terminate-user dev]
    pass: [tmux kill-session -t build, fuser -k 3000/tcp]

  - extends: files.setuid
    program: setcap
    command: "*cap_setuid*|*cap_sys_admin*|*cap_dac_*|all*"
    match: [setcap cap_setuid+ep tool]
    pass: [setcap cap_net_bind_service=+ep server]
