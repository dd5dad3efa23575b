#!/bin/bash
# Makes tests/recorded/25. Run it in the folder of an unprivileged HTCondor 25 pool that has
# all.conf, worker2.conf on its second worker, and each host's files under hosts/.
# shellcheck disable=SC2016 # quoted commands are expanded where they run

# submit SCRIPT [LINE...]
submit() {
  n=$((n + 1))
  printf '#!/bin/bash\n%s\n' "$1" >"job$n.sh"
  chmod +x "job$n.sh"
  printf '%s\n' "executable = job$n.sh" 'log = user.log' 'request_memory = 32' \
    'should_transfer_files = YES' "${@:2}" queue | condor_submit -terse
}
await() { for _ in $(seq 90); do eval "$1" && return; sleep 1; done; exit 1; }
started() { await "[ \$(grep -c '^001 (00$1' user.log) = $2 ]"; sleep 3; }
drained() { await '[ -z "$(condor_q -constraint "JobStatus != 5" -af ClusterId)" ]'; }

submit '[ $_CONDOR_PROCNO = 0 ] && sleep 4 || sleep 60' 'universe = parallel' 'machine_count = 3' 'request_cpus = 2'
drained
submit 'sleep 60' 'universe = parallel' 'machine_count = 2'
started 2 1; condor_hold 2; sleep 3; condor_release 2
started 2 2; condor_rm 2
drained
echo data >common.txt
submit 'sleep 2' 'MY.CommonInputFiles = "common.txt"'
submit 'sleep 2' 'transfer_output_files = missing'
submit 'sleep 2; exit 1' 'max_retries = 1'
submit 'sleep 3' 'request_cpus = ifThenElse(TARGET.Cpus > 0, 2, 1)' 'request_gpus = 2'
submit 'sleep 2' 'universe = local'
submit 'sleep 60'
started 8 1; condor_rm 8
drained
sleep 5
mkdir recorded
cat hosts/worker*/log/startd_history >startd_history
for file in user.log startd_history hosts/manager/spool/{epoch_,}history; do
  gzip -n <"$file" >"recorded/${file##*/}.gz"
done
