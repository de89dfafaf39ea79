# SPDX-License-Identifier: Apache-2.0
# shellcheck shell=bash disable=SC2016 # the scripts in quotes are for the machines
# The life of an installation on three machines, in order: each test builds on those before it.

# shellcheck source=tests/install/lib.sh
source "$TOP/tests/install/lib.sh"
# shellcheck source=tests/install/machines.sh
source "$TOP/tests/install/machines.sh"
export WAIT_TIMEOUT=600
NODES='node0 node1'
ALL="head $NODES"

# ctl_is FILTER ARGUMENTS: jq's FILTER is true of what ualctl prints on head.
ctl_is() {
	json_is "$1" on head "ualctl -o json --timeout 300 $2"
}

# Each look costs the machines a process, which they are slow to start.
soon() {
	eventually after_a_pause "$@"
}

after_a_pause() {
	"$@" || { sleep 3 && false; }
}

# await_healthy_vpod [FILTER]: the rack is healthy too, or else FILTER is true of its status.
await_healthy_vpod() {
	soon ctl_is ".settled and ${1:-.health == \"healthy\"}" 'status --wait --expect-accels 4 --expect-links 8'
	soon ctl_is '.state == "ready" and .health == "healthy" and .accelerators == [0, 2]' 'vpod show train'
}

# journal_is MACHINE FILTER MATCHES: FILTER is true of the array of entries that match.
journal_is() {
	on "$1" "journalctl -o json $3" >entries && json_is "$2" jq -s . entries
}

# bus_says MACHINE PROPERTY VALUE
bus_says() {
	[[ $(on "$1" "$(page bus)") =~ \.$2\ +property\ +[a-z]+\ +$3\  ]]
}

# Prints the handle of a window on node1.
export_window() {
	on node1 "rm -f /run/handle
		systemd-run -qG -u exporter -p StandardOutput=file:/run/handle $(page export)
		until [[ -s /run/handle ]]; do sleep 1; done
		head -n1 /run/handle"
}

check_traffic() {
	local handle
	handle=$(export_window)
	expect_match '[1-9][0-9]* atomics.*none lost, doubled or corrupted' \
		"$(on node0 "handle=$handle; $(page verify)")"
	expect_match 'changed: [1-9]' "$(on node1 'systemctl stop exporter; cat /run/handle')"
}

# under_traffic COMMAND...: checked traffic runs from before COMMAND until after it.
under_traffic() {
	local handle
	handle=$(export_window)
	# The quota leaves the emulated processors to COMMAND.
	on node0 "rm -f /run/ready /run/report
		systemd-run -qG -u traffic -p StandardOutput=file:/run/report \
			ualperf verify --from 0 --handle $handle --seconds 7200 --ready /run/ready -o json
		until [[ -s /run/ready ]]; do systemctl -q is-active traffic; sleep 1; done
		systemctl set-property --runtime traffic CPUQuota=2% CPUQuotaPeriodSec=1s"
	"$@"
	json_is '.ok and .stores > 0 and .loads > 0 and .atomics > 0' \
		on node0 'systemctl -q is-active traffic && systemctl stop traffic; cat /run/report'
	on node1 'systemctl -q is-active exporter; systemctl stop exporter'
}

# modules_are "LOADED INSTALLED NODES"...
modules_are() {
	ctl_is "[.modules[] | \"\\(.loaded) \\(.installed) \\(.nodes | join(\",\"))\"] | sort
		== ($(jq -cn '$ARGS.positional' --args "$@") | sort)" status
}

# hand_over DIRECTORY MACHINE DIRECTORY: from head.
hand_over() {
	local archive
	archive=$(on head "tar -C $1 -c . | base64 -w0")
	on "$2" "mkdir -p $3; base64 -d <<<$archive | tar -C $3 -xm"
}

daemon_versions() {
	on "$1" 'for daemon in ualfmd ualswitchd ualnoded; do
		pid=$(systemctl show -P MainPID $daemon)
		((pid == 0)) || /proc/$pid/exe --version
	done' | xargs
}

