# What the deb and rpm packages of a daemon do around its files. `program` is its name.
# No step touches /var/lib: the ledger and the identities outlive even a purge.
# shellcheck shell=sh disable=SC2154

if_systemd_runs() {
  if [ -d /run/systemd/system ]; then systemctl "$@" || true; fi
}

# Disturbs no job. It fails where HTCondor is not running, which reads the files when it starts.
reconfigure_condor() {
  if command -v condor_reconfig >/dev/null; then
    timeout 30 condor_reconfig >/dev/null 2>&1 || true
  fi
}

# A new daemon is left for the admin to enable, once it has its settings.
installed() {
  systemd-sysusers "$program.conf"
  if_systemd_runs daemon-reload
  if_systemd_runs try-restart --no-block "$program.service"
  reconfigure_condor
}

removing() {
  # Without the collector, a sleeper would stay so until its alarm.
  if [ "$program" = roost-collector ]; then
    # By name, since `--all` would also wait for the nodes that are gone.
    roost nodes --format csv 2>/dev/null |
      awk -F, '$2 ~ /^(asleep|waking|draining)$/ && !/,maintenance,/ { print $1 }' |
      timeout 180 xargs -r roost wake --wait --until 10m -- >/dev/null ||
      echo "Any node that is still asleep will wake at its alarm, or by roost wake --mac." >&2
    if_systemd_runs disable --now roost-backup.timer
  fi
  if_systemd_runs stop "$program.service"
  # The clocks must be back before the program that puts them back is gone.
  if [ "$program" = roost-agent ]; then
    if_systemd_runs stop roost-clocks.socket 'roost-clocks@*.service'
  fi
  if command -v systemctl >/dev/null; then
    systemctl --quiet disable "$program.service" || true
  fi
}

removed() {
  # HTCondor does not start with a link to nothing among its files.
  for link in /etc/condor/config.d/*; do
    case $(readlink "$link") in
      /usr/share/roost/*) [ -e "$link" ] || rm -f "$link" ;;
    esac
  done
  if_systemd_runs daemon-reload
  # Its drop-in is gone, and with it the agent's means to keep a node closed.
  reconfigure_condor
}
