# SPDX-License-Identifier: Apache-2.0
# shellcheck shell=bash
# The doctor and the acceptance test, on real frames, bridges and LLDP.

# The manager's findings follow the doctor's by seconds, so one may have opened as its fault ended.
# Only probes in a vPod can disprove it.
teardown() {
	reset_rack
	! has_no_open_finding || return 0
	ualctl vpod create trial --accels 0-7
	eventually has_no_open_finding
	delete_all_vpods
}

has_no_open_finding() {
	json_is '.findings == []' ualctl status -o json
}

# The doctor exits 1 when it has findings.
findings() {
	ualctl doctor -o json || (($? == 1))
}

# says FINDINGS
says() {
	json_is "map(.kind + \" \" + .part) | join(\", \") == \"$1\"" findings
}

test_nothing_is_found_under_load() {
	ualctl vpod create train --accels 0-7
	start_traffic 0 4
	# A short queue overflows, and frames overtake each other.
	uallab impair node node0 --rate 20 --queue 8 --delay 1 --reorder 20
	for _ in 1 2 3; do
		await_rise 0 tx_retransmits 20
		eventually probes_rise
		expect_exit 0 'no findings in 48 links' ualctl doctor
	done
	await_rise 4 rx_reordered
	finish_traffic
}

probes_rise() {
	json_is 'all(.probes.sent > 2)' ualctl link counters -o json
}

test_a_failed_tray() {
	ualctl vpod create train --accels 0,4
	ualctl vpod create serve --accels 1,5
	uallab fail tray tray1
	eventually says 'tray_down tray1'
	eventually expect_exit 1 '^tray1 is down: 16 links; vpods train and serve at 2/3 bandwidth; check its power' \
		ualctl doctor
	uallab restore tray tray1
	eventually says ''
}

test_a_silent_link() {
	ualctl vpod create train --accels 0,4
	uallab fail link 4/1 --silent
	eventually says 'silent 4/1'
	json_is '.[0].affected == [{vpod: "train", bandwidth: "5/6"}]' findings
	await_status 'any(.findings[]; .kind == "silent" and .part == "4/1")'
	uallab restore link 4/1
	eventually says ''
}

test_a_link_with_2_percent_loss() {
	ualctl vpod create train --accels 0-7
	start_traffic 1 5
	uallab impair link 5/2 --loss 2
	WAIT_TIMEOUT=300 eventually says 'frame_loss 5/2'
	finish_traffic
}

# In place of the lab's: a manager that logs to a journald, and that a Prometheus scrapes.
start_watched_manager() {
	local home=/run/uallab/manager
	uallab stop manager
	systemd-id128 new >/etc/machine-id
	/lib/systemd/systemd-journald &
	ualctl pki issue viewer prometheus --ca /run/uallab/ca --out viewer
	cat >prometheus.yaml <<-END
		global: {scrape_interval: 15s, scrape_timeout: 15s, evaluation_interval: 5s}
		rule_files: [$TOP/integrations/monitoring/alerts.yaml]
		scrape_configs:
		  - job_name: ualink
		    scheme: https
		    tls_config: {ca_file: viewer/ca.crt, cert_file: viewer/tls.crt, key_file: viewer/tls.key}
		    static_configs: [{targets: ["127.0.0.1:9341"]}]
	END
	prometheus --config.file prometheus.yaml --storage.tsdb.path /run/prometheus \
		--web.listen-address 127.0.0.1:9090 &>prometheus.log &
	eventually test -S /run/systemd/journal/stdout
	# shellcheck disable=SC2016 # for the inner shell
	systemd-cat sh -c 'JOURNAL_STREAM=$(stat -Lc %d:%i /dev/stderr) exec "$@"' - \
		ualfmd --config $home/config.yaml --state-dir $home/state --metrics-listen 127.0.0.1:9341 \
		--listen unix:/run/ualink/ualfmd.sock --node-listen 198.18.0.1:9340 &
	manager=$!
	trap stop_watched_manager EXIT
	await_links 48
	eventually prometheus_has ualink_manager_info
}

