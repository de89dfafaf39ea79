# SPDX-License-Identifier: Apache-2.0
# shellcheck shell=bash
# ualctl cabling, topology export and vpod plan, against the real manager.
# shellcheck source=tests/cli/lib.sh
source "$TOP/tests/cli/lib.sh"
# shellcheck source=tests/cli/ualsim.sh
source "$TOP/tests/cli/ualsim.sh"

links_up() {
	eventually json_is ".links.up == $1 and .settled" ualctl status -o json
}

test_cabling_against_its_own_export() {
	local format
	start_devices small-8
	start_manager_of_devices
	links_up 48
	for format in dot csv; do
		ualctl cabling export --format $format >plan.$format
		expect_eq "48 cables planned: 48 pass, 0 fail, 0 nothing heard, 0 unexpected" \
			"$(ualctl cabling check plan.$format)"
	done
	grep -qxF '  "tray2-sw1":"swp6" -- "node1":"a1p3";' plan.dot
	# As a spreadsheet saves it, and as Graphviz writes it again.
	{ printf '\xef\xbb\xbfRack 1;;;\r\n\r\n'; sed 's/,/;/g; s/$/\r/; s/.*/\U&/' plan.csv; } |
		ualctl cabling check -
	nop plan.dot | ualctl cabling check -

	sim swap 0/0 7/1
	sim fail link 4/0
	eventually json_is '.fail == 2 and .nothing_heard == 1 and .pass == 45' \
		bash -c 'ualctl cabling check plan.csv -o json || true'
	expect_exit 1 "node0:a0p0 and node1:a3p1 are swapped.*node1:a0p0: expected .* heard nothing" \
		ualctl cabling check plan.dot
	expect_eq 49 "$(ualctl cabling check plan.dot --all | wc -l)"

	refused 2 "missing.csv: No such file" ualctl cabling check missing.csv
	refused 2 "Is a directory" ualctl cabling check .
	refused 2 "larger than the limit" ualctl cabling check /dev/zero
}

test_pictures_and_data_show_a_dead_tray() {
	start_devices helios-72
	start_manager_of_devices
	links_up 2592
	ualctl vpod create train --accels 0-35
	ualctl cabling export >plan.dot
	sim fail tray tray3
	links_up 2160

	ualctl topology export --format svg >rack.svg
	python3 - <<-'END'
		import xml.etree.ElementTree as tree
		texts = [e.text for e in tree.parse("rack.svg").iter("{http://www.w3.org/2000/svg}text")]
		for wanted in "tray3 is down: 432 links", "train", "degraded: 5/6 bandwidth", "DOWN":
		    assert wanted in texts, (wanted, texts)
	END
	ualctl topology export --format dot >rack.dot
	expect_eq 36 "$(gvpr 'E[up == "0"] { print($.name) }' rack.dot | wc -l)" "dead bundles"
	expect_match "^ +30 +216 " "$(gc -ne rack.dot)"
	expect_eq "$(json . link list)" "$(json .links topology export)"
	expect_eq '["helios",72,18,12,6,1]' \
		"$(json '[.domain, (.accelerators, .nodes, .switches, .trays, .vpods | length)]' topology export)"
	expect_exit 1 "tray3: nothing heard on all 432 cables" ualctl cabling check plan.dot
	expect_eq 2 "$(ualctl cabling check plan.dot | wc -l)" "lines for a dead tray"
}

slurm_files() {
	ualctl topology export --format slurm
	ualctl topology export --format slurm-yaml
	ualctl topology export --format slurm --blocks rack
}

test_slurm_files_outlive_a_power_cycle() {
	start_devices helios-72
	start_manager_of_devices
	links_up 2592
	refused 1 "no vpod has members.*--blocks rack" ualctl topology export --format slurm
	ualctl vpod create train --accels 0-35
	ualctl vpod create serve --accels 36-71
	slurm_files >before
	diff - <(grep -v '^#' before) <<-'END'
		BlockName=helios-train Nodes=node[0-8]
		BlockName=helios-serve Nodes=node[9-17]
		BlockSizes=9
		- topology: "helios"
		  cluster_default: true
		  block:
		    block_sizes:
		      - 9
		    blocks:
		      - block: "helios-train"
		        nodes: "node[0-8]"
		      - block: "helios-serve"
		        nodes: "node[9-17]"
		BlockName=helios Nodes=node[0-17]
		BlockSizes=18
	END

	local i
	stop_manager KILL || true
	for i in {0..17}; do sim fail node "node$i"; done
	for i in {0..5}; do sim fail tray "tray$i"; done
	start_manager_of_devices
	eventually ualctl status
	slurm_files | cmp before
	for i in {17..0}; do sim restore node "node$i"; done
	sim restore all
	links_up 2592
	slurm_files | cmp before
}

test_vpod_plan() {
	local model=(vpod plan --weights 1.4TB --kv-cache 600GB --tp 8 --ep 32)
	start_manager helios-72
	expect_exit 0 "= 2 TB.*432 GB each = 4.63, so at least 5 .*32 accelerators.*yes: accelerators 0-31" \
		ualctl "${model[@]}"
	expect_eq "[]" "$(json . vpod list)"
	ualctl vpod create other --accels 0-47
	expect_eq '[32,true,false,"8 more must be freed; free: 48-71"]' \
		"$(json '[.size, .fits, .free, .detail]' "${model[@]}")"
	expect_eq "[16,48]" "$(json '[.size, .accelerators[0]]' vpod plan --weights '4 tb' --tp 8)"
	exits 1 "needs 93 accelerators in one domain, and helios has only 72" ualctl vpod plan --weights 40TB
	refused 2 "has no unit" ualctl vpod plan --weights 600
	refused 2 "--tp" ualctl vpod plan --weights 1TB --tp 0
}
