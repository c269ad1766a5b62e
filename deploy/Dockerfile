# From the root of the repository: docker build -f deploy/Dockerfile --build-arg VERSION=v1.0.0 -t stackyard .
ARG GO_IMAGE=golang:1.26
ARG BASE_IMAGE=debian:trixie-slim

FROM ${GO_IMAGE} AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY deploy/tools.sh deploy/
RUN deploy/tools.sh /out tofu
COPY . .
ARG VERSION=""
RUN CGO_ENABLED=0 go build -trimpath -ldflags "-s -w -X main.release=${VERSION}" -o /out/bin/stackyard ./cmd/stackyard

FROM ${BASE_IMAGE}
RUN apt-get update \
    && apt-get install --yes --no-install-recommends ca-certificates curl git openssh-client \
    && rm -rf /var/lib/apt/lists/* \
    && useradd --uid 10001 --user-group --home-dir /var/lib/stackyard --shell /usr/sbin/nologin stackyard \
    && install --directory --owner 10001 --group 10001 --mode 0700 /var/lib/stackyard
COPY --from=build /out/bin/stackyard /out/bin/tofu /usr/local/bin/
USER 10001:10001
ENV STACKYARD_DATA_DIR=/var/lib/stackyard STACKYARD_LISTEN=:8080 STACKYARD_METRICS_LISTEN=:9090 STACKYARD_LOG_FORMAT=json
VOLUME /var/lib/stackyard
EXPOSE 8080 9090
HEALTHCHECK --interval=10s --timeout=5s CMD ["curl", "--fail", "--silent", "http://127.0.0.1:9090/readyz"]
# The first process outlives a worker that crashes, until its engines have written their states.
ENV STACKYARD_INIT=true
ENTRYPOINT ["stackyard"]
CMD ["serve"]