stop_watched_manager() {
	trap - EXIT
	kill "$manager"
	wait "$manager"
}

prometheus_has() {
	json_is '.data.result != []' curl -fsS --noproxy '*' http://127.0.0.1:9090/api/v1/query \
		--data-urlencode "query=$1"
}

journal_has() {
	[[ $(journalctl -q "$@") ]]
}

# every_view_shows KIND PART BANDWIDTH
every_view_shows() {
	local began=$SECONDS finding=".kind == \"$1\" and .part == \"$2\""
	await_status ".health == \"degraded\" and any(.findings[]; $finding and .out_of_use)"
	json_is ".[0] | .health == \"degraded\" and .bandwidth == \"$3\" and any(.findings[]; $finding)" \
		ualctl vpod list -o json
	eventually json_is "any(.kind == \"finding_opened\" and .part == \"$2\")" jq -s . watched
	eventually journal_has UALINK_EVENT=finding-opened "UALINK_FINDING=$1" "UALINK_PART=$2"
	eventually prometheus_has "ALERTS{alertstate='firing', domain='small', kind='$1', part='$2'}"
	echo "$1 $2 was in every view, and out of use, within $((SECONDS - began)) s"
}

test_a_silent_switch_and_a_lossy_link_show_everywhere_and_are_remembered() {
	local opened='select(.kind == "finding_opened") | "\(.finding) \(.part)"'
	start_watched_manager
	ualctl vpod create watched --accels 0-7
	ualctl event watch --timeout 1000 -o json >watched &
	start_traffic 1 5
	uallab fail switch tray1-sw0 --silent
	every_view_shows silent tray1-sw0 5/6
	uallab impair link 5/4 --loss 5
	every_view_shows frame_loss 5/4 2/3
	says 'silent tray1-sw0, frame_loss 5/4'

	uallab restore all
	await_status '.health == "healthy"'
	every_port_receives 5
	finish_traffic
	ualctl vpod delete watched
	stop_watched_manager
	uallab start manager
	await_links 48
	json_is "any(.[] | $opened; . == \"silent tray1-sw0\")" \
		ualctl event list --since 1h --switch tray1-sw0 -o json
	json_is 'any(.name == "5/4" and .findings > 0)' ualctl link list --worst --since 7d -o json
	json_is "[.faults[] | $opened] | contains([\"silent tray1-sw0\", \"frame_loss 5/4\"])" \
		ualctl vpod report watched -o json
}

test_swapped_cables() {
	ualctl vpod create train --accels 0-7
	uallab swap 0/0 7/3
	eventually says 'cables_swapped 0/0 and 7/3'
	uallab swap 0/0 7/3
	eventually says ''
}

test_accept_passes_with_drains() {
	ualctl cabling export >plan.dot
	ualctl accept --plan plan.dot --expect-accels 8 --drain-trays --bytes 16384 --report report.json
	json_is '.verdict == "passed" and (.simulated | not) and (.parts | length) == 8 and
		([.checks[] | select(.summary | test("^at 2/3 bandwidth: 8 members"))] | length) == 3' \
		cat report.json
	json_is '.vpods.total == 0 and .drained == []' ualctl status -o json
}

test_accept_finds_a_bad_link_beside_a_tenant() {
	ualctl vpod create train --accels 0,4
	start_traffic 0 4
	uallab impair link 6/3 --loss 5
	expect_exit 1 'fail +paths.*link 6/3 .*skipped accelerators 0,4: in vpod train.*small: failed' \
		ualctl accept --bytes 16384 --report report.json
	json_is '[.checks[] | select(.name == "paths") | .failures | length] == [1]' cat report.json
	finish_traffic
	json_is 'map(.name) == ["train"]' ualctl vpod list -o json
}
