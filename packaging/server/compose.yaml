# A team's server with its PostgreSQL. Put cert.pem and key.pem, readable by user 10001, in ./tls, and the variables in ./.env.
name: herma

services:
  herma:
    build: ../..
    command:
      - serve
      - --database=postgres://herma@postgres/herma?sslmode=disable
      - --listen=:8443
      - --url=${HERMA_URL:?such as https://herma.example.com}
      - --tls-cert=/tls/cert.pem
      - --tls-key=/tls/key.pem
      - --oidc-issuer=${HERMA_OIDC_ISSUER:?}
      - --oidc-client-id=${HERMA_OIDC_CLIENT_ID:?}
      - --admins=${HERMA_ADMINS:?}
      - --approvers=${HERMA_APPROVERS:-}
      - --viewers=${HERMA_VIEWERS:-}
    environment:
      PGPASSWORD: ${POSTGRES_PASSWORD:?}
      HERMA_OIDC_CLIENT_SECRET: ${HERMA_OIDC_CLIENT_SECRET:?}
      HERMA_METRICS_TOKEN: ${HERMA_METRICS_TOKEN:-}
    ports: ["443:8443"]
    volumes: ["./tls:/tls:ro"]
    networks: [default, database]
    read_only: true
    cap_drop: [ALL]
    security_opt: ["no-new-privileges:true"]
    healthcheck:
      test: [CMD, curl, -fsSk, "https://127.0.0.1:8443/healthz"]
    stop_grace_period: 30s
    restart: unless-stopped
    depends_on:
      postgres: {condition: service_healthy}

  postgres:
    image: postgres:15
    environment:
      POSTGRES_USER: herma
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?}
    volumes: ["postgres:/var/lib/postgresql/data"]
    networks: [database]
    healthcheck:
      test: [CMD, pg_isready, -h, 127.0.0.1, -U, herma]
      interval: 5s
    restart: unless-stopped

networks:
  database: {internal: true}

volumes:
  postgres:
