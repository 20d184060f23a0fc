"""Renders the chart, and runs a rendered pod's worker as a kubelet would, but on loopback."""

import json
import subprocess
import sys
from pathlib import Path

import yaml

from tests.support import need

CHART = Path(__file__).parents[2] / "helm"


def helm(*arguments, values=None):
    command = [need("helm"), *map(str, arguments), *(["-f", "-"] if values else [])]
    return subprocess.run(command, input=json.dumps(values), capture_output=True, text=True)


def render(file="values.yaml", values=None):
    """The resources, by kind and name."""
    done = helm("template", "memedetox", CHART, "-f", CHART / file, values=values)
    assert done.returncode == 0, done.stderr
    return {(each["kind"], each["metadata"]["name"]): each for each in yaml.safe_load_all(done.stdout) if each}


def launch(resources, role, root, secrets, claims):
    """The container's command and variables, with its volumes made under `root`."""
    pod = resources["Deployment", f"memedetox-{role}"]["spec"]["template"]["spec"]
    (container,), volumes = pod["containers"], {volume["name"]: volume for volume in pod["volumes"]}
    for mount in container["volumeMounts"]:
        volume, folder = volumes[mount["name"]], root / mount["mountPath"].lstrip("/")
        if claim := volume.get("persistentVolumeClaim"):
            folder.parent.mkdir(parents=True, exist_ok=True)
            folder.symlink_to(claims[claim["claimName"]] / mount.get("subPath", ""))
            continue
        folder.mkdir(parents=True)
        files = resources["ConfigMap", volume["configMap"]["name"]]["data"] if "configMap" in volume else {}
        for name, text in (secrets[volume["secret"]["secretName"]] if "secret" in volume else files).items():
            (folder / name).write_text(text)

    def value(variable):
        if reference := variable.get("valueFrom", {}).get("secretKeyRef"):
            return secrets[reference["name"]][reference["key"]]
        return f"{root}{variable['value']}" if variable["value"].startswith("/") else variable["value"]

    program, *arguments = container["command"]
    return [Path(sys.executable).with_name(program), *arguments], {
        each["name"]: value(each) for each in container["env"]
    }
