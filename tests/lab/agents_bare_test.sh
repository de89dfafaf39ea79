# SPDX-License-Identifier: Apache-2.0
# shellcheck shell=bash
# The agents with no manager: devices that come late, modules that are replaced, and what systemd
# and D-Bus are told.

# shellcheck source=tests/lab/notify.sh
source "$TOP/tests/lab/notify.sh"

installed=/lib/modules/$(uname -r)
reload=$TOP/packaging/systemd/ualink-reload

setup() {
	mount -t tmpfs modules "$installed"
	ip netns add host
	cat >node.yaml <<-END
		domain: test
		slot: 0
		manager: unix:$PWD/absent.sock
		lldpd_socket: $PWD/absent.sock
		cdi_directory: ""
		accelerators: [{guid: 0xabc, ports: [first, second]}]
	END
	export DBUS_SYSTEM_BUS_ADDRESS=unix:path=$PWD/bus
	dbus-daemon --session --nofork --address="$DBUS_SYSTEM_BUS_ADDRESS" &
	eventually test -S bus
	play_systemd
	export agent_pid=$PWD/agent.pid agent_config=$PWD/node.yaml
	export -f systemctl
}

teardown() {
	# First, since no later test of the boot can load a module under it.
	umount -l "$installed"
	remove_namespace host
	eventually test ! -e /sys/class/ualink/ualink0
}

# All that ualink-reload needs of it.
systemctl() {
	if [[ $1 == start ]]; then
		ip netns exec host ualnoded --config "$agent_config" >&2 &
		echo $! >"$agent_pid"
	else
		kill "$(<"$agent_pid")"
		while [[ -e /proc/$(<"$agent_pid")/exe ]]; do sleep 0.1; done
	fi
}

# plug NAME: a device appears, down and under another name, as it does in a boot.
plug() {
	ip -n host -batch - <<-END
		link add far-$1 up type veth peer name new
		link set new name $1
	END
}

# install_modules [DIGIT]: for modprobe to find, with DIGIT as the first of their version.
install_modules() {
	local version module
	version=$(modinfo -F version "$UALLAB_MODULES/ualink.ko")
	for module in ualink ualink_eth; do
		LC_ALL=C sed "s/${version//./\\.}\\x00/${1:-${version::1}}${version:1}\\x00/g" \
			"$UALLAB_MODULES/$module.ko" >"$installed/$module.ko"
	done
	depmod 2>/dev/null
}

# published OBJECT PROPERTY REGEX
published() {
	local path=/org/ualink/Node1 interface=org.ualink.Node1 value
	[[ $1 == node ]] || path+=/accelerator/0 interface+=.Accelerator
	value=$(busctl get-property org.ualink.Node1 "$path" "$interface" "$2") || return
	echo "$value"
	[[ $value =~ $3 ]]
}

test_a_nodes_devices_come_up_in_any_order() {
	systemctl start
	notified '^READY=1'
	notified '^STATUS=1 accelerators, 0 of 2 ports up'
	plug second
	eventually published accelerator PortsDown '^as 1 "first"$'
	plug first
	notified '2 of 2 ports up'
	ip -n host link del second
	eventually published accelerator PortsDown '^as 1 "second"$'
	plug second
	eventually published accelerator PortsUp '^u 2$'
}

test_a_read_only_directory_for_schedulers_gets_its_next_step() {
	mkdir features.d
	mount -t tmpfs -o ro features features.d
	echo "nfd_directory: $PWD/features.d" >>node.yaml
	systemctl start 2>agent.log
	eventually grep -q 'Read-only.*restart ualnoded once the directory exists.*ReadWritePaths=' agent.log
}

test_a_running_agent_outlasts_a_reload() {
	plug first
	install_modules
	systemctl start
	notified '1 of 2 ports up'
	kill -STOP "$(<agent.pid)"
	rmmod ualink_eth ualink
	modprobe ualink_eth
	kill -CONT "$(<agent.pid)"
	eventually json_is '.ports[0].carrier' ualcfg -n host show 0xabc
	plug second
	notified '2 of 2 ports up'
}

test_ualink_reload_brings_the_versions_level_unless_a_program_holds_a_device() {
	plug first
	expect_exit 1 'not installed for kernel' "$reload"
	systemctl start
	eventually published node InstalledDriverVersion '^s ""$'
	install_modules 9
	eventually published node InstalledDriverVersion '^s "9'
	published node DriverVersion '^s "[0-8]'

	sleep 3600 3</dev/ualink0 &
	local holder=$!
	eventually grep -q sleep /proc/$holder/comm
	expect_exit 1 "in use by sleep \(pid $holder\)" "$reload"
	[[ -e /proc/$(<agent.pid)/exe ]] || fail "the agent was stopped"
	kill "$holder"
	wait "$holder" || true

	"$reload"
	eventually published node DriverVersion '^s "9'
	eventually published accelerator PortsUp '^u 1$'
	install_modules
	"$reload"
	# Until the agent is in its namespace, the teardown would miss it.
	eventually published node DriverVersion '^s "[0-8]'
}

test_a_switch_is_ready_and_its_status_is_live() {
	plug swp1
	printf '%s\n' 'domain: test' 'tray: 0' 'slot: 0' 'ports: swp*' "listen: unix:$PWD/gnmi.sock" \
		"runtime_dir: $PWD/run" >switch.yaml
	ip netns exec host ualswitchd --config switch.yaml &
	notified '^READY=1'
	notified '^STATUS=lab on unix:.*: 0 of 1 ports up, 0 VLANs; no manager has claimed it'
	ip -n host link set swp1 up
	bridge -n host vlan add dev swp1 vid 10 pvid untagged
	notified '1 of 1 ports up, 1 VLANs'
	kill $!
	wait $!
}
