rules:
  - id: infra.destroy
    title: Destroys provisioned infrastructure
    reason: Servers, databases and their backups can all go at once.
    safer: Make a plan, and let a person read it.
    reaches: remote
    traits: [even-if-trusted]
    forms:
      - {program: [terraform, tofu, terragrunt], command: [destroy|force-unlock, apply -destroy, state rm|push, workspace delete]}
      - {program: terragrunt, command: run-all|run destroy}
      - {program: pulumi, command: [destroy|down|dn, stack rm, state delete]}
      - {program: [cdk, aws-cdk, cdktf], command: destroy}
      - {program: [serverless, sls, sst], command: remove}
      - {program: [sam, amplify], command: delete}
      - {program: azd, command: down}
    match:
      - terraform destroy
      - tofu -chdir=live apply -destroy
      - terragrunt run-all destroy
      - terraform state rm aws_db.main
      - terraform workspace delete live
      - aws-vault exec live -- terraform destroy
      - pulumi destroy -y
      - pulumi stack rm live
      - npx cdk destroy
    pass: [terraform plan -destroy, terraform state list, terraform destroy -help, pulumi preview, pulumi destroy --preview-only]

  - extends: infra.unreviewed-apply
    forms:
      - {program: [terraform, tofu, terragrunt], command: apply, flags: [-auto-approve]}
      - {program: terragrunt, command: run-all|run apply, flags: [-auto-approve, --terragrunt-non-interactive, --non-interactive]}
      - {program: pulumi, command: up|update, flags: [-y, --yes, -f, --skip-preview]}
      - {program: cdktf, command: deploy, flags: [--auto-approve]}
    match: [terraform apply -auto-approve, tofu apply --auto-approve -var a=b, pulumi up --yes, pulumi up -f]
    pass: [terraform plan, pulumi up]
