"""The manifests before a real kube-apiserver on loopback. With no node, no pod ever starts."""

import json
import re
import shutil
import tomllib
from contextlib import ExitStack

import pytest

from support.cluster import OVERLAY, Cluster
from support.deployment import AWKWARD_NAME, run
from support.programs import ROOT

USERS = ["hunter01", "hunter02"]
OWN, OTHER = (f"livefire-{user}" for user in USERS)
LEAST = ["--image", "registry.example.com:5000/livefire-mcp:1", "--dataset", "files:/srv/a"]


def edited_example(folder, user):
    """The example, copied and edited by hand, with its rules."""
    manifests = shutil.copytree(ROOT / "deploy/kubernetes", folder / "manifests")
    overlay = shutil.copytree(manifests / "example-user", manifests / user)
    for file in overlay.iterdir():
        text = file.read_text().replace("hunter01", user)
        file.write_text(re.sub(r"(?m)^#(?=  - |components)", "", text))
    return overlay


def pod_of(cluster, namespace, name):
    template = cluster.get("statefulset", "livefire", "-n", namespace)["spec"]["template"]
    metadata = {"name": name, "namespace": namespace}
    return {"apiVersion": "v1", "kind": "Pod", "metadata": metadata, "spec": template["spec"]}


def admit(cluster, user, overlay):
    """Applies it, and does what the absent controllers would. Returns the admitted container."""
    cluster.apply(overlay)
    namespace = f"livefire-{user}"
    hard = cluster.get("quota", "livefire", "-n", namespace)["spec"]["hard"]
    assert int(hard["persistentvolumeclaims"]) == len(cluster.get("pvc", "-n", namespace)["items"])
    status = json.dumps({"status": {"hard": hard, "used": dict.fromkeys(hard, "0")}})
    cluster.kubectl(
        "patch", "quota", "livefire", "-n", namespace, "--subresource=status", "-p", status
    )
    cluster.create(pod_of(cluster, namespace, "livefire-0"))
    return cluster.get("pod", "livefire-0", "-n", namespace)["spec"]["containers"][0]


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    cluster = Cluster(tmp_path_factory.mktemp("cluster"), USERS)
    with ExitStack() as undo:
        cluster.start(undo)
        admit(cluster, USERS[0], cluster.write_overlay(USERS[0], *LEAST))
        admit(cluster, USERS[1], edited_example(cluster.folder, USERS[1]))
        yield cluster


def test_the_pod_is_admitted_and_a_looser_or_second_one_is_not(cluster):
    assert cluster.get("pod", "livefire-0", "-n", OWN)["status"]["phase"] == "Pending"
    pod = pod_of(cluster, OWN, "second")
    assert "exceeded quota" in cluster.create(pod, exits=1).stderr
    pod["spec"]["containers"][0]["securityContext"]["allowPrivilegeEscalation"] = True
    assert "violates PodSecurity" in cluster.create(pod, exits=1).stderr


def test_the_rules_component_mounts_them_read_only(cluster):
    (container,) = cluster.get("pod", "livefire-0", "-n", OTHER)["spec"]["containers"]
    assert {"name": "LIVEFIRE_RULES", "value": "/rules"} in container["env"]
    assert {"name": "rules", "mountPath": "/rules", "readOnly": True} in container["volumeMounts"]


