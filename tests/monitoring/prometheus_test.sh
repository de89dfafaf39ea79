# SPDX-License-Identifier: Apache-2.0
# shellcheck shell=bash
# The metrics, alert rules and dashboard, on a real Prometheus.
# shellcheck source=tests/monitoring/lib.sh
source "$TOP/tests/monitoring/lib.sh"

# Where each manager has said that it serves them, as HOST:PORT.
metrics_address() {
	grep -oP 'serving metrics on http://\K[^/]+' manager.log
}

scrape() {
	curl -fsS --noproxy '*' "http://$(metrics_address)/metrics"
}

# Sets $prometheus to its address.
start_prometheus() {
	cat >prometheus.yaml <<-END
		global: {scrape_interval: 1s, evaluation_interval: 1s}
		rule_files: [$TOP/integrations/monitoring/alerts.yaml]
		scrape_configs: [{job_name: ualink, static_configs: [{targets: [$(metrics_address | paste -sd,)]}]}]
	END
	prometheus --config.file prometheus.yaml --storage.tsdb.path data \
		--web.listen-address 127.0.0.1:0 &>prometheus.log &
	eventually grep -q 'Listening on' prometheus.log
	prometheus=$(grep -oP 'msg="Listening on" address=\K\S+' prometheus.log)
}

query() {
	curl -fsS --noproxy '*' "http://$prometheus/api/v1/query" --data-urlencode "query=$1"
}

has_data() {
	json_is '.data.result | length > 0 and all(.value[1] != "NaN")' query "$1"
}

test_the_alert_rules() {
	promtool test rules "$TOP/tests/monitoring/alerts_test.yaml"
}

test_every_query_of_the_dashboard_and_every_metric_of_the_rules_has_data() {
	local expressions expression
	start_rack --metrics-listen 127.0.0.1:0
	stand_in_agent measure &
	sim fail tray tray2
	start_prometheus
	mapfile -t expressions < <(
		jq -r '.panels[].targets[].expr' "$TOP/integrations/monitoring/dashboard.json" |
			sed "s/\$domain/small/g; s/\$__rate_interval/1m/g"
		# That one needs TLS, and tests/access/renewal_test.sh reads it.
		grep -ohP '\bualink_\w+' "$TOP"/integrations/monitoring/* | sort -u |
			grep -vx ualink_certificate_expiry_timestamp_seconds
	)
	((${#expressions[@]} > 30)) || fail "too few queries: ${expressions[*]}"
	for expression in "${expressions[@]}"; do
		eventually has_data "$expression"
	done
	eventually has_data 'ALERTS{alertname="UalinkFault", alertstate="firing", domain="small", part="tray2"}'
	eventually has_data 'ualink_link_probe_loss_ratio{link="0/2", node="node0"} == 0.1'
	eventually has_data 'ualink_links{state="down"} == 16 and on() ualink_vpod_bandwidth_ratio == 2 / 3'

	scrape | grep ualink_ >metrics
	promtool check metrics <./metrics
	grep -oP '^# TYPE ualink_\K\w+' metrics >names
	while read -r expression; do
		grep -qF "\`$expression\`" "$TOP/Documentation/operate/monitoring.md" || fail "undocumented: $expression"
	done <names
}

# panel TITLE DOMAINS FILTER: the answer to its first query, as {DOMAIN: VALUE}, passes jq's filter.
panel() {
	local expression
	expression=$(jq -r --arg title "$1" '.panels[] | select(.title == $title).targets[0].expr' \
		"$TOP/integrations/monitoring/dashboard.json")
	json_is ".data.result | map({(.metric.domain // \"all\"): .value[1]}) | add | $3" \
		query "${expression//\$domain/$2}"
}

test_the_dashboard_tells_racks_apart() {
	METRICS=127.0.0.1:0 start_racks a b
	ualctl --context a vpod create train --accels 0,4
	ualctl --context b vpod create train --accels 0-1,4-5
	ualctl --context b switch drain tray0-sw0
	start_prometheus
	eventually panel 'Free accelerators' 'a|b' '. == {all: "10"}'
	eventually panel 'Free accelerators' b '. == {all: "4"}'
	eventually panel 'Bandwidth of each vPod' 'a|b' '.a == "1" and (.b | startswith("0.83"))'
	kill -KILL "${managers[1]}"
	eventually panel 'Every rack' a '. == {a: "1", b: "0"}'
}

test_series_do_not_grow_with_links() {
	ualfmd --simulate "$TOP/racks/helios-72.yaml" --listen "$UALCTL_SERVER" --state-dir state \
		--metrics-listen 127.0.0.1:0 --insecure &>>manager.log &
	await_links 2592
	ualctl vpod create train --size 72
	eventually json_is 'all(.switch_end)' ualctl link counters --accel 71 -o json
	expect_eq $((17 * 18 + 12 * 12 + 8 + 27)) "$(scrape | grep -cP '^ualink_(?!findings)')" series

	refused 1 'cannot listen there' ualfmd --simulate "$TOP/racks/small-8.yaml" \
		--listen unix:second.sock --state-dir second --insecure --metrics-listen "$(metrics_address)"
	refused 1 'insecure' ualfmd --simulate "$TOP/racks/small-8.yaml" --check-config \
		--metrics-listen 127.0.0.1:9341
	refused 1 'HOST:PORT' ualfmd --simulate "$TOP/racks/small-8.yaml" --check-config \
		--metrics-listen unix:metrics.sock
}