test_dkms_built_and_signed_the_driver_for_both_kernels() {
	expect_match '^6\.1\.' "$(on node0 'uname -r')"
	expect_match '^6\.12\.' "$(on node1 'uname -r')"
	expect_match "ualink/$VERSION, 6\.1\.[^ ]* x86_64: installed.ualink/$VERSION, 6\.12\.[^ ]* x86_64: installed" \
		"$(on node0 'dkms status')"
	local node key
	for node in $NODES; do
		expect_eq "systemd $VERSION $VERSION" \
			"$(on "$node" 'cat /proc/1/comm /sys/module/ualink{,_eth}/version' | xargs)" "$node"
		key=$(on "$node" 'openssl x509 -in /var/lib/dkms/mok.pub -noout -serial')
		expect_eq 2 "$(on "$node" "$(page signature)" | tr -d : | grep -c "${key#serial=}")" "signatures"
	done
}

test_daemons_start_with_the_files_as_installed() {
	on head "cd /mnt/old; $(page install-head)"
	on head 'for unit in ualfmd ualswitchd; do systemctl is-active $unit; done; ualctl status'
	on_each "$NODES" 'systemctl start ualnoded; systemctl is-enabled ualnoded'
}

test_a_bad_file_fails_the_start() {
	expect_exit 1 'ualfmd.yaml:[0-9]+.*colour' on head 'cp /etc/ualink/ualfmd.yaml /run/good.yaml
		trap "cp /run/good.yaml /etc/ualink/ualfmd.yaml" EXIT
		echo "colour: red" >>/etc/ualink/ualfmd.yaml
		systemctl restart ualfmd || ualfmd --check-config'
}

test_the_fabric_comes_up_and_carries_traffic() {
	on_each "$ALL" "$(page ports)"
	on head "$(page certificates)"
	hand_over /root/node0 node0 /etc/ualink/ualnoded
	hand_over /root/node1 node1 /etc/ualink/ualnoded
	on head "$(page configure-head)"
	on_each "$NODES" "$(page configure-node)"
	on head "$(page vpod)"
	await_healthy_vpod
	check_traffic
	on_each "$NODES" 'for link in /dev/ualink/by-guid/*; do
		[[ $(<"/sys/class/ualink/$(basename "$(readlink "$link")")/guid") == "${link##*/}" ]]
	done'
	journal_is head 'length == 1 and (.[0].UALINK_CALLER | test("root"))' \
		'UALINK_VPOD=train MESSAGE_ID=4f8976eaa8f04f3fb6a9c1df2640c02e'
	soon on head 'systemctl show -P StatusText ualfmd | grep -i "1 vpod"'
}

test_the_operators_tools_work_inside_the_units_sandboxes() {
	soon ctl_is 'length == 0' doctor
	soon ctl_is 'length == 4 and all(.node_end and .switch_end and .probes.sent > 0)' \
		'link counters --vpod train'
	ctl_is '.passed and .members == 2' 'vpod allreduce train --bytes 4096 --rounds 2'
	json_is '.devices | length > 0' on node0 'cat /run/cdi/ualink.json'

	on head 'echo "metrics_listen: 192.0.2.1:9341" >>/etc/ualink/ualfmd.yaml; systemctl restart ualfmd
		ualctl pki issue viewer prometheus --out /root/prometheus'
	hand_over /root/prometheus node0 /root/prometheus
	await_healthy_vpod
	expect_match 'ualink_vpod_ready\{vpod="train"\} 1' "$(on node0 'cd /root/prometheus
		printf "GET /metrics HTTP/1.0\r\n\r\n" |
			openssl s_client -quiet -connect 192.0.2.1:9341 -CAfile ca.crt -cert tls.crt -key tls.key')"
}

test_the_journal_and_the_bus_tell_of_a_tray_failure() {
	local story
	bus_says node0 Vpod '"train"'
	bus_says node1 Health '"healthy"'
	on node0 'systemd-run -qG -u signals -p StandardOutput=file:/run/signals busctl monitor org.ualink.Node1
		until [[ -s /run/signals ]]; do sleep 1; done
		journalctl -qn0 --show-cursor'
	on head 'journalctl -qn1 --cursor-file=/run/cursor; cp /run/cursor /run/before'

	set_cables off
	soon bus_says node0 Health '"down"'
	soon journal_is head 'any(.UALINK_TRAY == "tray0" and (.MESSAGE | test("lost carrier")))' \
		'UALINK_VPOD=train --after-cursor="$(</run/before)"'
	set_cables on
	await_healthy_vpod
	soon bus_says node0 Health '"healthy"'
	expect_match 'PropertiesChanged.*"Health".*"down"' \
		"$(on node0 'systemctl stop signals; cat /run/signals')"

	journal_is head 'map(select(.MESSAGE | test("lost carrier"))) | length == 1' \
		'UALINK_VPOD=train --after-cursor="$(</run/before)"'
	story=$(on head "$(page journal)")
	expect_match 'created.*partitioned.*healthy' "$story"
	expect_match 'tray0 lost carrier.*Subject: Links lost carrier.*What to do: Check the power' "$story"
	check_traffic
}

test_groups_decide_who_opens_and_who_changes() {
	local as='setpriv --init-groups --regid users --reuid'
	on_each 'head node0' "useradd -N stranger; useradd -N member; user=member; $(page group)"
	on head 'useradd -N -G ualink-admin admin; useradd -N -G ualink-reader reader'

	expect_exit 0 'none lost' on node0 "$as member ualperf verify --from 0 --to 0 --seconds 0.1"
	expect_exit 1 'may not open' on node0 "$as stranger ualperf verify --from 0 --to 0 --seconds 0.1"

	expect_exit 0 train on head "$as reader ualctl --timeout 300 vpod list"
	expect_exit 1 'reader.*may not change.*ualink-admin' \
		on head "$as reader ualctl --timeout 300 vpod create serve --accels 1,3"
	expect_exit 1 'Permission denied' on head "$as member ualctl --timeout 300 vpod list"
	expect_exit 1 'ermission|may not' on head "$as stranger ualctl --timeout 300 vpod list"
	ctl_is 'map(.name) == ["train"]' 'vpod list'
	on head "$as admin ualctl --timeout 300 vpod create serve --accels 1,3"
	journal_is head 'any(.UALINK_CALLER // "" | test("admin"))' UALINK_VPOD=serve
}

test_the_units_are_confined() {
	on head 'systemd-analyze security --threshold=25 ualfmd; systemd-analyze security --threshold=40 ualswitchd'
	on node0 'systemd-analyze security --threshold=40 ualnoded'
}

test_the_watchdog_replaces_a_frozen_daemon_and_no_other() {
	local freeze='for daemon; do
		[[ $(journalctl -b -u $daemon) != *"Watchdog timeout"* ]]
		systemctl kill -s STOP $daemon
	done
	for daemon; do
		until [[ $(journalctl -b -u $daemon) == *"Watchdog timeout"* ]]; do sleep 10; done
		until systemctl -q is-active $daemon; do sleep 3; done
	done'
	on node1 "set ualnoded; $freeze" &
	under_traffic on head "set ualfmd ualswitchd; $freeze"
	wait $!
	on node0 '[[ $(journalctl -b -u ualnoded) != *"Watchdog timeout"* ]]'
	await_healthy_vpod
}

reboot_machine() {
	local before
	before=$(boots "$1")
	on "$1" 'systemd-run -q --on-active=1 --timer-property=AccuracySec=1 systemctl reboot'
	eventually has_booted_since "$1" "$before"
}

test_all_returns_after_a_reboot() {
	# On node1, the ports will appear after the agent has started, and last first.
	on node1 'echo "blacklist virtio_net" >/etc/modprobe.d/late.conf; systemctl mask systemd-networkd-wait-online'
	expect_match 'ualnoded.*delay' "$(on node0 'systemd-inhibit --list')"
	reboot_machine node0 &
	local reboots=($!) reboot
	soon journal_is head 'length == 1' 'UALINK_NODE=node0 MESSAGE_ID=853ec4b4468d4dc19c0d5f23df9e110b'
	reboot_machine head &
	reboots+=($!)
	reboot_machine node1
	for reboot in "${reboots[@]}"; do wait "$reboot"; done

	on node1 'until systemctl -q is-active ualnoded; do sleep 1; done
		[[ -e /dev/ualink/by-guid/0x0255a1ce00000100 && ! -e /sys/class/net/fab0 ]]
		echo 0 >/sys/bus/virtio/drivers_autoprobe
		modprobe virtio_net
		for device in $(grep -l 0x0001 /sys/bus/virtio/devices/*/device | cut -d/ -f6 | sort -r); do
			echo "$device" >/sys/bus/virtio/drivers/virtio_net/bind
		done'
	await_healthy_vpod
	ctl_is 'map(.name) | sort == ["serve", "train"]' 'vpod list'
	check_traffic
	on_each "$ALL" 'systemctl is-system-running --wait || { systemctl --failed; false; }'
}

test_an_upgrade_loses_no_operation_and_no_vpod() {
	local before
	before=$(on head 'ualctl -o json vpod list' | jq -c 'map({name, uid, accelerators})')
	modules_are "$VERSION $VERSION node0,node1"
	on head "$(page backup)"

	under_traffic upgrade_everything
	ctl_is "map({name, uid, accelerators}) == $before and all(.state == \"ready\")" 'vpod list'
	expect_eq "$NEXT_VERSION $NEXT_VERSION" "$(daemon_versions head)" "the daemons on head"
	expect_eq "$NEXT_VERSION" "$(daemon_versions node0)" "the daemon on node0"
	on head 'ualctl status' | grep -F "$VERSION" | grep -F "$NEXT_VERSION" | grep node
}

upgrade_everything() {
	on_each "$ALL" "cd /mnt/new; $(page upgrade)"
	await_healthy_vpod
	soon modules_are "$VERSION $NEXT_VERSION node0,node1"
	expect_exit 1 'in use by ualperf' on node0 "$(page reload)"
}

test_reloading_node_by_node_brings_the_versions_level() {
	on node0 "$(page reload)"
	soon modules_are "$NEXT_VERSION $NEXT_VERSION node0" "$VERSION $NEXT_VERSION node1"
	# The doctor notices the two drivers after some seconds.
	await_healthy_vpod '(.health == "healthy" or [.findings[].kind] == ["firmware_mismatch"])'
	check_traffic
	on node1 "$(page reload)"
	soon modules_are "$NEXT_VERSION $NEXT_VERSION node0,node1"
	await_healthy_vpod
	check_traffic
}

test_rollback() {
	on_each 'head node1' "cd /mnt/old; $(page rollback)"
	on node1 "$(page reload)"
	expect_eq "$VERSION $VERSION" "$(daemon_versions head)" "the daemons on head"
	soon modules_are "$NEXT_VERSION $NEXT_VERSION node0" "$VERSION $VERSION node1"
	await_healthy_vpod '[.findings[].kind] == ["firmware_mismatch"]'
	check_traffic
}

test_removal_leaves_no_module_and_keeps_the_state() {
	on_each "$ALL" "$(page remove)"
	local machine
	for machine in $ALL; do
		on "$machine" 'find /lib/modules /var/lib/dkms /usr/src /sys/module /dev \
			/usr/bin /usr/lib/modules-load.d -maxdepth 4 -name "ual[icfnps]*" 2>/dev/null || true
			grep -sh "^ual" /proc/[0-9]*/comm || true' >left
		expect_eq "" "$(<left)" "left on $machine"
	done
	on head "cd /mnt/old; $(page install-head)"
	ctl_is 'map(.name) | sort == ["serve", "train"]' 'vpod list'
}

test_a_purge_removes_the_state() {
	on_each "$ALL" "$(page purge)"
	on_each "$ALL" 'for path in /var/lib/ualink /etc/ualink /etc/lldpd.d/ualink* /run/ual{switchd,noded}; do
			[[ ! -e $path ]] || { echo "$path is left"; exit 1; }
		done
		dpkg -l >/run/packages
		! grep ualink /run/packages'
}

test_no_kernel_warned() {
	expect_exit 1 '^$' grep -aE 'WARNING:|BUG|Oops|Call Trace' "$WORK"/machines/*.console
}