def test_every_option_of_the_overlay_reaches_the_cluster(cluster):
    volumes = ["--index", f"/srv/{AWKWARD_NAME}", "--rules", "[2001:db8::1]:/srv/rules"]
    lookups = ["--lookup", f"a={AWKWARD_NAME}.csv", "--lookup", "b=lists/$(HOME).txt"]
    more = ["--memory-gib", 40, "--login", "no@example.com"]
    container = admit(cluster, "no", cluster.write_overlay("no", *LEAST, *volumes, *lookups, *more))
    assert (container["image"], container["resources"]["limits"]["memory"]) == (LEAST[1], "40Gi")
    assert {it["name"]: it["value"] for it in container["env"]} == {
        "LIVEFIRE_LOOKUP": f"a=/rules/{AWKWARD_NAME}.csv\nb=/rules/lists/$$(HOME).txt",
        "LIVEFIRE_RULES": "/rules",
        "LIVEFIRE_SERVERS_PER_CONTAINER": "13",
    }
    writable = {it["mountPath"] for it in container["volumeMounts"] if not it.get("readOnly")}
    assert writable == {"/ledger", "/tmp"} and len(container["volumeMounts"]) == 5
    assert cluster.get("pv", "livefire-index-no")["spec"]["hostPath"]["path"] == volumes[1]
    assert cluster.get("pv", "livefire-rules-no")["spec"]["nfs"]["server"] == "2001:db8::1"
    (subject,) = cluster.get("rolebinding", "hunter", "-n", "livefire-no")["subjects"]
    assert subject["name"] == "no@example.com"


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["Ann"], "a-z"),
        (["ann", "--dataset", "output"], "SERVER:/PATH"),
        (["ann", "--dataset", "nfs://files/srv"], "SERVER:/PATH"),
        (["ann", "--index", "me@files:/srv"], "SERVER:/PATH"),
        (["ann", "--dataset", "/srv/b"], "one --dataset"),
        (["ann", "--image", "https://registry.example.com/livefire-mcp"], "image's name"),
        (["ann", "--rules", "/srv", "--lookup", "a-b=c.csv"], "letters, digits"),
        (["ann", "--rules", "/srv", "--lookup", "a=b", "--lookup", "A=c"], "of its own"),
        (["ann", "--lookup", "a=b.csv"], "--rules"),
        (["ann", "--rules", "/srv", "--lookup", "a=../b.csv"], "inside --rules"),
        (["ann", "--memory-gib", 4], "6 or more"),
        (["ann", "--out", "."], "exists already"),
    ],
)
def test_a_wrong_overlay_is_not_written(tmp_path, arguments, cause):
    refused = run(OVERLAY, *LEAST, *arguments, cwd=tmp_path, exits=None)
    assert refused.returncode and cause in refused.stderr.splitlines()[-1]
    assert not list(tmp_path.iterdir())


def test_all_traffic_is_denied(cluster):
    (policy,) = cluster.get("networkpolicy", "-n", OWN)["items"]
    assert policy["spec"] == {"podSelector": {}, "policyTypes": ["Ingress", "Egress"]}


def test_a_user_may_only_enter_their_own_pod(cluster):
    def rights(namespace):
        review = {"apiVersion": "authorization.k8s.io/v1", "kind": "SelfSubjectRulesReview"}
        review["spec"] = {"namespace": namespace}
        asking = ["create", "--validate=false", "--output=json", "-f", "-"]
        answer = cluster.kubectl(*asking, user=USERS[0], stdin=json.dumps(review)).stdout
        return {
            (verb, resource, *rule.get("resourceNames", []))
            for rule in json.loads(answer)["status"]["resourceRules"]
            for verb in rule["verbs"]
            for resource in rule["resources"]
            if not resource.startswith("selfsubject")
        }

    assert rights(OTHER) == set()
    assert rights(OWN) == {
        ("get", "pods", "livefire-0"),
        ("get", "pods/exec", "livefire-0"),
        ("create", "pods/exec", "livefire-0"),
    }


def test_the_registered_command_gets_as_far_as_the_missing_node(cluster, programs):
    register = ["register", "codex", "--runtime", "kubectl", "--context", USERS[0], "--namespace"]
    for namespace, answer in [(OWN, "does not have a host assigned"), (OTHER, "Forbidden")]:
        refusal = programs.refusal(*register, namespace, env=cluster.env)
        assert refusal["code"] == "server_check_failed" and answer in refusal["message"]
    shown = tomllib.loads(programs.run(*register, OWN, "--print").stdout)
    assert shown["mcp_servers"]["livefire"]["env_vars"] == ["KUBECONFIG"]
