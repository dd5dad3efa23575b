#!/usr/bin/env bash
# Ends jobs in every way that HTCondor can, and leaves the pool's logs and ads in ./recorded.
#
# Run it in an empty folder, on a throwaway pool whose daemons run as you, set up with all.conf.
# Each job's cluster is the number of its story below.
set -euo pipefail
mkdir recorded

cat >job.sh <<'JOB'
#!/bin/bash
# Waits until it is told to exit. With "catch", it exits 0 on SIGTERM.
[ "$2" != catch ] || trap 'exit 0' TERM
echo "$PPID" >"$1.starter"
until [ -e "$1.exit" ]; do sleep 0.2; done
code=$(cat "$1.exit")
rm "$1.exit"
exit "$code"
JOB
chmod +x job.sh

# submit CLUSTER [ARGUMENT [LINE...]]
submit() {
  printf '%s\n' "executable = job.sh" "arguments = $PWD/$1 ${2:-}" "request_memory = 32" \
    "should_transfer_files = NO" "log = recorded/user.log" "${@:3}" queue | condor_submit -terse
}
await() { until "$@"; do sleep 0.3; done; }
running() { await test -s "$1.starter"; sleep 3; starter=$(cat "$1.starter"); rm "$1.starter"; }
stopped() { await test ! -e "/proc/$starter"; sleep 1; }
tell() { running "$1"; echo "$2" >"$1.tmp"; mv "$1.tmp" "$1.exit"; }
finish() { tell "$1" "${2:-0}"; stopped; }
vacate() { running "$1"; condor_vacate_job "$1"; stopped; }
hold() { running "$1"; condor_hold "$1"; stopped; sleep 2; }
remove() { running "$1"; condor_rm "$1"; stopped; }
# Keeps a job from running again.
strand() { await test -s "$1.starter"; condor_qedit "$1" Requirements false; }

story() {
  local starter
  case $1 in
  1) finish 1 3 ;;
  2 | 3) vacate "$1"; finish "$1" ;;
  4) hold 4; condor_release 4; finish 4 ;;
  5) remove 5 ;;
  6) hold 6; condor_rm 6 ;;
  7) strand 7; vacate 7; sleep 4; condor_rm 7 ;;
  8) running 8; kill -9 "$starter"; finish 8 ;;
  9) vacate 9; hold 9; condor_release 9; vacate 9; hold 9; condor_release 9; finish 9 ;;
  10)
    vacate 10
    condor_qedit 10 NumShadowStarts 0 GlobalJobId "$(condor_q 14 -af:V GlobalJobId)"
    hold 10; condor_release 10; finish 10
    ;;
  11) finish 11 1; vacate 11; finish 11 ;;
  12) strand 12; vacate 12; sleep 4; condor_hold 12 ;;
  13) running 13; kill -9 "$(pgrep -f '^condor_shadow.* 13\.0 ')"; condor_rm 13 ;;
  14) hold 14 ;;
  15) tell 15 85; tell 15 85; vacate 15; finish 15 ;;
  16) finish 16 1 ;;
  17) running 17; stopped; finish 17 ;;
  18) hold 18; condor_release 18; hold 18; condor_release 18; remove 18 ;;
  19) strand 19; hold 19; condor_release 19 ;;
  20) running 20 ;;
  21) tell 21 0 ;;
  esac
}

submit 1 "" "request_cpus = 1" "accounting_group = physics"
submit 2
submit 3 catch
for cluster in 4 5 6 7 8 9 10; do submit $cluster; done
submit 11 "" "on_exit_remove = ExitCode =?= 0"
for cluster in 12 13 14; do submit $cluster; done
submit 15 "" "checkpoint_exit_code = 85" "should_transfer_files = YES"
submit 16 "" "on_exit_hold = true"
submit 17 catch "+Unwelcome = true"
for cluster in 18 19 20; do submit $cluster; done
submit 21 "" "should_transfer_files = YES" "transfer_output_files = missing"

for cluster in $(seq 21); do story "$cluster" & done
wait
# Job 20 outlives its schedd, and is reconnected.
sleep 6
kill -9 "$(pgrep -x condor_schedd)"
await grep -q '^023 (020' recorded/user.log
condor_q -long >recorded/queue
condor_history -long >recorded/history.long
condor_history -json >recorded/history.json
condor_history -jsonl >recorded/history.jsonl
condor_history -xml >recorded/history.xml
