"""A real kube-apiserver with RBAC, on a real etcd. There is no kubelet and no controller, so no pod runs.

`shared_cluster()` gives one for the whole process; `cluster.kubeconfig` suits kubectl and Helm.
"""

import base64
import ssl
import uuid
from functools import cache

import httpx
import yaml

from tests.support.command import free_port
from tests.support.servers import Server, find_program, need_openssl, write_certificate

# `admin` may do anything, and `reader` nothing until it is given a role.
TOKENS = {"admin": "token-of-the-admin", "reader": "token-of-the-reader"}


def _answers(url, client=httpx):
    try:
        return client.get(url).is_success
    except httpx.TransportError:
        return False


def need_cluster():
    """Gives the programs etcd and kube-apiserver."""
    need_openssl()
    package = "kubernetes-server and etcd from conda-forge"
    return find_program("etcd", package), find_program("kube-apiserver", package)


class Etcd(Server):
    def __init__(self, program):
        super().__init__()
        self.url, peers = f"http://127.0.0.1:{self.port}", f"http://127.0.0.1:{free_port()}"
        self.command = [
            *(program, "--data-dir=data", "--unsafe-no-fsync", f"--initial-cluster=default={peers}"),
            *(f"--listen-client-urls={self.url}", f"--advertise-client-urls={self.url}"),
            *(f"--listen-peer-urls={peers}", f"--initial-advertise-peer-urls={peers}"),
        ]

    def is_up(self):
        return _answers(f"{self.url}/health")


class Cluster(Server):
    def __init__(self):
        etcd, program = need_cluster()
        self._etcd = Etcd(etcd).start()
        super().__init__()
        self.url = f"https://127.0.0.1:{self.port}"
        certificate, key = write_certificate(self.folder)
        users = f"{TOKENS['admin']},admin,1,system:masters\n{TOKENS['reader']},reader,2\n"
        (self.folder / "tokens.csv").write_text(users)
        self.audit_log = self.folder / "audit.log"
        """A line of JSON for each request of `reader`."""
        rules = [{"level": "Metadata", "users": ["reader"]}]
        policy = {"apiVersion": "audit.k8s.io/v1", "kind": "Policy", "rules": rules}
        (self.folder / "audit.yaml").write_text(yaml.safe_dump(policy))
        self.command = [
            *(program, f"--etcd-servers={self._etcd.url}", f"--secure-port={self.port}"),
            *("--bind-address=127.0.0.1", "--advertise-address=127.0.0.1", "--endpoint-reconciler-type=none"),
            *(f"--tls-cert-file={certificate}", f"--tls-private-key-file={key}"),
            *("--token-auth-file=tokens.csv", "--authorization-mode=RBAC"),
            *(f"--service-account-key-file={key}", f"--service-account-signing-key-file={key}"),
            *("--service-account-issuer=https://issuer.invalid", "--service-cluster-ip-range=10.96.0.0/16"),
            # No controller makes a namespace's default service account, without which pods are refused.
            "--disable-admission-plugins=ServiceAccount",
            *("--audit-policy-file=audit.yaml", f"--audit-log-path={self.audit_log}"),
        ]
        self.kubeconfig = self.folder / "kubeconfig"
        """Has the contexts `admin`, which is current, and `reader`."""
        self._write_kubeconfig(base64.b64encode(certificate.read_bytes()).decode())
        self.client = httpx.Client(
            base_url=self.url,
            verify=ssl.create_default_context(cafile=certificate),
            headers={"Authorization": f"Bearer {TOKENS['admin']}"},
            timeout=60,
        )
        self.start()

    def _write_kubeconfig(self, authority):
        config = {
            "apiVersion": "v1",
            "kind": "Config",
            "current-context": "admin",
            "clusters": [
                {"name": "test", "cluster": {"server": self.url, "certificate-authority-data": authority}}
            ],
            "users": [{"name": name, "user": {"token": token}} for name, token in TOKENS.items()],
            "contexts": [{"name": name, "context": {"cluster": "test", "user": name}} for name in TOKENS],
        }
        self.kubeconfig.touch(0o600)
        self.kubeconfig.write_text(yaml.safe_dump(config))

    def is_up(self):
        return _answers("/readyz", self.client)

    def namespace(self, name=None):
        name = name or f"n{uuid.uuid4().hex[:8]}"
        self.apply({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": name}})
        return name

    def path_of(self, body, namespace="default"):
        group = f"/{'apis' if '/' in body['apiVersion'] else 'api'}/{body['apiVersion']}"
        resources = self.client.get(group).raise_for_status().json()["resources"]
        resource = next(
            each for each in resources if each["kind"] == body["kind"] and "/" not in each["name"]
        )
        within = (
            f"/namespaces/{body['metadata'].get('namespace', namespace)}" if resource["namespaced"] else ""
        )
        return f"{group}{within}/{resource['name']}/{body['metadata']['name']}"

    def apply(self, manifests, namespace="default", dry_run=False):
        """An object or YAML text, applied on the server's side with strict validation. Gives the objects."""
        bodies = [manifests] if isinstance(manifests, dict) else filter(None, yaml.safe_load_all(manifests))
        query = {"fieldManager": "test", "fieldValidation": "Strict"} | ({"dryRun": "All"} if dry_run else {})
        headers = {"Content-Type": "application/apply-patch+yaml"}
        applied = []
        for body in bodies:
            response = self.client.patch(
                self.path_of(body, namespace), content=yaml.safe_dump(body), params=query, headers=headers
            )
            assert response.is_success, response.text
            applied.append(response.json())
        return applied

    def set_status(self, body, status):
        """As a kubelet or controller would."""
        headers = {"Content-Type": "application/merge-patch+json"}
        response = self.client.patch(f"{self.path_of(body)}/status", json={"status": status}, headers=headers)
        assert response.is_success, response.text

    def close(self):
        super().close()
        self._etcd.close()


@cache
def shared_cluster():
    return Cluster()
