#!/usr/bin/env bash
# The first process of the namespaces that run.py makes. It keeps what a node changes away from the machine, with its
# files in the folder $1, and runs the rest of its arguments.
set -euo pipefail
[[ $$ == 1 ]] || { echo "This is for tests/deploy/run.py alone" >&2; exit 2; }
folder=$1
shift

hostname node
mkdir -p "$folder/log"
mount --bind "$folder/lib" /var/lib
mount --bind "$folder/log" /var/log
mount -t tmpfs tmpfs /run

# Mounted again, each hierarchy begins at our own cgroup.
cgroups=$(grep -E '^\S+ \S+ cgroup2? ' /proc/mounts)
while read -r _ at kind options _; do
  umount "$at"
  mount -t "$kind" -o "$options" cgroup "$at"
  if [[ $kind == cgroup2 ]]; then # Only a leaf may hold processes.
    mkdir "$at/node"
    for pid in $(<"$at/cgroup.procs"); do echo "$pid" >"$at/node/cgroup.procs"; done
  fi
done <<<"$cgroups"

# The kubelet sets these, and no namespace holds them. It gets copies.
for setting in vm/{overcommit_memory,panic_on_oom} kernel/{panic,panic_on_oops,keys/root_maxkeys,keys/root_maxbytes}; do
  cat "/proc/sys/$setting" >"/run/${setting##*/}"
  mount --bind "/run/${setting##*/}" "/proc/sys/$setting"
done
mount --make-rshared /

# Not with exec: this shell reaps the processes that containerd leaves.
"$@"
