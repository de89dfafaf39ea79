# SPDX-License-Identifier: Apache-2.0
# shellcheck shell=bash
# The three virtual machines of Documentation/operate/install.md. Each cable is a Unix socket between two
# of the QEMUs, and the management network is a hub inside head's.

# shellcheck source=lab/accelerator.sh
source "$TOP/lab/accelerator.sh"

MACHINES=(head node0 node1)

# Adds to $qemu a network card, and to $names its name in the machine.
# card NAME NETDEV
card() {
	local address
	printf -v address '52:54:00:00:%02x:%02x' "$number" "${#names[@]}"
	qemu+=(-netdev "$2,id=$1" -device "virtio-net-pci,netdev=$1,id=$1-card,mac=$address,romfile=")
	names+=("ifname=$1:$address")
}

# cable SERVER NAME
cable() {
	echo "stream,server=$1,addr.type=unix,addr.path=cable-$2"
}

wire_head() {
	local port
	card mgmt0 hubport,hubid=0
	for port in 0 1; do
		qemu+=(-netdev "$(cable on "mgmt$port"),id=node$port"
			-netdev "hubport,hubid=0,netdev=node$port,id=hub$port")
	done
	for port in {0..7}; do card "swp$port" "$(cable on "$port")"; done
}

wire_node() {
	local port
	card mgmt0 "$(cable off "mgmt$1")"
	for port in {0..3}; do card "fab$port" "$(cable off $(($1 * 4 + port)))"; done
}

# start_machine NUMBER IMAGE KERNEL WIRING...
start_machine() {
	local number=$1 name=${MACHINES[$1]} qemu=() names=() options
	local processor=(-accel tcg -cpu 'max,erms=off,fsrm=off,la57=off')
	[[ $(qemu_accelerator) == tcg ]] || processor=(-accel kvm -cpu host)
	"${@:4}"
	options=(console=ttyS0 loglevel=5 systemd.show_status=error systemd.default_timeout_start_sec=900
		systemd.mask={getty.target,timers.target,modprobe@{configfs,dm_mod,drm,efi_pstore,fuse,loop}.service}
		"systemd.hostname=$name" "${names[@]}" "ip=192.0.2.$((number + 1)):::255.255.255.0::mgmt0:off"
		# See lab/run for these, which make emulation quick and steady.
		mitigations=off nokaslr norandmaps no_timer_check tsc=reliable
		"$(awk '/^bogomips/ { printf "tsc_early_khz=%d", $3 * 500; exit }' /proc/cpuinfo)")
	mkfifo "$name".{control,monitor}.{in,out}
	qemu-system-x86_64 -nodefaults -no-user-config -display none -daemonize -pidfile "$name.pid" \
		"${processor[@]}" -m 1G "${qemu[@]}" -append "${options[*]}" \
		-kernel "$base"/boot/vmlinuz-"$3"* -initrd ../initramfs-"$3"* \
		-drive "file=../$2.img,format=raw,if=virtio,snapshot=on" -device virtio-rng-pci \
		-virtfs local,path=../share,mount_tag=share,security_model=none \
		-serial "file:$name.console" -monitor "pipe:$name.monitor" -device virtio-serial-pci \
		-chardev "pipe,id=control,path=$name.control" \
		-device virtserialport,chardev=control,name=control
}

start_machines() (
	stop_machines
	base=$("$TOP/tests/install/base-root")
	rm -rf "$WORK"/{machines,share/jobs,share/*.boots}
	mkdir -p "$WORK"/{machines,share/jobs}
	cd "$WORK/machines" || exit
	start_machine 0 head 6.1.0 wire_head
	start_machine 1 node 6.1.0 wire_node 0
	start_machine 2 node 6.12. wire_node 1
)

# The file outlives a QEMU that was killed, and its number may be another program's by now.
is_running() {
	[[ -e $WORK/machines/$1.pid && /proc/$(<"$WORK/machines/$1.pid")/exe -ef $(type -P qemu-system-x86_64) ]]
}

stop_machines() {
	local machine pid
	for machine in "${MACHINES[@]}"; do
		is_running "$machine" || continue
		pid=$(<"$WORK/machines/$machine.pid")
		kill "$pid"
		while is_running "$machine"; do sleep 0.1; done
	done
}

# on MACHINE SCRIPT: runs SCRIPT there as root, under `set -eo pipefail`.
on() {
	local job deadline=$((SECONDS + 3600))
	job=$(mktemp "$WORK/share/jobs/$1.XXXXXX")
	printf '%s\n' "$2" >"$job"
	is_running "$1" || fail "$1 is not running; run 'tests/install/run start'"
	echo "${job##*/}" >"$WORK/machines/$1.control.in"
	until [[ -s $job.status ]]; do
		((SECONDS < deadline)) || fail "$1 did not finish: $2: $(cat "$job.out")"
		sleep 0.3
	done
	cat "$job.out"
	return "$(<"$job.status")"
}

# on_each "MACHINE..." SCRIPT: as `on`, on all of them at once.
on_each() {
	local machine runs=() run
	for machine in $1; do
		on "$machine" "$2" &
		runs+=($!)
	done
	for run in "${runs[@]}"; do wait "$run" || fail "on one of $1: $2"; done
}

boots() {
	wc -l <"$WORK/share/$1.boots"
}

has_booted_since() {
	(($(boots "$1") > $2))
}

# set_cables on|off: every cable between the nodes and the switch, at both ends.
set_cables() {
	local node
	printf "set_link swp%d-card $1\n" {0..7} >"$WORK/machines/head.monitor.in"
	for node in node0 node1; do
		printf "set_link fab%d-card $1\n" {0..3} >"$WORK/machines/$node.monitor.in"
	done
}
