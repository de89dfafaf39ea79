# SPDX-License-Identifier: Apache-2.0
# shellcheck shell=bash
# What prolog, epilog and sweep share. Documentation/operate/slurm.md is the guide.
#
# A job's vPod is slurm-CLUSTER-JOB, with the labels slurm/cluster, slurm/job and slurm/run (how
# often the job had been restarted). A vPod is ours only if its name and labels agree, or if
# `ualctl adopt` has marked its labels as lost. The JOB of a heterogeneous job is its first part.
set -euo pipefail
shopt -s inherit_errexit

# slurmctld gives its scripts no PATH, and bash then makes one up without exporting it.
export PATH=$PATH:/usr/local/bin:/usr/bin:/bin
unset "${!SQUEUE_@}" "${!SINFO_@}" # they would hide running jobs, and nodes

racks_file=${UALINK_SLURM_RACKS:-/etc/ualink/slurm-racks}
contexts_file=${UALCTL_CONFIG:-/etc/ualink/contexts.yaml}
timeout=${UALINK_SLURM_PATIENCE:-60}
cluster=${SLURM_CLUSTER_NAME:-}
rack=

# For jq: whether two names in small letters differ only in that one lacks the other's DNS domain.
# shellcheck disable=SC2016
jq_may_be='def may_be($other): [., $other] | sort_by(length) as [$short, $long]
	| $long | startswith($short + ".");'

# slurmctld keeps only a script's exit status.
say() {
	local line="${0##*/}${SLURM_JOB_ID:+ of job $SLURM_JOB_ID}: $*"
	echo "$line" >&2
	logger -t ualink-slurm -- "$line" 2>/dev/null || true
}

die() {
	say "$@"
	exit 1
}

need_job() {
	[[ -n $cluster && ${SLURM_JOB_ID:-} =~ ^[0-9]+$ ]] ||
		die "no job is named; slurmctld runs this, as PrologSlurmctld or EpilogSlurmctld"
}

# set_comment JOB KEY TEXT: ends the job's AdminComment with KEY and TEXT, in place of all from an
# earlier KEY on. What others wrote stays before it. Name an array's task as ARRAY_TASK, since the
# plain ID of its last task stands for all of them.
set_comment() {
	local old kept
	old=$(scontrol show job "$1" | sed -n '0,/^   AdminComment=/ s/^   AdminComment=//p') || return
	old=${old% } kept=${old%%"$2"*} kept=${kept% }
	[[ $old == *"$2$3" ]] || scontrol update "JobId=$1" "AdminComment=${kept:+$kept }$2$3"
}

# Sets $racks: a line for each, with the options by which ualctl reaches it.
read_racks() {
	if [[ -e $racks_file || -n ${UALINK_SLURM_RACKS:-} ]]; then
		read_racks_file
	elif [[ -e $contexts_file || -n ${UALCTL_CONFIG:-} ]]; then
		read_contexts
	else
		racks=("--server=${UALCTL_SERVER:-unix:/run/ualink/ualfmd.sock}")
	fi
}

