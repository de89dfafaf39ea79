# SPDX-License-Identifier: Apache-2.0
# shellcheck shell=bash
# All-reduces by the engines of the six switches. ualperf checks every result, bit for bit.

setup() {
	set_timeout 30000
	ualctl vpod create job --accels 0,2,4,6 --reduce --timeout 120
}

teardown() {
	set_timeout 10000
	uallab mtu 9000
	reset_rack
}

# allreduce switch|hosts SIZE [OPTION...]
allreduce() {
	ualperf allreduce --accels 0,4,2,6 --reduce "$1" --size "$2" -o json "${@:3}"
}

# reduced_by switches|hosts SIZE: asks for the switches, and writes the report.
reduced_by() {
	allreduce switch "$2" --seconds 0.5 >report
	json_is ".reduced_by == \"$1\"" cat report
}

# expect_the_hosts_digest SIZE
expect_the_hosts_digest() {
	expect_eq "$(allreduce hosts "$1" --seconds 0.1 | jq -r .digest)" "$(jq -r .digest report)" digest
}

start_job() {
	ualperf allreduce --accels 0,4,2,6 --reduce switch --size 1M -o json --seconds 3600 >report &
	job=$!
	await_rise 0 reduced_bytes 2000000
}

# The switches that are left have taken over, and no round went wrong.
finish_job() {
	await_rise 0 reduced_bytes 3000000
	kill "$job"
	wait "$job"
	expect_the_hosts_digest 1M
}

await_engines() {
	eventually json_is ".reduce_engines == $1" ualctl vpod show job -o json
}

test_switches_and_hosts_give_the_same_bits() {
	json_is '.reduce and .reduce_engines == 6 and .reduce_slots == 32' ualctl vpod show job -o json
	eventually reduced_by switches 400004
	expect_the_hosts_digest 400004
	json_is 'all(.counters.reduced_bytes > 0)' driver ports 4
}

# link_counters: those of the node's end of each link of accelerator 0.
link_counters() {
	ualctl link counters --accel 0 -o json | jq 'map(.node_end.total)'
}

# manager_agrees COUNTER: with the driver, on each port of accelerator 0.
manager_agrees() {
	json_is "map(.$1) == $(driver ports 0 | jq -c "map(.counters.$1)")" link_counters
}

# metric_is NAME CONDITION: of node0's series in a scrape.
metric_is() {
	curl -sSf --noproxy '*' --cacert scraper/ca.crt --cert scraper/tls.crt --key scraper/tls.key \
		https://127.0.0.1:9341/metrics >metrics
	json_is ". $2" sed -n "s/^ualink_$1{.*device=\"node0\".*} //p" metrics
}

# The metrics count from the new manager's first sample.
restart_manager_with_metrics() {
	local config=/run/uallab/manager/config.yaml
	uallab stop manager
	grep -q ^metrics_listen "$config" || echo 'metrics_listen: 127.0.0.1:9341' >>"$config"
	uallab start manager
	await_whole_rack
	ualctl pki issue viewer scraper --ca /run/uallab/ca
	eventually json_is 'all(.node_end != null)' ualctl link counters --vpod job -o json
}

test_ualctl_and_prometheus_tell_who_reduced() {
	restart_manager_with_metrics
	allreduce hosts 1M --seconds 0.5
	eventually manager_agrees reduced_bytes
	metric_is reduced_bytes_total '== 0'
	metric_is reduce_failures_total '== 0'

	start_job
	eventually metric_is reduced_bytes_total '>= 2000000'
	ualctl vpod set job --no-reduce
	eventually json_is 'any(.reduced_bytes > 0) and any(.reduce_failures > 0)' link_counters
	eventually metric_is reduce_failures_total '> 0'
	kill "$job"
	wait "$job"
	eventually manager_agrees reduced_bytes
	eventually manager_agrees reduce_failures
	json_is '.health == "healthy"' ualctl vpod show job -o json
}

test_sizes_from_one_element_to_two_calls_and_a_small_mtu() {
	local size
	for size in 16 8196 4194308; do
		eventually reduced_by switches "$size"
		expect_the_hosts_digest "$size"
	done
	uallab mtu 1500
	eventually reduced_by switches 100004
	expect_the_hosts_digest 100004
}

test_loss_and_repeats_count_no_chunk_twice() {
	uallab impair all --loss 5 --duplicate 5 --reorder 5
	start_job
	finish_job
	json_is '.switch_bytes > .host_bytes' cat report
}

test_a_tray_fails_in_mid_run() {
	start_job
	uallab fail tray tray1
	await_engines 4
	finish_job
}

test_an_agent_is_killed_in_mid_run_and_serves_again_with_no_manager() {
	start_job
	uallab kill tray0-sw0
	await_engines 5
	finish_job
	json_is '.switch_failures > 0 and .host_bytes > 0' cat report

	uallab stop manager
	uallab start tray0-sw0
	eventually port_0_reduces
}

port_0_reduces() {
	local before
	before=$(driver ports 0 | jq '.[0].counters.reduced_bytes')
	allreduce switch 1M --seconds 0.5
	json_is ".[0].counters.reduced_bytes > $before" driver ports 0
}

test_a_grant_is_taken_back_in_mid_run() {
	start_job
	ualctl vpod set job --no-reduce
	await_rise 0 reduce_failures
	await_rise 0 rx_bytes 3000000
	kill "$job"
	wait "$job"
	json_is '.switch_bytes > 0 and .host_bytes > 0' cat report
	reduced_by hosts 1M
	! bridge -n tray0-sw0 fdb show | grep 02:55:ff:ff:ff:ff || fail "the engine is still in the VLAN"
}

test_a_bridge_that_is_deleted_gets_its_engine_back() {
	ip -n tray0-sw0 link del br0
	eventually port_0_reduces

	# The same while it has no grant.
	ualctl vpod delete job
	ip -n tray0-sw0 link del br0
	setup
	eventually port_0_reduces
}

test_an_encrypted_vpod_is_reduced_by_its_hosts() {
	ualctl vpod create secret --accels 1,5 --reduce --encrypt --timeout 120
	json_is '.reduce_engines == 0 and (.reduce_detail | test("encrypted"))' ualctl vpod show secret -o json
	json_is '.reduced_by == "hosts" and .switch_failures == 0' \
		ualperf allreduce --accels 1,5 --reduce switch --seconds 0.1 -o json
}

# forge CASE
forge() {
	local numbers
	read -ra numbers < <(ualctl vpod list -o json |
		jq -r 'map(.uid |= split("-")[1]) | "\(.[0].uid) \(.[0].vlan) \(.[1].uid)"')
	python3 "$TOP/tests/lab/collectives/forge.py" "$1" "${numbers[@]}"
}

test_another_vpods_frames_change_no_sum_and_harm_no_engine() {
	ualctl vpod create other --accels 1,5 --reduce --timeout 120
	forge intrude
	start_job
	forge malform
	counter_reaches 0 rx_malformed 1
	finish_job
	forge intrude
	json_is '.reduced_by == "switches"' \
		ualperf allreduce --accels 1,5 --reduce switch --seconds 0.1 -o json
}
