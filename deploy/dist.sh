#!/usr/bin/env bash
# Builds the release archives into dist/.
set -euo pipefail
cd "$(dirname "$0")/.."
version=${1:-$(git describe --tags --always --dirty)}
rm -rf dist
for platform in ${PLATFORMS:-linux_amd64 linux_arm64 darwin_amd64 darwin_arm64}; do
  name=stackyard_${version}_$platform
  mkdir -p "dist/$name"
  CGO_ENABLED=0 GOOS=${platform%_*} GOARCH=${platform#*_} go build -trimpath -ldflags "-s -w -X main.release=$version" -o "dist/$name/stackyard" ./cmd/stackyard
  git archive HEAD README.md CHANGELOG.md LICENSE openapi.yaml docs examples deploy migrations ':!*.go' | tar -xC "dist/$name"
  tar -czf "dist/$name.tar.gz" -C dist "$name"
  rm -r "dist/${name:?}"
done
cd dist
if command -v sha256sum >/dev/null; then sha256sum -- *.tar.gz; else shasum -a 256 -- *.tar.gz; fi | tee SHA256SUMS
