# The gateway, as an unprivileged user. Mount the Hermes home at /data and the work at /workspace.
FROM golang:1.26-bookworm AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
RUN CGO_ENABLED=0 go build -trimpath -ldflags='-s -w' -o /out/ ./cmd/...

FROM debian:bookworm-slim
RUN apt-get update \
 && apt-get install -y --no-install-recommends ca-certificates curl git python3 tini \
 && rm -rf /var/lib/apt/lists/* \
 && useradd --uid 10001 --create-home herma \
 && install -d -o herma -g herma -m 700 /data /workspace
COPY --from=build /out/ /usr/local/bin/
USER 10001
ENV HERMES_HOME=/data \
    HERMES_WRITE_SAFE_ROOT=/workspace \
    TERMINAL_CWD=/workspace \
    HERMES_GATEWAY_EXTERNAL_SUPERVISOR=1
WORKDIR /workspace
VOLUME ["/data", "/workspace"]
ENTRYPOINT ["tini", "--", "herma"]
CMD ["gateway", "run"]
