"""Builds the cpu image, and runs `on_cluster.py` on a Kubernetes node in namespaces of its own. It needs root."""

import argparse
import contextlib
import os
import shutil
import signal
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

import psutil
import pytest

from tests.deploy.node import IMAGE, PAUSE, PROGRAMS
from tests.servers.kafka import fetch_jars
from tests.support import need

HERE = Path(__file__).parent
ROOT = HERE.parents[1]


def build(builder: str, tag: str, context: Path, *options: str) -> None:
    layers = ["--layers"] * (builder == "buildah")
    subprocess.run([builder, "build", *layers, *options, "--tag", tag, context], check=True)


def save(builder: str, image: str, file: Path) -> None:
    how = (
        ["push", "--quiet", image, f"docker-archive:{file}:{image}"]
        if builder == "buildah"
        else ["save", "-o", file, image]
    )
    subprocess.run([builder, *how], check=True)


def build_pause(builder: str) -> None:
    """Every pod needs a process that only waits, and the node has no registry to get Kubernetes' own from."""
    with tempfile.TemporaryDirectory() as context:
        shutil.copy(need("catatonit"), context)
        Path(context, "Dockerfile").write_text('FROM scratch\nCOPY catatonit /\nENTRYPOINT ["/catatonit", "-P"]\n')
        build(builder, PAUSE, Path(context), "--quiet")


@contextlib.contextmanager
def own_cgroups(name: str) -> Iterator[list[Path]]:
    """A new cgroup in each hierarchy, under the limits that this process has. They are removed with all below them."""
    mounts = [line.split()[1:4] for line in Path("/proc/mounts").read_text().splitlines()]
    made = []
    try:
        for line in Path("/proc/self/cgroup").read_text().splitlines():
            _, controllers, ours = line.split(":", 2)
            kind, wanted = ("cgroup", set(controllers.split(","))) if controllers else ("cgroup2", set())
            for top in (Path(at) for at, each, options in mounts if each == kind and wanted <= {*options.split(",")}):
                # In version 2, a cgroup that holds processes can hand no controller down.
                parent = top / (Path(ours) if controllers else Path(ours).parent).relative_to("/")
                (parent / name).mkdir()
                made.append(parent / name)
                for setting in ("cpuset.cpus", "cpuset.mems") if "cpuset" in wanted else ():
                    (parent / name / setting).write_text((parent / setting).read_text())
                if "cpu" in wanted:  # Or the whole cluster would get a single process's share of a busy machine.
                    (parent / name / "cpu.shares").write_text("4096")
        yield made
    finally:
        for cgroup in made:
            for folder, _, _ in os.walk(cgroup, topdown=False):
                os.rmdir(folder)


def run_isolated(folder: Path, command: list[str]) -> int:
    """The kernel ends every process, mount and network device of the namespaces when their first process ends."""
    with own_cgroups(folder.name) as cgroups:

        def join() -> None:
            for cgroup in cgroups:
                (cgroup / "cgroup.procs").write_text("0")

        isolate = ["unshare", "--net", "--mount", "--uts", "--ipc", "--cgroup", "--pid", "--mount-proc", "--kill-child"]
        variables = os.environ | {"CI": "true", "DEPLOY_FOLDER": str(folder)}  # With CI set, a skip is a failure.
        command = [*isolate, HERE / "isolate.sh", folder, *command]
        with subprocess.Popen(command, env=variables, cwd=ROOT, preexec_fn=join) as outer:
            try:
                return outer.wait()
            finally:
                for first in psutil.Process(outer.pid).children() if outer.poll() is None else ():
                    first.kill()


def main() -> int | str:
    parser = argparse.ArgumentParser(prog="make test-deploy ARGS=", description=__doc__)
    parser.add_argument("--builder", choices=["docker", "podman", "buildah"], default="docker")
    parser.add_argument("--base", help="the image to build on, in place of the Dockerfile's")
    parser.add_argument("--image", help="an image that the builder has already, in place of building one")
    options = parser.parse_args()
    if os.geteuid():
        return "A Kubernetes node needs root."
    try:
        for program in (options.builder, "catatonit", "helm", *PROGRAMS):
            need(program)
        fetch_jars()  # The node has no network.
    except pytest.skip.Exception as missing:
        return f"It {missing}: see docs/deployment.md."
    signal.signal(signal.SIGTERM, signal.default_int_handler)

    if not options.image:
        base = ["--build-arg", f"BASE={options.base}"] if options.base else []
        build(options.builder, IMAGE, ROOT, "--target", "cpu", *base)
    else:
        subprocess.run([options.builder, "tag", options.image, IMAGE], check=True)
    build_pause(options.builder)
    folder = Path(tempfile.mkdtemp(prefix="memedetox-deploy-", dir="/var/tmp"))
    try:
        (folder / "lib").mkdir()
        for name, image in {"memedetox": IMAGE, "pause": PAUSE}.items():
            save(options.builder, image, folder / "lib" / f"{name}.tar")
        tests = [
            "-v",
            "--exitfirst",
            "--tb=short",
            "-rP",
            "--durations=0",
            "-pno:cacheprovider",
            HERE / "on_cluster.py",
        ]
        status = run_isolated(folder, [sys.executable, "-m", "pytest", *tests])
    finally:
        shutil.rmtree(folder / "lib")
    if status:
        return f"The logs are in {folder}."
    shutil.rmtree(folder)
    return 0


if __name__ == "__main__":
    sys.exit(main())
