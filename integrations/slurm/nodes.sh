# SPDX-License-Identifier: Apache-2.0
# shellcheck shell=bash disable=SC2154 # vpods.sh sets $rack
# Which of the racks' nodes Slurm's names mean, and whether a job can have them. Source vpods.sh first.

# The nodes of $rack. Each has .unfit: why no job's vPod can be made of it, or "".
#
# Two accelerators that each have more than half of their links always share a path. Links are
# counted against the best of the rack, so that dead switch trays do not drain every node.
list_nodes() {
	local nodes accelerators vpods
	nodes=$(ctl node list) && accelerators=$(ctl accel list) && vpods=$(list_vpods) || return
	jq -cs --arg rack "$rack" '. as [$nodes, $accelerators, $vpods]
		| ($accelerators | map(.working_links) | max) as $best
		| ($vpods | map(select(.job | not) | {(.name): true}) | add // {}) as $foreign
		| def fault: if $foreign[.vpod] then "is in vpod \(.vpod)"
			elif $best > 0 and .working_links * 2 <= $best
			then "can use \(.working_links) of \(.links.total) links" else empty end;
		($accelerators | map({(.id | tostring): .}) | add) as $by_id
		| $nodes | map({name, key: (.name | ascii_downcase), accelerators, $rack,
			server: ($rack | [scan("=(\\S+)")][0][0]),
			unfit: (if .fitness_detail != "" then .fitness_detail
				else [$by_id[.accelerators[] | tostring] | "accelerator \(.id) \(fault)"][0] // "" end)})
		' <<<"$nodes $accelerators $vpods"
}

# match_names WANTED KNOWN: gives each wanted name the known nodes that it may mean. Letter case
# never matters. Where no name is equal, one of the two may lack the other's DNS domain.
match_names() {
	jq -cs "$jq_may_be"'def host: split(".")[0];
		def by(key): group_by(key) | map({key: (.[0] | key), value: .}) | from_entries;
		. as [$wanted, $known] | ($wanted | by(ascii_downcase)) as $is_wanted
		| ($known | by(.key)) as $equal
		| ($known | map(select($is_wanted[.key] | not)) | by(.key | host)) as $others
		| $wanted | map(ascii_downcase as $key | {name: ., nodes:
			($equal[$key] // [$others[$key | host][]? | select(.key | may_be($key))])})' <<<"$1 $2"
}

# follow_health MATCHES: drains the Slurm nodes that are unfit, and resumes those that are fit again.
# A node that is out of use for any reason but ours is somebody else's business. One that is in use
# may still show its last reason.
follow_health() {
	local reasons changes node reason status=0
	reasons=$(sinfo --local --all --Node --noheader --Format=NodeList:256,StateComplete:128,Reason:512) || {
		say "sinfo failed, so no node is drained or resumed; check slurmctld"
		return 1
	}
	reasons=$(jq -cRn '[inputs | capture("^(?<key>\\S+) +(?<state>\\S+) +(?<value>(.*\\S)?)")
		| if .state | split("+") | any(IN("drain", "down", "fail")) then . else .value = "none" end] | from_entries' <<<"$reasons")
	changes=$(jq -rs '.[1] as $reasons | .[0][] | select(.nodes | length == 1)
		| ($reasons[.name] // "") as $has | select($has == "none" or ($has | startswith("ualink: ")))
		| (.nodes[0].unfit | if . == "" then "none" else "ualink: \(.)" end) as $wants
		| select($wants != $has) | "\(.name) \($wants)"' <<<"$1 $reasons")
	[[ -n $changes ]] || return 0
	while read -r node reason; do
		if [[ $reason == none ]]; then
			say "resuming $node"
			scontrol update "NodeName=$node" State=RESUME || status=1
		else
			say "draining $node: ${reason#ualink: }"
			scontrol update "NodeName=$node" State=DRAIN "Reason=$reason" || status=1
		fi
	done <<<"$changes"
	return "$status"
}
