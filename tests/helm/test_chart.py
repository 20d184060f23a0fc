import json

import pytest

from inference.policy import Policy
from inference.settings import InferenceSettings
from streams.settings import StreamSettings
from tests.helm.chart import CHART, helm, render
from tests.servers.kubernetes import Kubernetes
from tests.support import wait_until

FILES = sorted(path.name for path in CHART.glob("values*.yaml"))
# Their operators are not installed, so the server knows these kinds by name alone.
OPERATORS = {
    "monitoring.coreos.com/v1": ["ServiceMonitor", "PrometheusRule"],
    "keda.sh/v1alpha1": ["ScaledObject", "TriggerAuthentication"],
}


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    with Kubernetes(tmp_path_factory.mktemp("kubernetes")) as server:
        for api, kinds in OPERATORS.items():
            group, version = api.split("/")
            schema = {"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": True}}
            for kind, plural in ((kind, f"{kind.lower()}s") for kind in kinds):
                spec = {"group": group, "scope": "Namespaced", "names": {"kind": kind, "plural": plural}}
                spec["versions"] = [{"name": version, "served": True, "storage": True, "schema": schema}]
                definition = {"metadata": {"name": f"{plural}.{group}"}, "spec": spec}
                assert server.request("/apis/apiextensions.k8s.io/v1/customresourcedefinitions", definition)[0] == 201
                wait_until(lambda: kind in server.request(f"/apis/{api}")[1], kind)  # noqa: B023
        runtime = {"metadata": {"name": "nvidia"}, "handler": "nvidia"}
        assert server.request("/apis/node.k8s.io/v1/runtimeclasses", runtime)[0] == 201
        yield server


@pytest.mark.parametrize("file", FILES)
def test_it_lints_and_a_restricted_namespace_takes_it_with_its_pods(cluster, file):
    lint, name = helm("lint", "--strict", CHART, "-f", CHART / file), file.removesuffix(".yaml")
    assert lint.returncode == 0, lint.stdout
    labels = {"pod-security.kubernetes.io/enforce": "restricted"}
    assert cluster.request("/api/v1/namespaces", {"metadata": {"name": name, "labels": labels}})[0] == 201

    done = helm("install", "memedetox", CHART, "-n", name, "-f", CHART / file, "--kubeconfig", cluster.kubeconfig)
    assert done.returncode == 0 and "rollout status" in done.stdout, done.stderr

    # No controller runs here, so the pods are made as it would make them.
    deployments = json.loads(cluster.request(f"/apis/apps/v1/namespaces/{name}/deployments")[1])["items"]
    pods = [{"metadata": {"generateName": "pod-"}, "spec": each["spec"]["template"]["spec"]} for each in deployments]
    assert len(pods) == (3 if file == "values-example.yaml" else 2)
    for pod in [*pods, render(file)["Pod", "memedetox-test"]]:
        status, answer = cluster.request(f"/api/v1/namespaces/{name}/pods", pod)
        assert status == 201, answer
        assert pod["spec"]["containers"][0]["securityContext"]["readOnlyRootFilesystem"]
    pods[0]["spec"]["securityContext"] = {}
    assert "violates PodSecurity" in cluster.request(f"/api/v1/namespaces/{name}/pods", pods[0])[1]


def test_only_pods_with_a_gpu_ask_for_one_and_every_variable_is_a_setting():
    resources = render("values-example.yaml", {"settings": {"REPOST_CACHE_MB": 1000000}})
    classify, detox = (
        resources["Deployment", f"memedetox-{role}"]["spec"]["template"]["spec"] for role in ("classify", "detox")
    )
    variables = [{each["name"]: each.get("value") for each in pod["containers"][0]["env"]} for pod in (classify, detox)]
    assert [each["MEMEDETOX_DEVICE"] for each in variables] == ["tensorrt", "cpu"]
    assert (
        classify["containers"][0]["resources"]["limits"]["nvidia.com/gpu"] == 1
        and classify["runtimeClassName"] == "nvidia"
    )
    assert "nvidia" not in json.dumps(detox) and variables[0]["MEMEDETOX_REPOST_CACHE_MB"] == "1000000"
    settings = {f"MEMEDETOX_{name.upper()}" for name in InferenceSettings.model_fields | StreamSettings.model_fields}
    assert {name for name in variables[0] if not name.startswith("AWS_")} <= settings
    assert classify["terminationGracePeriodSeconds"] > int(variables[0]["MEMEDETOX_DRAIN_TIMEOUT"]) + 10


def test_an_interpreter_adds_an_agent_that_alone_has_its_key():
    resources = render("values-example.yaml")
    for kind in ("Deployment", "Service", "PodDisruptionBudget", "ScaledObject"):
        assert (kind, "memedetox-interpret") in resources and (kind, "memedetox-interpret") not in render()
    (trigger,) = resources["ScaledObject", "memedetox-interpret"]["spec"]["triggers"]
    assert (trigger["metadata"]["topic"], trigger["metadata"]["consumerGroup"]) == ("uncertain", "memedetox-interpret")
    with_key = [name for (kind, name), each in resources.items() if "INTERPRETER_API_KEY" in json.dumps(each)]
    assert with_key == ["memedetox-interpret"]


@pytest.mark.parametrize(
    ("values", "cause"),
    [
        ({"classify": {"replica": 3}}, "replica"),
        ({"device": "gpu"}, "device"),
        ({"device": "cpu"}, "gpus must be 0"),
        ({"kafka": {"security": "SASL_SSL"}}, "kafka.sasl.existingSecret"),
        ({"interpreter": {"url": "http://vision/v1"}}, "interpreter.model"),
        ({"networkPolicy": {"enabled": True}}, "reach Kafka"),
    ],
)
def test_wrong_values_are_refused(values, cause):
    done = helm("template", CHART, values=values)
    assert done.returncode and cause in done.stderr


def test_the_charts_default_policy_is_the_packages():
    assert render()["ConfigMap", "memedetox-policy"]["data"] == {"policy.yaml": Policy.path_of("default").read_text()}
