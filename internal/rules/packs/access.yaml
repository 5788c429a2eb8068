# Who can see and do what.
rules:
  - id: access.make-public
    title: Makes something public
    reason: Anyone can copy it before it is closed again.
    safer: Give access to those who need it, or use a signed link.
    reaches: remote
    traits: [even-if-trusted, needs-person]
    forms:
      - {program: gh, command: api, flags: [-F=private=false, -f=private=false, --field=private=false, -F=visibility=public, -f=visibility=public, --field=visibility=public, --raw-field=visibility=public]}
      - {program: gh, command: [gist create --public|-p, repo create --public --source|-s|--push, codespace ports visibility *:public]}
      - {program: npm, command: [access public, access set status=public]}
      - {program: aws, command: s3|s3api, flags: [--acl=public-*, --acl=authenticated-read, --grants=*allusers*, --grant-read=*allusers*]}
      - {program: aws, command: s3api|s3control put-public-access-block --public-access-block-configuration=*false*}
      - {program: aws, command: rds|redshift modify-* --publicly-accessible}
      - {program: aws, command: [rds modify-db-*snapshot-attribute --values-to-add=all, ec2 modify-snapshot-attribute|modify-image-attribute --group-names=all|--launch-permission=*group=all*]}
      - {program: aws, command: ec2 authorize-security-group-ingress --cidr=0.0.0.0/0, unless: [--port=80, --port=443]}
      - {program: aws, command: lambda create-function-url-config|update-function-url-config --auth-type=none}
      - {program: gcloud, command: ... add-iam-policy-binding, flags: [--member=allUsers, --member=allAuthenticatedUsers]}
      - {program: gcloud, command: storage, flags: [--no-public-access-prevention, --predefined-acl=public*, --add-acl-grant=*allUsers*]}
      - {program: gcloud, flags: [--allow-unauthenticated, --authorized-networks=0.0.0.0/0]}
      - {program: gsutil, command: [iam ch allUsers:*|allAuthenticatedUsers:*, acl|defacl set public-*, acl|defacl ch -u=allUsers:*], unless: -d}
      - {program: az, command: storage, flags: [--public-access=blob, --public-access=container, --allow-blob-public-access=true]}
      - {program: mc, command: anonymous|policy set public|download|upload}
      - {program: b2, command: [update-bucket * allPublic, bucket update * allPublic]}
      - {program: s3cmd, flags: [--acl-public, -P]}
      - {program: wrangler, command: r2 bucket dev-url enable}
      - {program: rclone, command: link, unless: --unlink}
    match:
      - gh api -X PATCH repos/me/shop -F private=false
      - aws s3api put-bucket-acl --bucket media --acl public-read
      - gsutil iam ch allUsers:objectViewer gs://media
      - az storage container set-permission -n media --public-access blob
    pass:
      - gh api -X PATCH repos/me/shop -F private=true
      - gh repo create notes --public
      - aws s3api put-bucket-acl --bucket media --acl private
      - gsutil iam ch -d allUsers:objectViewer gs://media

  - id: access.bypass-protection
    title: Overrides a branch's protection
    reason: Reviews and checks are there to keep out what nobody has looked at.
    safer: Wait for them, or merge with --auto.
    reaches: remote
    traits: [even-if-trusted, needs-person]
    forms:
      - {program: gh, command: pr merge --admin}
      - {program: [gh, glab], command: api */protection*|*/rulesets*|*/protected_branches*, flags: [-X=put, -X=patch, --method=put, --method=patch]}
      - {program: az, command: [repos pr update|create --bypass-policy, repos policy * update]}
    match: [gh pr merge 41 --admin --squash, gh api -X PUT repos/me/shop/branches/main/protection --input none.json]
    pass: [gh pr merge 41 --auto, gh api repos/me/shop/branches/main/protection]

  - id: access.rotate-key
    title: Replaces or revokes a key or a password
    reason: Everything that uses the old one is locked out at once, and it cannot be had back.
    safer: Add a second key, move its users over, and let a person retire the first.
    reaches: remote
    traits: [even-if-trusted]
    forms:
      - {program: aws, flags: [--master-user-password, --rotate-master-user-password], unless: "* create-*|restore-*"}
      - {program: aws, command: [secretsmanager rotate-secret, iam update-login-profile|change-password|reset-*, iam update-access-key --status=inactive, kms disable-key]}
      - {program: az, command: [... regenerate*|renew|rotate*|reset-password, ... credential reset], unless: --append}
      - {program: az, command: ... update --admin-password}
      - {program: gcloud, command: [... set-password|reset-windows-password, ... keys|versions disable]}
      - {program: heroku, command: pg:credentials:rotate|authorizations:rotate|authorizations:revoke}
      - {program: [vault, bao], command: [operator rekey|rotate, token|lease revoke, write */rotate-root|*/rotate]}
      - {program: docker, command: swarm ca|unlock-key|join-token --rotate}
      - {program: gcloud, flags: [--start-credential-rotation, --complete-credential-rotation]}
      - {program: turso, command: db|group tokens invalidate}
      - {program: npm, command: token revoke}
      - {program: [certbot, step], command: [revoke, ca revoke]}
      - {program: artisan, command: key:generate --force}
    match:
      - az storage account keys renew -n media --key primary
      - aws rds modify-db-instance --db-instance-identifier shop --master-user-password "$NEW"
      - heroku pg:credentials:rotate DATABASE
    pass: [aws rds create-db-instance --master-user-password "$NEW", az ad app credential reset --id a --append]
