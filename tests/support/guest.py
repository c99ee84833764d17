"""A Debian guest under QEMU's software emulation. Its only link is one forwarded port, to its sshd."""

import base64
import json
import os
import shlex
import subprocess

from support.deployment import free_ports, run, tool, wait_until
from support.lab_client import LabClient

MEMORY_GIB = 10
# Emulation is some twenty times slower than the machine.
PATIENCE = 900


class Guest(LabClient):
    def __init__(self, built, files):
        """`built` is from tests/guest/build-disk.sh. Its disk is never changed."""
        super().__init__(files, *free_ports(1))
        self.built = built
        self.root = self.ssh(
            "root",
            "-oStrictHostKeyChecking=accept-new",
            "-oControlMaster=auto",
            "-oControlPersist=60",
            f"-oControlPath={files}/control",
            "-oConnectTimeout=20",
        )

    def start(self, undo, kernel_options=""):
        key = base64.b64encode(self.new_key("root").read_bytes()).decode()
        kernel = "root=/dev/vda rw console=ttyS0 net.ifnames=0 mitigations=off quiet"
        kernel += f" systemd.set_credential_binary=ssh.authorized_keys.root:{key} {kernel_options}"
        options = {
            "-accel": "tcg,thread=multi",
            # DuckDB's own build needs AVX2.
            "-cpu": "Haswell-noTSX,check=off",
            "-smp": min(os.cpu_count(), 4),
            "-m": f"{MEMORY_GIB}G",
            "-display": "none",
            "-serial": f"file:{self.files}/console.log",
            "-kernel": self.built / "vmlinuz",
            "-initrd": self.built / "initrd.img",
            "-append": kernel,
            "-drive": f"file={self.built}/disk.img,format=raw,if=virtio,snapshot=on",
            "-device": "virtio-rng-pci",
            "-nic": "user,model=virtio,restrict=on,ipv6=off,"
            f"hostfwd=tcp:127.0.0.1:{self.port}-10.0.2.15:22",
        }
        words = [str(word) for option in options.items() for word in option]
        command = [tool("qemu-system-x86_64"), "-nodefaults", *words]
        self.qemu = undo.enter_context(subprocess.Popen(command, stdin=subprocess.DEVNULL))
        undo.callback(self.qemu.kill)
        self.wait_for_boot()

    def boot_id(self):
        assert self.qemu.poll() is None, (self.files / "console.log").read_text(errors="replace")
        return self.run("cat", "/proc/sys/kernel/random/boot_id", exits=None).stdout

    def wait_for_boot(self, earlier=""):
        wait_until(lambda: self.boot_id() not in ("", earlier), "the guest is up", PATIENCE)
        self.run("systemctl", "is-system-running", "--wait")

    def reboot(self):
        earlier = self.boot_id()
        self.run("systemctl", "reboot", exits=None)
        self.wait_for_boot(earlier)

    def run(self, *command, timeout=PATIENCE, **options):
        """Runs a command as root. The options are those of `deployment.run`."""
        return run(*self.root, shlex.join(map(str, command)), timeout=timeout, **options)

    def sh(self, script, **options):
        """What a script prints. Its first failure ends it."""
        return self.run("bash", "-euo", "pipefail", "-c", script, **options).stdout.strip()

    def write(self, path, text):
        self.run("install", "-D", "-m", "644", "/dev/stdin", path, stdin=text)

    def copy(self, folder, destination, *names):
        """Copies `names` in `folder`, or else all of it. Everyone can read the copies."""
        pack = ["tar", "-ch", "--mode=a+rX", "--exclude=__pycache__", "-C", folder, *(names or ".")]
        unpack = f"mkdir -p {destination} && tar -x --touch --no-same-owner -C {destination}"
        with subprocess.Popen(pack, stdout=subprocess.PIPE) as packing:
            subprocess.run([*self.root, unpack], stdin=packing.stdout, check=True)
        assert packing.returncode == 0


class Account:
    """A new, ordinary user of the guest, with a private copy of the dataset in `demo`."""

    def __init__(self, guest, name):
        self.guest, self.name = guest, name
        guest.write("/etc/skel/.ssh/authorized_keys", guest.new_key(name).read_text())
        guest.sh(f"useradd --create-home --shell /bin/bash {name}; loginctl enable-linger {name}")
        self.sh("cp -R /srv/demo .; chmod -R go= demo")

    def command(self, *words):
        return [*self.guest.ssh(self.name), shlex.join(words)]

    def sh(self, script):
        return run(*self.command("bash", "-euc", script), timeout=PATIENCE).stdout

    def register(self, engine):
        """The command that `register` writes for a client."""
        self.sh(f"livefire-data register claude --runtime {engine} --output-root demo")
        server = json.loads(self.sh("cat .mcp.json"))["mcpServers"]["livefire"]
        return [server["command"], *server["args"]]