read_contexts() {
	local contexts
	export UALCTL_CONFIG=$contexts_file
	contexts=$(ualctl context list -o json 2>&1) || die "$contexts"
	mapfile -t racks < <(jq -r '.[] | "--context=\(.name)"' <<<"$contexts")
	((${#racks[@]})) || die "$contexts_file: lists no rack; add each with ualctl context add"
}

read_racks_file() {
	local text
	text=$(iconv -f UTF-8 -t UTF-8 "$racks_file" 2>/dev/null) ||
		die "$racks_file: not a readable UTF-8 file; check its path, owner and encoding"
	text=${text//$'\xef\xbb\xbf'/}
	mapfile -t racks < <(tr '\r' '\n' <<<"${text//$'\xc2\xa0'/ }" | sed -E 's/#.*//; /^\s*$/d; s/^\s*/--server=/')
	((${#racks[@]})) || die "$racks_file: lists no manager; give one address a line"
}

# ualctl, on the manager of $rack.
ctl() {
	local words errors status=0
	read -ra words <<<"$rack"
	{ errors=$(ualctl --timeout "$timeout" "${words[@]}" -o json "$@" 2>&1 >&3) ||
		status=$?; } 3>&1
	((status == 0)) || say "$errors"
	return "$status"
}

# The vPods of $rack. Each of ours gains .job and .run.
list_vpods() {
	ctl vpod list | jq -ec --arg cluster "$cluster" 'map(
		.labels["ualink/labels-lost"] as $lost
		| (if $lost then .name | ltrimstr("slurm-\($cluster)-") else .labels["slurm/job"] end) as $job
		| if ($lost or .labels["slurm/cluster"] == $cluster) and .name == "slurm-\($cluster)-\($job)"
			and ($job // "" | test("^[0-9]+$"))
		then . + {$job, run: (.labels["slurm/run"] // "0" | tonumber? // 0)} else . end)'
}

# delete_vpod NAME ETAG. With the etag, a vPod made anew since it was listed is left alone. Whoever
# got there first has done the job just as well.
delete_vpod() {
	ctl vpod delete "$1" --etag "$2" --force >/dev/null && return
	ctl vpod list | jq -e --arg etag "$2" 'all(.etag != $etag)' >/dev/null
}

# One JSON object, from each job's ID to its .state, its .nodes as a host list, and its .name for
# scontrol. A heterogeneous job has the nodes of all of its parts. Ask only after listing the vPods,
# so that the job of each had begun by then.
list_jobs() {
	local jobs
	jobs=$(squeue --local --all --states=all --noheader --format='%A %i %T %N') || {
		say "squeue failed, so no vPod is swept; check slurmctld"
		return 1
	}
	jq -cRn '[inputs | select(. != "") | split(" ") as [$id, $shown, $state, $nodes]
		| ($shown | split("+")) as [$name, $part] | {id: (if $part then $name else $id end), $name, $state, $nodes}]
		| group_by(.id) | map(map(select(.state | IN("RUNNING", "SUSPENDED", "CONFIGURING"))) as $live
			| {(.[0].id): {name: .[0].name, state: ($live + .)[0].state,
				nodes: ($live | map(.nodes) | join(","))}})
		| add // {}' <<<"$jobs"
}

# trim_vpods VPODS JOBS: takes out the nodes that running jobs have given up. Slurm runs no script
# when a job shrinks.
trim_vpods() {
	local running held freed name etag nodes status=0
	running=$(jq -rs '.[1] as $jobs | .[0][] | select(.job and .state != "deleting")
		| $jobs[.job] as $job | select($job.state | IN("RUNNING", "SUSPENDED"))
		| "\(.name) \($job.nodes)"' <<<"$1 $2") || return
	[[ -n $running ]] || return 0
	held=$(while read -r name nodes; do
		nodes=$(scontrol show hostnames "$nodes") || exit
		echo "$name ${nodes//$'\n'/ }"
	done <<<"$running" | jq -cRn '[inputs | split(" ") | {(.[0]): (.[1:] | map(ascii_downcase))}] | add') &&
		freed=$(jq -rs "$jq_may_be"'.[1] as $held | .[0][] | select($held[.name]) | $held[.name] as $kept
			| (.nodes | map(select(ascii_downcase as $node
				| ($kept | index($node)) or any($kept[]; may_be($node)) | not))) as $freed
			| select($freed != []) | "\(.name) \(.etag) \($freed | join(","))"' <<<"$1 $held") || return
	[[ -n $freed ]] || return 0
	while read -r name etag nodes; do
		say "taking $nodes out of vpod $name, whose job has shrunk"
		ctl vpod remove "$name" --nodes "$nodes" --etag "$etag" --force >/dev/null || status=1
	done <<<"$freed"
	return "$status"
}

# sweep_vpods VPODS JOBS: deletes those of ours whose job holds no node. A state that is not
# listed here counts as running.
sweep_vpods() {
	local orphans name etag status=0
	orphans=$(jq -rs '.[1] as $jobs | .[0][] | select(.job and .state != "deleting")
		| select($jobs[.job].state // "forgotten" | IN("forgotten", "PENDING", "COMPLETED", "FAILED",
			"CANCELLED", "TIMEOUT", "NODE_FAIL", "PREEMPTED", "BOOT_FAIL", "DEADLINE",
			"OUT_OF_MEMORY", "REQUEUE_HOLD", "SPECIAL_EXIT"))
		| "\(.name) \(.etag)"' <<<"$1 $2") || return
	[[ -n $orphans ]] || return 0
	while read -r name etag; do
		say "sweeping up vpod $name, whose job is not running"
		delete_vpod "$name" "$etag" || status=1
	done <<<"$orphans"
	return "$status"
}
