rules:
  - id: dns.delete
    title: Deletes DNS records or a zone
    reason: Sites and mail stop resolving, and resolvers remember the gap after it is mended.
    safer: Export the zone first.
    reaches: remote
    forms:
      - {program: cli53, command: [delete|rrdelete|rrpurge, import --replace]}
      - {program: flarectl, command: dns|d delete|d}
      - {program: pdnsutil, command: [delete-zone|clear-zone|delete-rrset, zone|rrset delete|clear]}
      - {program: rndc, command: delzone}
      - {program: knotc, command: zone-purge|zone-unset}
      - {program: dnscmd, command: ... /zonedelete|/recorddelete|/nodedelete}
      - {program: [remove-dnsserverzone, remove-dnsserverresourcerecord]}
      - {program: samba-tool, command: dns delete|zonedelete}
      - {program: vercel, command: dns rm|remove}
      - {program: octodns-sync, flags: [--force]}
    match: [cli53 rrpurge --confirm example.com, pdnsutil delete-zone example.com, dnscmd /zonedelete example.com]
    pass: [cli53 export example.com, pdnsutil list-all-zones, rndc status]
