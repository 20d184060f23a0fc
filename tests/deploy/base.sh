#!/usr/bin/env bash
# Makes the base image localhost/memedetox-base with buildah, for a machine that reaches no registry. $1 is a folder
# for a bootstrapped Debian. The image trusts SSL_CERT_FILE and keeps HF_HUB_*, as a build behind a mirror needs.
set -euo pipefail

[[ -f $1/etc/debian_version ]] || debootstrap --variant=minbase --include=ca-certificates bookworm "$1"
container=$(buildah from scratch)
buildah add --quiet "$container" "$1" /
variables=(PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin)
if [[ ${SSL_CERT_FILE:-} ]]; then
  buildah copy --quiet "$container" "$SSL_CERT_FILE" /etc/ssl/mirror.pem
  variables+=({SSL_CERT_FILE,PIP_CERT}=/etc/ssl/mirror.pem)
fi
for name in ${!HF_HUB_@}; do
  variables+=("$name=${!name}")
done
buildah config "${variables[@]/#/--env=}" "$container"
buildah commit --quiet --rm "$container" localhost/memedetox-base
