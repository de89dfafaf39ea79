# SPDX-License-Identifier: Apache-2.0
# shellcheck shell=bash
# Two managers on an etcd, with the real agents and driver, under traffic. It replaces the lab's
# manager for good, so it comes last in its machine.
# shellcheck source=tests/lab/three_nodes.sh
source "$TOP/tests/lab/three_nodes.sh"
# shellcheck source=tests/ha/etcd.sh
source "$TOP/tests/ha/etcd.sh"

# start_head INDEX
start_head() {
	ualfmd --config ualfmd.yaml --name "head$1" --listen "unix:$PWD/head$1.sock" \
		--node-listen "$address:935$1" --store "$store" "${store_options[@]}" &>>manager.log &
	heads[$1]=$!
}

leads() {
	json_is "any(.name == \"$1\" and .role == \"leader\")" ualctl manager list -o json
}

move_to_etcd() {
	local node
	address=$(grep -oP '^manager: \K[^:]+' /run/uallab/node0/config.yaml)
	start_etcd 1 tls
	ualctl backup rack.backup
	uallab kill manager
	cat /run/uallab/manager/config.yaml - >ualfmd.yaml <<<'lease_seconds: 15'
	export UALCTL_SERVER=unix:$PWD/head0.sock,unix:$PWD/head1.sock
	start_head 0
	for node in node{0..2}; do
		uallab kill "$node"
		sed -i "s/^manager: .*/manager: [$address:9350, $address:9351]/" "/run/uallab/$node/config.yaml"
		uallab start "$node"
	done
	eventually leads head0
	start_head 1
	change restore rack.backup
	eventually change adopt
	await_whole_rack
}

test_traffic_outlasts_a_frozen_leader_and_the_loss_of_etcd() {
	local held
	start_traffic 0 4
	move_to_etcd
	eventually json_is 'length == 2' ualctl manager list -o json

	kill -STOP "${heads[0]}"
	eventually leads head1
	# Until a node has reported to the new leader, its members leave only with force.
	await_links 48
	change vpod move train serve --accels 8
	devices_hold '{train: [0, 4], serve: [1, 5, 8]}'
	await_whole_rack
	held=$(device_state)
	kill -CONT "${heads[0]}"
	eventually grep -q 'head0 is a standby' manager.log
	traffic_flows

	end_process "${members[0]}"
	eventually json_is '.writes_held | contains("no quorum")' ualctl status -o json
	expect_exit 1 'nothing was changed: no quorum' ualctl vpod create late --size 1
	traffic_flows
	expect_eq "$held" "$(device_state)" "what the devices hold"

	start_member 0
	await_whole_rack
	change vpod create late --accels 2,6
	can_reach 2 6
	finish_traffic
}
