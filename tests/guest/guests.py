"""Emulated machines on one wire, each with its own kernel and systemd, which really suspend.

QEMU has no wake-on-LAN, so the wire stands in for the firmware: it resumes a suspended guest when
it carries that guest's magic packet. Commands go through QEMU's guest agent, which opens no login
session and so is not taken for a person at the machine.
"""

import base64
import json
import socket
import subprocess
import threading
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

T = TypeVar("T")

# The emulator is slow: a boot takes minutes.
PATIENCE_SECONDS = 900


class Failure(Exception):
    """A command failed in a guest, or a check did not hold."""


def eventually(what: str, check: Callable[[], T], pause: float = 3) -> T:
    """Repeats `check` until it gives something true and raises no Failure."""
    give_up = time.monotonic() + PATIENCE_SECONDS
    while True:
        complaint = "it never did"
        try:
            if result := check():
                return result
        except (Failure, OSError) as error:
            complaint = str(error)
        if time.monotonic() > give_up:
            raise Failure(f"gave up waiting until {what}: {complaint}")
        time.sleep(pause)


class Channel:
    """One of QEMU's sockets that take a command, and give its answer, as a line of JSON."""

    def __init__(self, path: Path) -> None:
        self.socket = socket.socket(socket.AF_UNIX)
        eventually(f"{path.name} listens", lambda: self.socket.connect_ex(str(path)) == 0, 0.2)
        self.socket.settimeout(PATIENCE_SECONDS)
        self.lines = self.socket.makefile("rb")
        self.turn = threading.Lock()

    def ask(self, command: str, **arguments: Any) -> Any:
        with self.turn:
            self.socket.sendall(json.dumps({"execute": command, "arguments": arguments}).encode() + b"\n")
            for line in self.lines:
                answer = json.loads(line)
                if "error" in answer:
                    raise Failure(f"{command}: {answer['error']}")
                if "return" in answer:
                    return answer["return"]
        raise Failure("QEMU has exited")


class Guest:
    """`root` is the Debian root that holds QEMU and the kernel, with `work` mounted on its /mnt."""

    def __init__(self, name: str, number: int, root: Path, work: Path) -> None:
        self.name = name
        self.mac = f"52:54:00:00:00:{number:02x}"
        self.port = str(work / f"{name}.card")
        self.resumed_at: list[float] = []
        kernel = (
            "root=/dev/vda rw console=ttyS0 quiet mitigations=off systemd.firstboot=no systemd.getty_auto=no"
            f" systemd.default_timeout_start_sec={PATIENCE_SECONDS}"
            f" systemd.default_device_timeout_sec={PATIENCE_SECONDS} systemd.hostname={name}.pool.test"
        )
        # Of QEMU's cards, the RTL8139 is one whose wake-on-LAN flag can be set.
        machine = f"""
            -machine pc -accel tcg -cpu Nehalem -m 2048 -display none -vga none -global PIIX4_PM.disable_s3=0
            -drive file=/mnt/disk,format=raw,if=virtio,snapshot=on -kernel /vmlinuz -initrd /initrd.img
            -netdev dgram,id=wire,local.type=unix,local.path=/mnt/{name}.card,remote.type=unix,remote.path=/mnt/wire
            -device rtl8139,netdev=wire,mac={self.mac}
            -serial file:/mnt/{name}.console -qmp unix:/mnt/{name}.monitor,server=on,wait=off
            -chardev socket,id=agent,path=/mnt/{name}.agent,server=on,wait=off
            -device virtio-serial -device virtserialport,chardev=agent,name=org.qemu.guest_agent.0"""
        command = ["chroot", str(root), "env", "TMPDIR=/mnt", "qemu-system-x86_64", *machine.split()]
        subprocess.Popen([*command, "-append", kernel], stdin=subprocess.DEVNULL)
        self.monitor = Channel(work / f"{name}.monitor")
        self.monitor.ask("qmp_capabilities")
        self.agent = Channel(work / f"{name}.agent")

    def run(self, script: str, user: str = "root") -> str:
        """The output of a script that must succeed. It starts in the user's home."""
        shell = ["-u", user, "--", "bash", "-eo", "pipefail", "-c", f"cd\n{script}"]
        started = self.agent.ask("guest-exec", path="runuser", arg=shell, **{"capture-output": True})
        while not (ended := self.agent.ask("guest-exec-status", pid=started["pid"]))["exited"]:
            time.sleep(0.3)
        output, errors = (base64.b64decode(ended.get(f"{each}-data", "")).decode() for each in ("out", "err"))
        if ended.get("exitcode") != 0:
            raise Failure(f"on {self.name}, as {user}:\n{script}\n{output}{errors}")
        return output

    def is_suspended(self) -> bool:
        return bool(self.monitor.ask("query-status")["status"] == "suspended")

    def set_hardware_clock(self, seconds: float) -> None:
        """Sets the emulated clock chip, from which the kernel learns how long it was suspended."""
        at = time.gmtime(seconds)
        fields = {0: at.tm_sec, 2: at.tm_min, 4: at.tm_hour, 7: at.tm_mday, 8: at.tm_mon, 9: at.tm_year % 100}
        for register, value in fields.items():
            # The chip counts in binary-coded decimal.
            for line in (f"o /b 0x70 {register}", f"o /b 0x71 0x{value}"):
                self.monitor.ask("human-monitor-command", **{"command-line": line})

    def resume(self) -> None:
        self.monitor.ask("system_wakeup")
        self.resumed_at.append(time.time())
        threading.Thread(target=self.unstick_card, daemon=True).start()

    def unstick_card(self) -> None:
        """QEMU stops feeding a card that a resume has reset, until the machine is paused and continued."""
        for _ in range(15):
            time.sleep(1)
            if not self.is_suspended():
                self.monitor.ask("stop")
                self.monitor.ask("cont")


class Wire:
    """A hub: each frame goes to every other guest. It reaches nothing else."""

    def __init__(self, work: Path) -> None:
        self.guests: list[Guest] = []
        self.hub = socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM)
        self.hub.bind(str(work / "wire"))
        threading.Thread(target=self.carry, daemon=True).start()

    def carry(self) -> None:
        while True:
            frame = self.hub.recv(65536)
            for guest in self.guests:
                mac = bytes.fromhex(guest.mac.replace(":", ""))
                if frame[6:12] == mac:
                    continue
                if b"\xff" * 6 + mac * 16 in frame and guest.is_suspended():
                    guest.resume()
                try:
                    self.hub.sendto(frame, socket.MSG_DONTWAIT, guest.port)
                except BlockingIOError:
                    pass  # A card that takes nothing loses the frame, as a real one does.
