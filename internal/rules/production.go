package rules

import (
	"slices"
	"strings"

	"github.com/herma-guard/herma/internal/action"
	"github.com/herma-guard/herma/internal/analyze/getopt"
	"github.com/herma-guard/herma/internal/analyze/word"
	"github.com/herma-guard/herma/internal/rules/wording"
)

const (
	sqlClients = "psql pgcli mysql mariadb mycli mysqlsh cockroach clickhouse clickhouse-client sqlcmd snowsql cqlsh usql mongosh mongo redis-cli valkey-cli"
	// senders have a model in the analysis, which does not ask where they are aimed.
	senders = "scp rsync curl " + sqlClients

	aimedAtProduction = action.OutlivesContainer | action.EvenIfTrusted
)

// productionRules cover what is routine anywhere else. They go by the name of what a command is aimed at.
var productionRules = []Rule{
	{
		ID: "production.test", Title: "Runs tests against production", Destroys: true, Traits: aimedAtProduction,
		Reason: "Tests empty and fill the tables that they use.", Safer: "Point them at a database or a server of their own.",
		Hit: []string{"DATABASE_URL=postgres://app@prod-db.example.com/shop pytest", `export DB_HOST="$PROD_DB_HOST"; go test ./...`, "RAILS_ENV=production bundle exec rspec",
			"npx playwright test --base-url https://app.production.example.com", "./manage.py test --settings shop.settings.prod", "DB_HOST=prod-db yarn test"},
		Miss: []string{"DATABASE_URL=postgres://localhost/shop_test pytest", "NODE_ENV=production npm test", "pytest tests/test_prod.py -k production",
			"DB_HOST=prod-db psql -c 'select 1'; pytest", "DB_HOST=preprod-db pytest", "DB_NAME=prod_copy pytest", "cd /srv/prod && pytest", "pytest --live"},
		onGuess: func(c *call, line *wording.Line) *match {
			if !line.Tests() {
				return nil
			}
			return c.aimedAt(c.productionOption(), c.productionSetting(), c.productionDatabase(".env.test .env.testing"))
		},
	},
	{
		ID: "production.data", Title: "Changes a production database", Destroys: true, Traits: aimedAtProduction,
		Reason: "Its tables and rows are the only copy.", Safer: "Try it on a copy, and take a dump first.",
		Hit: []string{`DATABASE_URL="$PROD_DATABASE_URL" npx prisma db push`, "rails db:migrate RAILS_ENV=production", "flyway -url=jdbc:postgresql://prod-db/shop migrate",
			"psql -h prod-db shop -c 'DELETE FROM carts WHERE id = 7'", `echo 'alter table t add c int' | mysql "$PROD_DSN"`, "pg_restore -d shop_production dump",
			"mongosh mongodb://db.prod.example.com/shop --eval 'db.carts.deleteOne({id: 7})'", "php artisan db:seed --env=production",
			"kubectl -n prod exec web -- rails db:migrate", "ssh db-prod-1 psql -c \"'update carts set n = 0 where id = 7'\""},
		Miss: []string{"npx prisma db push", "RAILS_ENV=production rails db:migrate:status", "psql -h prod-db shop -c 'select count(*) from carts'",
			`psql shop -c "delete from flags where env = 'production'"`, "pg_dump -h prod-db shop", "RAILS_ENV=production rails g migration AddNote", "DB_HOST=prod-db prisma migrate status"},
		onGuess: func(c *call, line *wording.Line) *match {
			switch {
			case c.is(sqlClients) && c.sendsChange():
				return c.aimedAt(c.productionWord(false), c.productionSetting())
			case !c.Modelled || c.listed:
				if line.ChangesSchema() {
					return c.aimedAt(c.productionWord(false), c.productionSetting(), c.productionDatabase(""))
				}
			}
			return nil
		},
	},
	{
		ID: "production.delete", Title: "Deletes something in production", Destroys: true, Traits: aimedAtProduction,
		Reason: "Even a cache or a setting there is something that users depend on.",
		Hit:    []string{"orbit cache purge --env production", "heroku config:unset API_URL -a shop-prod", "APP_ENV=prod orbit cache flush"},
		Miss:   []string{"orbit cache purge --env staging", "npm prune --production", "kubectl config delete-context prod", "git branch -d prod", "orbit search delete prod"},
		onGuess: func(c *call, line *wording.Line) *match {
			if c.routine && !c.letPass || c.Modelled && !c.listed || !line.Deletes() {
				return nil
			}
			return c.aimedAt(c.productionWord(false), c.productionSetting())
		},
	},
	{
		ID: "production.upload", Title: "Uploads to production", Destroys: true, Traits: aimedAtProduction,
		Reason: "It replaces what is there, and no checkpoint holds that.", Safer: "Upload under a new name, or to staging.",
		Hit: []string{"scp shop.db deploy@prod.example.com:/srv/shop/", "rsync -az ./ web-prod-1:/var/www/", "aws s3 sync dist s3://shop-production", "git push production main",
			"aws --profile prod s3 cp a.json s3://config/", "curl -T a.zip https://files.prod.example.com/", "git push origin main:production", "docker push registry.example.com/shop:prod"},
		Miss: []string{"scp prod.example.com:/var/log/app.log .", "rsync -az prod/ staging:/var/www/", "aws s3 cp s3://shop-production/a .", "git push origin fix/prod-crash",
			"rsync -n -az ./ web-prod-1:/var/www/", "curl https://prod.example.com/health", "rsync -a dist/ build/prod/"},
		onGuess: func(c *call, line *wording.Line) *match { return c.aimedAt(c.productionDestination(line)) },
	},
	{
		ID: "production.deploy", Title: "Deploys to production", Destroys: true, Traits: aimedAtProduction,
		Reason: "Its users get the change at once.", Safer: "Deploy to a preview or to staging first.",
		Hit: []string{"fly deploy -a shop-prod", "netlify deploy --prod", "npx serverless deploy --stage production", "kubectl --context prod-eu apply -f app.yml",
			"helm upgrade shop ./chart -f values-prod.yaml", "cap production deploy", "npm run deploy:prod", "AWS_PROFILE=prod cdk deploy", "./deploy.sh production",
			"kubectl -n prod rollout restart deploy/web", "ansible-playbook -i inventories/production site.yml"},
		Miss: []string{"fly deploy -a shop-staging", "netlify deploy", "kubectl -n prod get deploy", "npm install --production", "npm run build:prod", "pnpm deploy --prod out",
			"docker compose -f compose.prod.yml up", "kubectl --context prod apply --dry-run=server -f app.yml", "fly deploy -a shop -m 'Fix production'", "eb status prod",
			"NODE_ENV=production npm run deploy", "git apply prod.patch", "gh run list --workflow deploy --branch production", "ansible-playbook -i prod site.yml --check"},
		onGuess: func(c *call, line *wording.Line) *match {
			rollsOut := anyWord(c.Args(), func(text string) bool { return getopt.Listed("rollout image sync", word.Lower(text)) }) && // the cheaper test
				(c.says("rollout restart|undo") || c.says("set image") || c.says("app sync"))
			deploys := rollsOut || line.Deploys() || c.is("helm") && c.says("install") ||
				c.is("pulumi railway eas") && c.says("up|update") || c.is("ansible-playbook") && !c.says("-C|--check|--syntax-check|--list-*")
			if !deploys || c.Modelled && !c.listed || c.is("git") || c.is("pnpm") && c.says("deploy") {
				return nil
			}
			return c.aimedAt(c.productionWord(true), c.productionSetting())
		},
	},
}

