rules:
  - id: infra.cloud-delete
    title: Deletes cloud resources
    reason: Most clouds have no bin, and the account may be production.
    safer: List the resources first, and let a person delete them.
    reaches: remote
    forms:
      - program: aws
        command:
          - s3 rm|rb
          - s3 mv s3://* --recursive
          - s3 sync --delete
          - ec2 release-address
          - "* delete-*|terminate-*|purge-*|deregister-*|batch-delete-*|schedule-key-deletion|close-account"
      - {program: gcloud, command: [... delete|destroy, storage rm, storage rsync --delete-unmatched-destination-objects]}
      - {program: gsutil, command: [rm|rb, rsync -d]}
      - {program: az, command: ... delete|delete-batch|purge}
      - {program: doctl, command: [compute * d|del, databases|apps d|del, kubernetes|k8s cluster d|del]}
      - {program: azcopy, command: rm|remove}
      - {program: [doctl, hcloud, linode-cli, oci, openstack, scw, vultr-cli], command: ... delete|destroy|terminate|rm}
      - {program: [remove-az*, remove-s3*, remove-ec2*, remove-rds*]}
    match:
      - aws s3 rm s3://b --recursive
      - aws --profile live s3 rb s3://b --force
      - aws s3 sync . s3://b --delete
      - aws --profile live --region a ec2 terminate-instances --instance-ids i-1
      - aws rds delete-db-instance --db-instance-identifier x
      - gcloud sql instances delete db
      - gsutil -m rm -r gs://b
      - az group delete -n live --yes
      - doctl compute droplet delete 1
      - Remove-AzResourceGroup -Name live
      - python -c "import boto3; boto3.Session().client('rds').delete_db_instance(DBInstanceIdentifier='a')"
      - python -c "import boto3; boto3.resource('s3').Bucket('b').objects.all().delete()"
    pass:
      - aws s3 ls
      - aws s3 rm s3://b/a --dryrun
      - aws s3 rm help
      - aws s3 cp a s3://b/delete-me
      - aws ec2 describe-instances
      - aws ec2 terminate-instances --dry-run
      - gcloud compute instances list
      - gcloud help sql instances delete
      - az group list
      - az vm delete -h
      - python -c "import boto3; c = boto3.client('sqs'); c.delete_message(**c.receive_message())"
