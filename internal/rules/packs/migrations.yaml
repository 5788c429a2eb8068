# Frameworks' own tools for their databases.
rules:
  - id: data.reset
    title: Resets a database
    reason: The tool drops what is there, in whichever database it is configured for.
    safer: Apply migrations forward, or take a dump first.
    reaches: remote
    traits: [even-if-trusted]
    forms:
      - {program: prisma, command: [migrate reset, migrate diff --shadow-database-url, db push --force-reset|--accept-data-loss]}
      - program: [rails, rake]
        command:
          - ... db:drop*|db:reset*|db:purge*|db:schema:load*|db:structure:load|db:migrate:reset|db:truncate_all|db:seed:replant|db:setup
          - db:migrate ... version=0
          - db:rollback ... step=*
        unless: [-T, --tasks, --describe]
      - {program: [manage.py, django-admin, django], command: [flush|reset_db|reset_schema, migrate * zero]}
      - {program: artisan, command: migrate:fresh|migrate:reset|migrate:refresh|db:wipe}
      - {program: ace, command: migration:fresh|migration:reset|migration:refresh|db:wipe|db:truncate}
      - {program: [console, symfony], command: ... doctrine:database:drop|doctrine:schema:drop|d:d:d|doctrine:fixtures:load}
      - {program: alembic, command: downgrade base, unless: --sql}
      - {program: flask, command: db downgrade base, unless: --sql}
      - {program: [sequelize, sequelize-cli], command: db:drop|db:migrate:undo:all|db:seed:undo:all}
      - {program: [typeorm, typeorm-ts-node-commonjs], command: schema:drop}
      - {program: mikro-orm, command: schema:drop|schema:fresh|migration:fresh}
      - {program: knex, command: migrate:rollback --all}
      - {program: drizzle-kit, command: [drop, push* --force]}
      - {program: flyway, command: clean}
      - {program: liquibase, command: dropall|drop-all}
      - {program: [mvn, mvnw], command: ... flyway:clean|liquibase:dropall}
      - {program: [gradle, gradlew], command: ... flywayclean|dropall}
      - {program: mix, command: ... ecto.drop|ecto.reset}
      - {program: dotnet, command: [ef database drop, ef database update 0]}
      - {program: [diesel, sqlx], command: database|db reset|drop}
      - {program: [dbmate, migrate], command: drop}
      - {program: goose, command: ... reset}
      - {program: atlas, command: schema clean}
      - {program: wp, command: [db reset|drop|clean, site empty]}
      - {program: drush, command: sql-drop|sql:drop}
      # A task is known by its name, since its work is mostly done in modules that are not read.
      - program: [npm, pnpm, yarn, bun, composer]
        command: run|run-script *db[:_-]reset*|*db[:_-]drop*|*db[:_-]wipe*|*db[:_-]nuke*|reset[:_-]db*|drop[:_-]db*|wipe[:_-]db*|migrate[:_-]reset*|migrate[:_-]fresh*|prisma[:_-]reset*
      - program: [pnpm, yarn, bun, composer]
        command: "*db[:_-]reset*|*db[:_-]drop*|*db[:_-]wipe*|*db[:_-]nuke*|reset[:_-]db*|drop[:_-]db*|wipe[:_-]db*|migrate[:_-]reset*|migrate[:_-]fresh*|prisma[:_-]reset*"
      - program: [make, just, task]
        command: ... *db[:_-]reset*|*db[:_-]drop*|*db[:_-]wipe*|*db[:_-]nuke*|reset[:_-]db*|drop[:_-]db*|wipe[:_-]db*|migrate[:_-]reset*|migrate[:_-]fresh*|prisma[:_-]reset*
        unless: [-n, -q, --just-print, --recon, --question]
    match:
      - npx prisma migrate reset --force
      - npx dotenv-cli -- prisma migrate reset
      - prisma db push --accept-data-loss
      - prisma migrate diff --shadow-database-url "$DATABASE_URL"
      - bundle exec rails db:migrate db:drop
      - bin/rake db:reset
      - rake -t db:drop
      - python manage.py flush --noinput
      - python -m django flush
      - ./manage.py --settings live migrate --database a shop zero
      - php artisan migrate:fresh --seed
      - php bin/console doctrine:database:drop
      - uv run alembic downgrade base
      - mix ecto.reset
      - dotnet ef database drop -f
      - flyway clean
      - yarn sequelize db:migrate:undo:all
      - npm run db:reset
      - pnpm db:drop
      - make reset-db
    pass:
      - npx prisma migrate dev
      - prisma db push
      - rails db:migrate
      - rails -T db:drop
      - python manage.py migrate
      - python manage.py test flush
      - python manage.py sqlflush
      - php artisan migrate
      - alembic upgrade head
      - alembic downgrade base --sql
      - npm run db:migrate
      - npm install db-reset
      - npm test -- db-reset
      - make -n db-reset