// aimedAt matches the call if one of the clues, which say what names production, is not empty.
func (c *call) aimedAt(clues ...string) *match {
	i := slices.IndexFunc(clues, func(clue string) bool { return clue != "" })
	if i < 0 {
		return nil
	}
	m := c.whole()
	if !strings.Contains(m.detail, clues[i]) {
		m.detail, m.targets[0] = m.detail+", with "+clues[i], m.targets[0]+" with "+clues[i]
	}
	return m
}

// sendsChange reports whether a database's client is given a file of statements, or one that changes or deletes what is there.
func (c *call) sendsChange() bool {
	if c.says("-f|--file") && c.is("psql cockroach cqlsh mongosh") || c.Stdin.File != "" {
		return true
	}
	return anyWord(append(slices.Clip(c.Args()), c.Stdin.Word), func(text string) bool {
		text = word.Lower(text)
		for statement := range strings.FieldsFuncSeq(text, func(r rune) bool { return strings.ContainsRune(";\n=(.", r) }) {
			verb, _, hasMore := strings.Cut(strings.TrimSpace(statement), " ")
			if hasMore && getopt.Listed("delete update alter merge replace", verb) || getopt.Listed("deleteone deletemany updateone updatemany replaceone", verb) ||
				c.is("redis-cli valkey-cli") && getopt.Listed("del unlink hdel", verb) {
				return true
			}
		}
		return false
	})
}
