"""The checks of tests/scripts/pool-in-qemu: the manual's roll-out, on HTCondor as a site installs it."""

import argparse
import json
import re
import time
from datetime import datetime
from pathlib import Path
from typing import Any

from guests import Failure, Guest, Wire, eventually

Row = dict[str, Any]

MANUAL = Path(__file__).parents[2] / "docs/guide/install.md"
WORKER = "worker.pool.test"
# The job of each user: one computes, and the other only waits.
JOBS = {"alice": "while [ $SECONDS -lt 40 ]; do :; done", "bob": "sleep 40"}
# From about 41 minutes asleep, HTCondor's master can take its daemons for hung.
SLEEP_SECONDS = 65 * 60
# From the submission to the resume, and from the resume to the job's start.
WAKE_SECONDS = 60
START_SECONDS = 30
# Each guest's clock is set from a chip that counts whole seconds.
TOLERANCE_SECONDS = 3
# An attempt begins with its starter, which the emulator keeps busy for seconds before the job executes.
SET_UP_SECONDS = 12

# What get_htcondor does. Every interval is left at HTCondor's default.
SET_UP_CONDOR = """
    {{ echo 'CONDOR_HOST = cm.pool.test'; echo 'UID_DOMAIN = pool.test'; echo 'NUM_CPUS = 2'
      echo 'RUNBENCHMARKS = False'; echo 'DEFAULT_USERLOG_FORMAT_OPTIONS = ISO_DATE UTC SUB_SECOND'
      printf 'use role:get_htcondor_%s\\n' {roles}; }} >/etc/condor/config.d/01-role.config
    install -d -m 700 /etc/condor/passwords.d /etc/condor/tokens.d
    (umask 077
     printf the-pool-password | condor_store_cred add -c -i -
     condor_token_create -identity condor@cm.pool.test >/etc/condor/tokens.d/condor@cm.pool.test)
    useradd --create-home alice
    useradd --create-home bob
    systemctl enable --now condor"""


def say(text: str) -> None:
    print(time.strftime("%T"), text, flush=True)


def expect(holds: object, complaint: object) -> None:
    if not holds:
        raise Failure(complaint)


def seconds(stamp: str) -> float:
    return datetime.fromisoformat(stamp).timestamp()


class Site:
    """`cm` is the central manager and the submit host."""

    def __init__(self, root: Path, work: Path) -> None:
        wire = Wire(work)
        self.cm, self.worker = Guest("cm", 2, root, work), Guest("worker", 3, root, work)
        wire.guests += [self.cm, self.worker]

    def start_condor(self) -> None:
        for guest, number, roles in ((self.cm, 2, "central_manager submit"), (self.worker, 3, "execute")):
            guest.run(f"""
                card=$(basename /sys/class/net/e*)
                ip address add 192.0.2.{number}/24 dev $card
                ip link set $card up""")
            guest.run(SET_UP_CONDOR.format(roles=roles))
            eventually("the collector answers", lambda: self.cm.run("condor_status -any"))
        eventually("the worker has joined", lambda: WORKER in self.cm.run("condor_status -af Machine"))
        version = self.worker.run("condor_version").splitlines()[0]
        expect(version.startswith("$CondorVersion: 25."), version)
        expect(self.worker.run("ps -C condor_master -o ruser=").strip() == "root", "HTCondor is not root's")
        say(f"{version} runs as root")

    def follow(self, section: str) -> None:
        """Runs the commands under a heading of the manual, on the hosts that it names."""
        text = MANUAL.read_text().split(f"\n## {section}\n")[1].split("\n## ")[0]
        hosts = {"the central manager": self.cm, "each submit host": self.cm, "each worker": self.worker}
        blocks = re.findall(r"```sh\n# On (.*?)\n(.*?)```", text, re.DOTALL)
        expect(blocks, f"the manual has no commands under `{section}`")
        for where, commands in blocks:
            print(hosts[where].run(commands), end="", flush=True)
        say(f"followed `{section}`")

    def rows(self, command: str, user: str = "root") -> list[Row]:
        return list(json.loads(self.cm.run(f"{command} --format json", user)))

    def submit(self, user: str, name: str, script: str) -> None:
        self.cm.run(
            f"""printf '#!/bin/bash\\n%s\\n' '{script}' >{name}.sh; chmod +x {name}.sh
            printf '%s\\n' 'executable = {name}.sh' 'log = {name}.log' 'request_disk = 1M' queue >{name}.sub
            roost submit {name}.sub""",
            user,
        )

    def logged_run(self, user: str, name: str) -> Row:
        """Waits for the job to end, and gives its one attempt as HTCondor's event log has it."""
        eventually(f"{user}'s job ends", lambda: self.cm.run(f"grep '^005 ' {name}.log", user), 10)
        log = self.cm.run(f"cat {name}.log", user)
        [(cluster, start)], [(_, end)] = (
            re.findall(rf"^{event} \((\d+)\.000\.000\) (\S+ \S+)", log, re.MULTILINE) for event in ("001", "005")
        )
        return {"job": f"{int(cluster)}.0", "user": f"{user}@pool.test", "start": start, "end": end}

    def audit(self, runs: list[Row]) -> list[Row]:
        """The ledger must hold these attempts and no others."""
        rows = self.rows("roost report --by attempt")
        expect(len(rows) == len(runs), rows)
        for run in runs:
            row = next((row for row in rows if row["job"] == run["job"]), None)
            if row is None or (row["user"], row["node"], row["outcome"]) != (run["user"], WORKER, "completed"):
                raise Failure(f"{run} is not in {rows}")
            early, late = seconds(run["start"]) - seconds(row["start"]), seconds(row["end"]) - seconds(run["end"])
            is_timely = -TOLERANCE_SECONDS <= early <= SET_UP_SECONDS and abs(late) <= TOLERANCE_SECONDS
            expect(is_timely and row["it_joules"] > 0, f"{row} is not {run}")
            say(f"job {run['job']} begins {early:.1f} s before its execute event and ends {late:.1f} s after its exit")
        self.cm.run("roost verify")
        return rows

    def daemons(self) -> str:
        return self.worker.run("ps -C condor_master,condor_startd,condor_shared_port,roost-agent -o pid=,comm=")


