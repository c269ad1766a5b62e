#!/usr/bin/env bash
# Gets the programs that development needs, where they are missing.
#
#   deploy/tools.sh FOLDER NEED...
#
# Each NEED is the name of a get_ function below.
# It uses what is installed; else conda-forge, if micromamba is present; else the maker's own
# release. Programs are linked into FOLDER/bin, and providers form the mirror FOLDER/providers.
set -euo pipefail

tools=$1
shift
mkdir -p "$tools/bin"
export PATH="$tools/bin:$PATH" CHECKPOINT_DISABLE=1

terraform_version=1.15.5
tofu_version=1.11.5
lint_version=2.12.2
axe_version=4.14.1
providers=(
  hashicorp/archive=2.8.0 hashicorp/local=2.9.0 hashicorp/null=3.3.0 hashicorp/random=3.9.0 hashicorp/time=0.14.0
  hashicorp/tls=4.3.0 cyrilgdn/postgresql=1.26.0
)
platform=$(go env GOHOSTOS)_$(go env GOHOSTARCH)
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

has() { command -v "$1" >/dev/null; }

# conda NAME PACKAGE... installs packages into FOLDER/conda/NAME.
conda() {
  local prefix=$tools/conda/$1
  shift
  has micromamba || return 1
  echo "Installing $* from conda-forge" >&2
  rm -rf "$prefix"
  MAMBA_ROOT_PREFIX=${MAMBA_ROOT_PREFIX:-$tools/conda/root} \
    micromamba create --quiet --yes --prefix "$prefix" --override-channels --channel conda-forge "$@" >/dev/null
}

# conda_program PROGRAM PACKAGE
conda_program() { conda "$1" "$2" && ln -sf "$tools/conda/$1/bin/$1" "$tools/bin/$1"; }

# debian PACKAGE...
debian() {
  local sudo=sudo
  [ "$(id -u)" != 0 ] || sudo=
  echo "Installing $* with apt-get" >&2
  $sudo apt-get update >/dev/null && $sudo env DEBIAN_FRONTEND=noninteractive apt-get install --yes --no-install-recommends "$@" >/dev/null
}

# release PROGRAM URL ARCHIVE SUMS checks a maker's archive against its checksum, and unpacks the program.
release() {
  echo "Installing $1 from $2" >&2
  (
    cd "$scratch" &&
      curl --fail --silent --show-error --location --remote-name "$2/$3" --remote-name "$2/$4" &&
      grep " $3\$" "$4" | if has sha256sum; then sha256sum -c; else shasum -a 256 -c; fi >/dev/null &&
      case $3 in
      *.zip) unzip -q -o "$3" "$1" -d "$tools/bin" ;;
      *) tar -xzf "$3" -C "$tools/bin" "$1" ;;
      esac
  )
}

get_terraform() {
  has terraform || conda_program terraform "terraform=$terraform_version" ||
    release terraform "https://releases.hashicorp.com/terraform/$terraform_version" \
      "terraform_${terraform_version}_$platform.zip" "terraform_${terraform_version}_SHA256SUMS"
}

get_tofu() {
  has tofu || conda_program tofu "opentofu=$tofu_version" ||
    release tofu "https://github.com/opentofu/opentofu/releases/download/v$tofu_version" \
      "tofu_${tofu_version}_$platform.tar.gz" "tofu_${tofu_version}_SHA256SUMS"
}

get_engine() { has terraform || get_tofu; }

get_golangci-lint() {
  golangci-lint version 2>/dev/null | grep -q -e "version $lint_version" -e '(devel)' ||
    conda_program golangci-lint "golangci-lint=$lint_version" ||
    GOBIN=$tools/bin go install "github.com/golangci/golangci-lint/v2/cmd/golangci-lint@v$lint_version"
}

# link_postgres links the first installed Postgres of version 15 or later.
link_postgres() {
  local initdb major
  for initdb in "$(command -v initdb)" "$tools"/conda/postgres/bin/initdb /usr/lib/postgresql/*/bin/initdb \
    /usr/pgsql-*/bin/initdb {/opt/homebrew,/usr/local}/opt/postgresql@*/bin/initdb; do
    major=$("$initdb" --version 2>/dev/null | sed -E 's/^[^0-9]*([0-9]+).*/\1/') || continue
    if [ "$major" -ge 15 ]; then
      [ "$initdb" = "$tools/bin/initdb" ] || ln -sf "$initdb" "$tools/bin/initdb"
      return
    fi
  done
  return 1
}

