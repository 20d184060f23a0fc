"""A one-node Kubernetes cluster, with Services and their names, and no route out. It runs under `isolate.sh`."""

import contextlib
import json
import subprocess
from pathlib import Path

from tests.servers.kubernetes import Kubernetes
from tests.servers.process import Server
from tests.support import get, need, wait_until

IMAGE, PAUSE = "localhost/memedetox:test-deploy", "localhost/memedetox-pause:test-deploy"
ADDRESS = "10.88.0.1"
PROGRAMS = (
    *("unshare", "ip", "iptables", "containerd", "ctr", "runc", "coredns", "etcd", "kubectl", "kubelet"),
    *("kube-apiserver", "kube-controller-manager", "kube-scheduler", "kube-proxy"),
)
_PODS, _SERVICES = "10.88.0.0/24", "10.96.0.0/24"
_CONTAINERD = """
version = 2
disabled_plugins = ["io.containerd.internal.v1.opt"]
[plugins."io.containerd.grpc.v1.cri"]
sandbox_image = "{pause}"
# A test's pods are no more worth saving from a lack of memory than the machine's own processes.
restrict_oom_score_adj = true
disable_apparmor = true
cni = {{bin_dir = "{plugins}", conf_dir = "{folder}/cni"}}
"""
_COREDNS = """cluster.local {{
    bind {address}
    kubernetes {{
        kubeconfig {kubeconfig} test
    }}
    ready 127.0.0.1:8181
}}
"""
_NETWORK = {
    "cniVersion": "0.4.0",
    "name": "pods",
    "type": "bridge",
    "bridge": "pods",
    "hairpinMode": True,
    "ipam": {"type": "host-local", "subnet": _PODS, "gateway": ADDRESS, "routes": [{"dst": _SERVICES}]},
}
_KUBELET = {
    "apiVersion": "kubelet.config.k8s.io/v1beta1",
    "kind": "KubeletConfiguration",
    "enableServer": False,
    "clusterDNS": [ADDRESS],
    "clusterDomain": "cluster.local",
    "resolvConf": "",
    "volumePluginDir": "/var/lib/kubelet/volume-plugins",
    "oomScoreAdj": 0,
    "syncFrequency": "10s",
    "failSwapOn": False,
    "failCgroupV1": False,
    # The disk is the developer's, and may well be fuller than a node's should be.
    "evictionHard": {"memory.available": "100Mi"},
    "imageGCHighThresholdPercent": 100,
    "localStorageCapacityIsolation": False,
}


def run(program, *arguments, stdin=None):
    done = subprocess.run([need(program), *map(str, arguments)], input=stdin, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


class Node(contextlib.ExitStack):
    def __init__(self, folder):
        super().__init__()
        self._folder, self._api = folder, Kubernetes(folder)
        self._login = f"--kubeconfig={self._api.kubeconfig}"

    def __enter__(self):
        assert run("ip", "-oneline", "link", "show", "up") == "", "this is not a new network namespace"
        self._make_network()
        self._start_containerd()
        self.enter_context(self._api)
        alone = [self._login, "--leader-elect=false", "--secure-port=0"]
        self._start("kube-controller-manager", *alone, "--root-ca-file=ca.pem", "--flex-volume-plugin-dir=/run/flex")
        self._start("kube-scheduler", *alone)
        # With these at 0 it leaves the machine's connection tracking as it is.
        limits = ("max-per-core", "tcp-timeout-established", "tcp-timeout-close-wait")
        self._start("kube-proxy", self._login, "--oom-score-adj=0", *(f"--conntrack-{each}=0" for each in limits))
        (self._folder / "kubelet.json").write_text(json.dumps(_KUBELET))
        self._start("kubelet", self._login, "--config=kubelet.json", f"--node-ip={ADDRESS}")
        (self._folder / "Corefile").write_text(_COREDNS.format(address=ADDRESS, kubeconfig=self._api.kubeconfig))
        self._start("coredns", is_up=lambda: get(8181, "/ready")[0] == 200)
        wait_until(lambda: any(map(is_ready, self.list("nodes"))), "the node")
        return self

    def kubectl(self, *arguments, stdin=None):
        return run("kubectl", self._login, "--cache-dir=/run/kubectl", *arguments, stdin=stdin)

    def helm(self, *arguments):
        return run("helm", self._login, *arguments)

    def create(self, kind, name, api="v1", labels=None, **fields):
        resource = {"apiVersion": api, "kind": kind, "metadata": {"name": name, "labels": labels}} | fields
        self.kubectl("create", "--filename=-", stdin=json.dumps(resource))

    def list(self, kind, *options):
        return json.loads(self.kubectl("get", kind, *options, "--output=json"))["items"]

    def tag(self, image, new):
        run("ctr", "--namespace=k8s.io", "images", "tag", image, new)

    def _make_network(self):
        for command in (
            "link set lo up",
            # A bridge with no address of its own takes that of one of its pods, and loses it when that pod ends.
            "link add pods address 02:00:00:00:00:01 type bridge",
            f"address add {ADDRESS}/24 dev pods",
            "link set pods up",
            f"route add {_SERVICES} dev pods",
        ):
            run("ip", *command.split())
        for setting in ("ipv4/ip_forward", "bridge/bridge-nf-call-iptables"):
            Path("/proc/sys/net", setting).write_text("1")

    def _start_containerd(self):
        plugins = next((each for each in ("/usr/lib/cni", "/opt/cni/bin") if Path(each, "bridge").exists()), None)
        assert plugins, "needs the CNI plugins (Debian: containernetworking-plugins)"
        (self._folder / "cni").mkdir()
        (self._folder / "cni" / "pods.conf").write_text(json.dumps(_NETWORK))
        config = _CONTAINERD.format(pause=PAUSE, plugins=plugins, folder=self._folder)
        (self._folder / "containerd.toml").write_text(config)
        self._start("containerd", "--config=containerd.toml", is_up=Path("/run/containerd/containerd.sock").exists)
        for archive in (self._folder / "lib").glob("*.tar"):
            run("ctr", "--namespace=k8s.io", "images", "import", archive)
            archive.unlink()

    def _start(self, program, *arguments, is_up=lambda: True):
        self.enter_context(Server([need(program), *arguments], self._folder / f"{program}.log", is_up))


def is_ready(resource):
    return any(
        each["type"] == "Ready" and each["status"] == "True" for each in resource["status"].get("conditions", ())
    )
