#!/usr/bin/env bash
# Builds the release archives into dist/.
set -euo pipefail
cd "$(dirname "$0")/.."
version=${1:-$(git describe --tags --always --dirty)}
# A provider's version is three numbers.
provider_version=$(grep -oE '^v?[0-9]+\.[0-9]+\.[0-9]+' <<<"$version" | tr -d v || echo 0.0.0)
rm -rf dist
for platform in ${PLATFORMS:-linux_amd64 linux_arm64 darwin_amd64 darwin_arm64}; do
  name=stackyard_${version}_$platform
  mkdir -p "dist/$name"
  CGO_ENABLED=0 GOOS=${platform%_*} GOARCH=${platform#*_} go build -trimpath -ldflags "-s -w -X main.release=$version" -o "dist/$name/stackyard" ./cmd/stackyard
  git archive HEAD README.md CHANGELOG.md LICENSE openapi.yaml docs examples deploy migrations ':!*.go' | tar -xC "dist/$name"
  tar -czf "dist/$name.tar.gz" -C dist "$name"
  rm -r "dist/${name:?}"
  # Laid out as in a filesystem mirror.
  provider=stackyard/stackyard/$provider_version/$platform/terraform-provider-stackyard_v$provider_version
  CGO_ENABLED=0 GOOS=${platform%_*} GOARCH=${platform#*_} go build -trimpath -ldflags "-s -w -X main.release=$provider_version" -o "dist/$provider" ./cmd/terraform-provider-stackyard
  tar -czf "dist/terraform-provider-stackyard_${provider_version}_$platform.tar.gz" -C dist stackyard
  rm -r dist/stackyard
done
cd dist
if command -v sha256sum >/dev/null; then sha256sum -- *.tar.gz; else shasum -a 256 -- *.tar.gz; fi | tee SHA256SUMS