get_postgres() {
  link_postgres && return
  if conda postgres postgresql; then
    :
  elif has brew; then
    brew install postgresql@17
  elif has apt-get; then
    debian postgresql
  fi
  link_postgres
}

get_chromium() {
  local name path
  for name in chromium chromium-browser google-chrome "/Applications/Google Chrome.app/Contents/MacOS/Google Chrome"; do
    if path=$(command -v "$name"); then
      [ "$name" = chromium ] || ln -sf "$path" "$tools/bin/chromium"
      return
    fi
  done
  has apt-get && debian chromium fonts-dejavu-core
}

get_axe() {
  [ -f "$tools/axe.js" ] ||
    (cd "$scratch" && tar -xzf "$(npm pack --silent "axe-core@$axe_version")" && mv package/axe.min.js "$tools/axe.js")
}

# Backstage's own validators.
get_backstage() {
  [ -d "$tools/backstage/node_modules/@backstage/plugin-scaffolder-common" ] ||
    npm install --silent --ignore-scripts --prefix "$tools/backstage" @backstage/catalog-model@1.10.3 @backstage/plugin-scaffolder-common@2.4.0 yaml@2
}

providers_from_conda() {
  local provider source packages=()
  for provider in "${providers[@]}"; do packages+=("terraform-provider-${provider#*/}"); done
  conda providers "${packages[@]}" || return
  for provider in "${providers[@]}"; do
    source=${provider%=*}
    mkdir -p "$1/${source%/*}"
    # conda-forge files every provider under hashicorp.
    cp -R "$tools"/conda/providers/plugins/*/hashicorp/"${source#*/}" "$1/$source" || return
  done
  rm -rf "$tools/conda/providers"
}

providers_from_makers() {
  local provider source engine
  engine=$(command -v terraform || command -v tofu) || return
  echo "Installing providers with $engine" >&2
  for provider in "${providers[@]}"; do
    source=${provider%=*}
    echo "terraform {
      required_providers {
        ${source#*/} = { source = \"$source\", version = \"${provider#*=}\" }
      }
    }"
  done >"$scratch/main.tf"
  "$engine" -chdir="$scratch" providers mirror mirror >/dev/null && mkdir -p "$1" && cp -R "$scratch"/mirror/*/* "$1"
}

get_providers() {
  local mirror=$tools/providers${1:-} new=$tools/providers.new
  [ "$(cat "$mirror/.list" 2>/dev/null)" != "${providers[*]}" ] || return 0
  rm -rf "$new"
  providers_from_conda "$new/registry.terraform.io" || providers_from_makers "$new/registry.terraform.io" || return
  # Each engine gives short provider names a host of its own, and neither follows a link to one.
  cp -R "$new/registry.terraform.io" "$new/registry.opentofu.org"
  echo "${providers[*]}" >"$new/.list"
  rm -rf "$mirror"
  mv "$new" "$mirror"
}

get_aws() {
  local providers=(hashicorp/aws=6.46.0)
  get_providers -aws && get_moto
}

# The programs of the system tests lie in FOLDER/systems, so that the newest Terraform hides no other.
get_systems() {
  local providers=(hashicorp/aws=6.46.0 hashicorp/kubernetes=3.1.0 hashicorp/vault=5.9.0 hashicorp/local=2.9.0
    hashicorp/random=3.9.0)
  get_providers -systems || return
  system terraform "terraform=$terraform_version" -- terraform &&
    system kubernetes kubernetes-server etcd -- kube-apiserver kube-controller-manager etcd &&
    get_moto &&
    system vault vault -- vault &&
    system prometheus prometheus -- prometheus &&
    system gitea gitea -- gitea
}

get_moto() { system moto moto flask flask-cors -- moto_server; }

# system NAME PACKAGE... -- PROGRAM...
system() {
  local name=$1 packages=() program
  shift
  while [ "$1" != -- ]; do
    packages+=("$1")
    shift
  done
  shift
  mkdir -p "$tools/systems"
  [ "$(cat "$tools/conda/system-$name/.list" 2>/dev/null)" != "${packages[*]}" ] || return 0
  conda "system-$name" "${packages[@]}" || return
  for program in "$@"; do ln -sf "$tools/conda/system-$name/bin/$program" "$tools/systems/$program"; done
  echo "${packages[*]}" >"$tools/conda/system-$name/.list"
}

get_helm() { has helm || conda_program helm kubernetes-helm; }

get_docker-compose() { has docker-compose || conda_program docker-compose docker-compose; }

get_ip() { has ip || debian iproute2; }

for need in "$@"; do
  "get_$need" || {
    echo "Could not get $need. Install it, or install micromamba, and try again." >&2
    exit 1
  }
done
