#!/usr/bin/env python3
"""Write one user's Kustomize overlay, for `kubectl apply -k`.

A VOLUME is SERVER:/PATH for NFS, or /PATH for a directory that every node has.
"""

from __future__ import annotations

import argparse
import json
import os
import re
import shlex
import sys
from collections.abc import Callable
from pathlib import Path, PurePosixPath
from typing import Any

HERE = Path(__file__).resolve().parent
# Below this, the pod's thirteen servers do not each get the least that a server needs.
LEAST_MEMORY_GIB = 6
CLAIMS = ("dataset", "index", "rules")

Json = dict[str, Any]


def matching(pattern: str, wanted: str) -> Callable[[str], str]:
    def check(text: str) -> str:
        if not re.fullmatch(pattern, text):
            raise argparse.ArgumentTypeError(f"{text!r} is not {wanted}")
        return text

    return check


def volume_source(text: str) -> Json:
    if text.startswith("/"):
        return {"hostPath": {"path": text, "type": "Directory"}}
    server, separator, path = text.partition(":/")
    if not re.fullmatch(r"[\w.:\[\]-]+", server) or not separator or path.startswith("/"):
        raise argparse.ArgumentTypeError(f"{text!r} is neither SERVER:/PATH nor /PATH")
    return {"nfs": {"server": server.strip("[]"), "path": f"/{path}", "readOnly": True}}


def lookup(text: str) -> str:
    name, _, file = text.partition("=")
    path = PurePosixPath(file)
    if not name or not file or "\n" in text or path.is_absolute() or ".." in path.parts:
        raise argparse.ArgumentTypeError(f"{text!r} is not NAME=FILE, with FILE inside --rules")
    matching(r"[A-Za-z][A-Za-z0-9_]*", "a name of letters, digits and _")(name)
    # Kubernetes would read `$(NAME)` as a variable, and reads `$$` as one dollar.
    return f"{name}=/rules/{path}".replace("$", "$$")


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    label = matching(r"[a-z0-9]([a-z0-9-]{0,52}[a-z0-9])?", "up to 54 of a-z, 0-9 and inner -")
    image = matching(r"(?!.*//)[a-zA-Z0-9][a-zA-Z0-9._:/@-]*", "an image's name")
    login = matching(r"\S.*", "a user's name")
    volume: Json = {"type": volume_source, "metavar": "VOLUME", "action": "append"}
    add("user", type=label, metavar="USER", help="their namespace is livefire-USER")
    add("--image", type=image, required=True, help="as the nodes pull it")
    add("--dataset", **volume, required=True, help="the dataset")
    add("--index", **volume, help="its index")
    add("--rules", **volume, help="Sigma rules, and any lookups")
    add(
        "--lookup", type=lookup, action="append", metavar="NAME=FILE", help="in --rules; repeatable"
    )
    add("--memory-gib", type=int, metavar="N", help="for all of their servers (default: 18)")
    add("--login", type=login, metavar="NAME", help="their name to the cluster (default: USER)")
    add("--out", type=Path, metavar="DIR", help="a new directory (default: livefire-USER)")
    args = parser.parse_args()
    for claim in CLAIMS:
        first, *others = getattr(args, claim) or [None]
        if others:
            parser.error(f"a pod has one --{claim}; another needs an overlay of its own")
        setattr(args, claim, first)
    names = [it.partition("=")[0].lower() for it in args.lookup or []]
    if len(set(names)) < len(names):
        parser.error("each --lookup needs a name of its own")
    if args.lookup and not args.rules:
        parser.error("--lookup names a file in the volume of --rules, so give that too")
    if args.memory_gib is not None and args.memory_gib < LEAST_MEMORY_GIB:
        parser.error(f"twelve servers need --memory-gib {LEAST_MEMORY_GIB} or more")
    return args


def persistent_volume(user: str, claim: str, source: Json) -> Json:
    """A claim binds one volume, so each user has volumes of their own over the same files."""
    spec = {
        "accessModes": ["ReadOnlyMany"],
        "capacity": {"storage": "1Gi"},
        "claimRef": {"namespace": f"livefire-{user}", "name": claim},
        "persistentVolumeReclaimPolicy": "Retain",
        "storageClassName": "",
        **source,
    }
    metadata = {"name": f"livefire-{claim}-{user}"}
    return {"apiVersion": "v1", "kind": "PersistentVolume", "metadata": metadata, "spec": spec}


def patches(args: argparse.Namespace, volumes: int) -> list[Json]:
    server: Json = {"name": "server", "image": args.image}
    pod: Json = {"containers": [server]}
    # The ledgers have a claim too.
    quota = {"persistentvolumeclaims": str(volumes + 1)}
    if args.memory_gib:
        quota["limits.memory"] = f"{args.memory_gib}Gi"
        server["resources"] = {"limits": {"memory": quota["limits.memory"]}}
    if args.lookup:
        server["env"] = [{"name": "LIVEFIRE_LOOKUP", "value": "\n".join(args.lookup)}]
    if args.index and args.rules:
        # The index has the rules' hits, which an empty volume in their place would hide.
        server["volumeMounts"] = [{"mountPath": "/index/detections", "$patch": "delete"}]
        pod["volumes"] = [{"name": "hits", "$patch": "delete"}]
    rbac = "rbac.authorization.k8s.io"
    subject = {"apiGroup": rbac, "kind": "User", "name": args.login or args.user}
    changes: list[tuple[str, str, str, Json]] = [
        ("apps/v1", "StatefulSet", "livefire", {"spec": {"template": {"spec": pod}}}),
        ("v1", "ResourceQuota", "livefire", {"spec": {"hard": quota}}),
        (f"{rbac}/v1", "RoleBinding", "hunter", {"subjects": [subject]}),
    ]
    return [
        {"apiVersion": version, "kind": kind, "metadata": {"name": name}, **change}
        for version, kind, name, change in changes
    ]


def overlay(args: argparse.Namespace, out: Path) -> dict[str, Json]:
    """Each file by its name. JSON is YAML too, and keeps every value a value."""

    def relative(name: str) -> str:
        # Kustomize takes no absolute path.
        return os.path.relpath(HERE / name, out.resolve())

    claims = [claim for claim in CLAIMS if getattr(args, claim)]
    volumes = {f"{it}.yaml": persistent_volume(args.user, it, getattr(args, it)) for it in claims}
    changes = {f"{it['kind'].lower()}.yaml": it for it in patches(args, len(claims))}
    kustomization = {
        "apiVersion": "kustomize.config.k8s.io/v1beta1",
        "kind": "Kustomization",
        "namespace": f"livefire-{args.user}",
        "resources": [relative("base"), *volumes],
        "components": [relative(claim) for claim in claims[1:]],
        "patches": [{"path": name} for name in changes],
    }
    return {**volumes, **changes, "kustomization.yaml": kustomization}


def main() -> None:
    args = parse_arguments()
    out = args.out or Path(f"livefire-{args.user}")
    try:
        out.mkdir(parents=True)
        for name, document in overlay(args, out).items():
            text = json.dumps(document, indent=2, ensure_ascii=False)
            (out / name).write_text(text + "\n", encoding="utf-8")
    except FileExistsError:
        sys.exit(f"overlay.py: {out} exists already. Remove it, or give another --out.")
    except OSError as error:
        sys.exit(f"overlay.py: cannot write {out}: {error.strerror}. Give another --out.")
    print(f"Apply it with: kubectl apply -k {shlex.quote(str(out))}")
    print(f"They then run: livefire-data register codex --namespace livefire-{args.user}")


if __name__ == "__main__":
    main()