def install(site: Site) -> None:
    site.follow("The collector")
    site.worker.run(f"echo {site.cm.run('cat join-token').strip()} >join-token")
    site.follow("The workers")
    # The one step that is not in the manual: an emulated machine is busy even when it does nothing.
    site.worker.run("""sed -i 's/^#outside_cores.*/outside_cores = 100/' /etc/roost/agent.toml
        systemctl restart roost-agent""")
    eventually("the node reports", lambda: site.rows("roost nodes")[0:1] and site.rows("roost nodes")[0]["watts"])
    site.follow("Checking")
    site.follow("Agreements")


def run_two_users_jobs(site: Site) -> list[Row]:
    for user, script in JOBS.items():
        site.submit(user, "first", script)
    runs = [site.logged_run(user, "first") for user in JOBS]
    rows = eventually("the ledger agrees with the event logs", lambda: site.audit(runs))
    watts = {row["user"].split("@")[0]: row["watts"] for row in rows}
    expect(watts["alice"] > 1.2 * watts["bob"], f"CPU time was not charged to the job that used it: {watts}")
    say(f"the audit matches the event logs; mean watts: {watts}")
    site.follow("The first bill")
    return runs


def neither_sees_the_other(site: Site, runs: list[Row]) -> None:
    for user, own, other in zip(JOBS, runs, reversed(runs), strict=True):
        token = site.cm.run(f"roost token create --role user --user {own['user']}").strip()
        roost = f"ROOST_TOKEN={token} roost --url http://127.0.0.1:7446"
        seen = [row["job"] for row in site.rows(f"{roost} report", user)]
        expect(seen == [own["job"]], f"{user} sees {seen}")
        agreements = site.rows("roost agreement list", user)
        expect([row["user"] for row in agreements] == [own["user"]], f"{user} sees {agreements}")
        for command in (f"{roost} job", "roost agreement show"):
            site.cm.run(f"{command} {own['job']}", user)
            site.cm.run(f"! {command} {other['job']}", user)
        site.cm.run("! ls /var/lib/roost", user)
    say("neither user sees the other's jobs or agreements")


def pass_an_hour(site: Site) -> None:
    """Moves both guests' clocks on. The manager's goes in steps that HTCondor does not take for a jump."""
    for _ in range(SLEEP_SECONDS // 300):
        site.cm.run("date -s '+300 seconds'; sleep 6")
    site.worker.set_hardware_clock(float(site.cm.run("date +%s.%N")) + 0.5)


def sleep_and_wake(site: Site, runs: list[Row], real_time: bool) -> None:
    cm, worker = site.cm, site.worker
    eventually("the claims end", lambda: set(cm.run("condor_status -af State").split()) == {"Unclaimed"})
    site.follow("Sleep: prove it, observe, then auto")
    expect(len(worker.resumed_at) == 1, "`roost wake --test` did not suspend and wake the worker")
    daemons = site.daemons()
    site.follow("Turning sleep on")
    eventually("the worker suspends by itself", worker.is_suspended)
    say("the worker has suspended by itself")
    if real_time:
        time.sleep(SLEEP_SECONDS)
    else:
        pass_an_hour(site)
    expect(worker.is_suspended() and len(worker.resumed_at) == 1, "the worker woke with no job to run")

    # The job outlasts the master's check for hung daemons, which comes once a minute.
    ahead, submitted = float(cm.run("date +%s.%N")) - time.time(), time.time()
    site.submit("bob", "second", "sleep 90")
    run = site.logged_run("bob", "second")
    expect(site.daemons() == daemons, f"a daemon was restarted:\n{daemons}\n{site.daemons()}")
    woken, started = worker.resumed_at[1] - submitted, seconds(run["start"]) - ahead - worker.resumed_at[1]
    slept = float(worker.run("awk '/^now at/ {awake = $3 / 1e9} END {print $1 - awake}' /proc/timer_list /proc/uptime"))
    say(f"after {slept:.0f} s asleep, a job woke it in {woken:.1f} s and started {started:.1f} s after the resume")
    expect(slept > 3600, "the sleep was too short")
    expect(woken <= WAKE_SECONDS and started <= START_SECONDS, "the job waited too long")
    eventually("the ledger agrees with the event logs", lambda: site.audit([*runs, run]))
    owners = set(cm.run("condor_q -allusers -af Owner; condor_history -af Owner").split())
    expect(owners == set(JOBS), f"HTCondor has had jobs of {owners}")
    say("no daemon was restarted, and Roost queued no job of its own")


def main() -> None:
    parser = argparse.ArgumentParser()
    parser.add_argument("root", type=Path)
    parser.add_argument("work", type=Path)
    parser.add_argument("--real-time", action="store_true")
    options = parser.parse_args()
    site = Site(options.root, options.work)
    try:
        site.start_condor()
        install(site)
        runs = run_two_users_jobs(site)
        neither_sees_the_other(site, runs)
        sleep_and_wake(site, runs, options.real_time)
    except Failure:
        for guest in (site.cm, site.worker):
            if not guest.is_suspended():
                print(guest.run("journalctl -n 60 -u 'roost*' --no-pager; tail -n 20 /var/log/condor/*Log"))
        raise
    say("all checks passed")


if __name__ == "__main__":
    main()
