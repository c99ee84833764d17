# shellcheck shell=bash disable=SC2154
# The part of lab.sh that limits each user: through systemd, or else through cgroup v1.

choose_limits() {
    if [[ -d /run/systemd/system ]]; then
        LIMITS_BY=systemd
    elif [[ -f /sys/fs/cgroup/cpu/cpu.cfs_quota_us && -d /sys/fs/cgroup/pids ]]; then
        LIMITS_BY=cgroup-v1
        echo "Without systemd, the memory limit binds each process rather than each user." >&2
    else
        fail "users could not be limited here. A lab needs systemd, or else cgroup v1."
    fi
}

apply_limits() {
    local account=$1 uid controller
    uid=$(id -u "$account")
    if [[ $LIMITS_BY == systemd ]]; then
        loginctl enable-linger "$account"
        systemctl start "user@$uid.service"
        systemctl set-property "user-$uid.slice" "MemoryMax=${MEMORY_MIB}M" MemorySwapMax=0 \
            "CPUQuota=${CPUS}00%" "TasksMax=$PROCESSES"
        return
    fi
    install -d -m 700 -o "$account" -g "$account" "/run/user/$uid"
    for controller in cpu pids; do
        mkdir -p "/sys/fs/cgroup/$controller/$group/$account"
        chown "$account" "/sys/fs/cgroup/$controller/$group/$account/cgroup.procs"
    done
    echo $((CPUS * 100000)) >"/sys/fs/cgroup/cpu/$group/$account/cpu.cfs_quota_us"
    echo "$PROCESSES" >"/sys/fs/cgroup/pids/$group/$account/pids.max"
}

remove_limits() {
    local account=$1 uid=$2 controller
    if [[ $LIMITS_BY == systemd ]]; then
        systemctl revert "user-$uid.slice"
        return
    fi
    for controller in cpu pids; do
        [[ -d /sys/fs/cgroup/$controller/$group ]] || continue
        find "/sys/fs/cgroup/$controller/$group" -depth -type d -name "$account" -delete
        rmdir "/sys/fs/cgroup/$controller/$group" 2>/dev/null || true # others are still in it
    done
    rm -rf "/run/user/$uid"
}
