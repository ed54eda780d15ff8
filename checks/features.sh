#!/usr/bin/env bash
# The colline crate builds without warnings with no feature and with each alone, and then depends on nothing that only
# the other features need.
set -euo pipefail
cd "$(dirname "$0")/.."

server='axum|hyper|rusqlite|colline-server'
databases='mysql|postgres|tokio'
cli='clap|mimalloc'
editors='rmcp|lsp-server|gen-lsp-types'
options=(--locked --package colline --no-default-features --features)

# The first argument is a feature or nothing, and the second has the crates that must then be absent.
check_crates() {
  echo "== With ${1:-no feature}"
  local crates
  crates=$(cargo tree "${options[@]}" "$1" --edges normal --prefix none)
  if grep -E "^($2) v" <<<"$crates"; then
    echo "error: those crates should be left out" >&2
    exit 1
  fi
}

check() {
  check_crates "$1" "$2|$editors"
  cargo clippy --quiet "${options[@]}" "$1" -- -D warnings
}

check "" "$server|$databases|$cli|rustls|ureq"
check http "$server|$databases|$cli"
check databases "$server|$cli|ureq"
check server "$cli|ureq"
check cli "$server|$databases|rustls|ureq"
# This one is not built alone. It is `cli` and two commands, which the default build has, and which use no other feature.
check_crates editors "$server|postgres|rustls|ureq"

echo "== What is left out is refused"
cargo test --quiet --locked --package colline --no-default-features --features cli --test library
