# SPDX-License-Identifier: Apache-2.0
# shellcheck shell=bash
# The prolog, epilog and sweep, under a real slurmctld and real slurmds. Run by tests/slurm/run.
# shellcheck source=tests/cli/lib.sh
source "$TOP/tests/cli/lib.sh"
# shellcheck source=tests/cli/ualsim.sh
source "$TOP/tests/cli/ualsim.sh"

# start_rack NODES: of four accelerators each, which the test can break.
start_rack() {
	sed "s/^nodes: .*/nodes: $1/" "$TOP/racks/small-8.yaml" >rack.yaml
	start_devices "$(realpath --relative-to="$TOP/racks" "$PWD")/rack"
	start_manager_of_devices
	await_links $(($1 * 24))
}

# start_slurm [NODES [LINE...]]: node0 and up are the rack, and cpu0 is in none. Without lines for
# slurm.conf, all are in one partition, and each job gets a vPod.
start_slurm() {
	local name count=${1:-2} lines=("${@:2}")
	[[ -e rack.yaml ]] || start_rack "$count"
	((${#lines[@]})) || lines=("PrologSlurmctld=$PWD/bin/prolog" "EpilogSlurmctld=$PWD/bin/epilog"
		"TaskProlog=$TOP/integrations/slurm/task-prolog"
		"PartitionName=all Nodes=ALL Default=YES OverSubscribe=EXCLUSIVE")
	mkdir bin slurm-state
	export SLURM_CONF=$PWD/slurm.conf UALINK_SLURM_RACKS=$PWD/racks PATH=$PWD/bin:$PATH
	printf '\xef\xbb\xbf# The only rack\r\n\r\n  %s \r\n' "$UALCTL_SERVER" >racks
	stand_in logger "echo \"\$*\" >>$PWD/syslog"
	for name in prolog epilog; do
		stand_in "$name" "[[ ! -e $PWD/skip-$name ]] || exit 0
			$(declare -p PATH SLURM_CONF UALINK_SLURM_RACKS)
			exec $TOP/integrations/slurm/$name"
	done
	# Debian 13's slurmd would ask the host's systemd for a cgroup. Debian 12's lacks this setting.
	[[ $(slurmd -V) == *' 22.'* ]] || echo CgroupPlugin=disabled >cgroup.conf
	cat >slurm.conf <<-END
		ClusterName=test
		SlurmctldHost=localhost
		SlurmUser=$(id -un)
		SlurmdUser=$(id -un)
		AuthType=auth/none
		CredType=cred/none
		MpiDefault=none
		MailProg=/bin/true
		ProctrackType=proctrack/pgid
		StateSaveLocation=$PWD/slurm-state
		SlurmdSpoolDir=$PWD/spool-%n
		SlurmctldPidFile=$PWD/slurmctld.pid
		SlurmdPidFile=$PWD/%n.pid
		SlurmdParameters=config_overrides
		MessageTimeout=60
		ReturnToService=2
		SchedulerParameters=batch_sched_delay=0,sched_interval=1,sched_min_interval=0,bf_interval=1
		NodeName=node[0-$((count - 1))],cpu0 NodeHostname=localhost Port=7000-$((7000 + count))
		$(printf '%s\n' "${lines[@]}")
	END
	slurmctld -D -c &>slurmctld.log &
	eventually scontrol ping
	for name in $(seq -f node%g 0 $((count - 1))) cpu0; do
		slurmd -D -N "$name" &>"$name.log" &
	done
	eventually prints idle sinfo --noheader --format=%t
	trap 'touch end-all; tail -n 15 syslog slurmctld.log node0.log || true; clean_up' EXIT
}

stand_in() {
	printf '#!/bin/bash\n%s\n' "$2" >"bin/$1"
	chmod +x "bin/$1"
}

prints() {
	expect_eq "$1" "$("${@:2}")"
}

job_is() {
	prints "$2" squeue --noheader --states=all --jobs="$1" --format=%T
}

vpods() {
	json '[.[] | "\(.name) \(.state) \(.accelerators | join(","))"] | join("; ")' vpod list
}

# submit NODES|OPTION...: prints the ID of a job that notes the vPods and its environment as it
# starts, and runs until `finish`.
submit() {
	[[ $1 == -* ]] || set -- --nodelist="$1"
	cat >job.sh <<-END
		#!/bin/sh
		env >environment-\$SLURM_JOB_ID
		ualctl vpod list -o json >seen.\$SLURM_JOB_ID
		mv seen.\$SLURM_JOB_ID started-\$SLURM_JOB_ID
		while [ -e $PWD/slurm.conf ] && [ ! -e end-all ] && [ ! -e end-\$SLURM_JOB_ID ]; do
			sleep 0.2
		done
	END
	sbatch --parsable --output=/dev/null "$@" job.sh
}

start_job() {
	local job
	job=$(submit "$@")
	eventually test -e "started-$job"
	echo "$job"
}

finish() {
	touch "end-$1"
	eventually job_is "$1" COMPLETED
}

sweep() {
	"$TOP/integrations/slurm/sweep" "$@"
}

# as_slurmctld SCRIPT JOB NODES [RUN]
as_slurmctld() {
	SLURM_CLUSTER_NAME=test SLURM_JOB_ID=$2 SLURM_JOB_NODELIST=$3 SLURM_JOB_RESTART_COUNT=${4:-0} \
		"$TOP/integrations/slurm/$1"
}

test_each_job_has_its_own_vpod_while_it_runs() {
	local a b c uid
	start_slurm
	a=$(submit node0) b=$(submit node1) c=$(submit cpu0)
	eventually test -e "started-$a" -a -e "started-$b" -a -e "started-$c"
	json_is "any(.name == \"slurm-test-$a\" and .state == \"ready\")" cat "started-$a"
	prints "slurm-test-$a ready 0,1,2,3; slurm-test-$b ready 4,5,6,7" vpods

	uid=$(json .uid vpod show "slurm-test-$a")
	as_slurmctld prolog "$a" node0
	prints "$uid" json .uid vpod show "slurm-test-$a"
	expect_exit 1 "job $a has a vpod on the same nodes" as_slurmctld prolog 999 node0

	scancel "$b"
	eventually prints "slurm-test-$a ready 0,1,2,3" vpods
	as_slurmctld epilog "$b" node1
	finish "$a"
	finish "$c"
	eventually prints "" vpods

	# A requeued job gets a new vPod, even if its epilog was lost; the late epilog spares that one.
	a=$(start_job 'node[0-1]')
	uid=$(json .uid vpod show "slurm-test-$a")
	touch skip-epilog
	scontrol requeue "$a"
	eventually job_is "$a" PENDING
	rm "started-$a" skip-epilog
	scontrol update "JobId=$a" StartTime=now
	eventually test -e "started-$a"
	as_slurmctld epilog "$a" 'node[0-1]' 0
	json_is ".uid != \"$uid\" and .labels[\"slurm/run\"] == \"1\" and (.accelerators | length) == 8" \
		ualctl vpod show "slurm-test-$a" -o json
	finish "$a"
	eventually prints "" vpods
}

test_orphans_are_swept_and_nothing_else() {
	local a b before
	start_slurm
	touch skip-epilog
	a=$(start_job node0)
	finish "$a"
	prints "slurm-test-$a ready 0,1,2,3" vpods
	# The next job on those nodes clears its own way.
	b=$(start_job node0)
	prints "slurm-test-$b ready 0,1,2,3" vpods

	ualctl vpod create slurm-test-77 --accels 4
	ualctl vpod create slurm-other-78 --accels 5 --label slurm/cluster=other --label slurm/job=78
	ualctl vpod create mine --accels 6 --label slurm/cluster=test --label slurm/job=79
	before=$(vpods)
	ualctl vpod create slurm-test-82 --accels 7 --label ualink/labels-lost=true
	sweep
	prints "$before" vpods
	ualctl vpod create slurm-test-80 --accels 7 --label slurm/cluster=test --label slurm/job=80
	SQUEUE_USERS=nobody sweep
	prints "$before" vpods
	as_slurmctld epilog 77 node1
	expect_exit 1 "node1: accelerator 4 is in vpod slurm-test-77" as_slurmctld prolog 81 node1
	prints "$before" vpods

	stand_in squeue 'exit 1'
	expect_exit 1 "squeue failed" sweep
	expect_exit 1 "squeue failed" as_slurmctld prolog 82 node0
	prints "$before" vpods
	rm bin/squeue
	hash -r

	finish "$b"
	prints "$before" vpods
	sweep
	prints "mine ready 6; slurm-other-78 ready 5; slurm-test-77 ready 4" vpods

	# A job that cannot have its vPod does not start.
	scontrol update NodeName=node1 State=RESUME
	a=$(submit node1)
	eventually grep "prolog of job $a: .* is in vpod slurm-test-77" syslog
	eventually job_is "$a" PENDING
	[[ ! -e started-$a ]] || fail "job $a ran"
}

# node_is NODE "STATE REASON", a regular expression
node_is() {
	expect_match "^$2\$" "$(sinfo --noheader --nodes="$1" --format='%t %E')"
}

test_slurm_follows_the_health_of_the_fabric() {
	local job
	start_slurm 3
	# Before any sweep Slurm may choose the node, but only once.
	ualctl node drain node0
	job=$(submit --nodes=1 --exclude=cpu0,node2)
	eventually node_is node0 "drain ualink: it is drained"
	eventually job_is "$job" PENDING
	eventually scontrol update "JobId=$job" StartTime=now
	eventually test -e "started-$job"
	prints "slurm-test-$job ready 4,5,6,7" vpods
	finish "$job"

	scontrol update NodeName=node2 State=DRAIN Reason="new fans"
	sweep --every 1 &
	sim cut node node1
	sim cut node node2
	eventually node_is node1 "drain ualink: .+"
	ualctl node undrain node0
	sim restore all
	eventually node_is node0 "idle .*"
	eventually node_is node1 "idle .*"
	node_is node2 "drain new fans"
	# Debian 13's Slurm still shows the reason after this.
	scontrol update NodeName=node2 State=RESUME
	ualctl node drain node2
	eventually node_is node2 "drain ualink: it is drained"
}

test_no_job_starts_on_a_vpod_without_bandwidth() {
	local port
	start_slurm 2
	for port in 1 3 5; do sim fail link "5/$port"; done
	await_status '.links.up == 45'
	expect_exit 1 "node1: accelerator 5 can use 3 of 6 links" as_slurmctld prolog 5 'node[0-1]'
	node_is node1 "drain ualink: accelerator 5 can use 3 of 6 links"

	# Every accelerator is as weak as the next, and the two nodes have no switch in common.
	for port in {0..3}/{0,2,4} {4..7}/{1,3,5}; do sim fail link "$port"; done
	await_status '.links.up == 24 and .settled'
	expect_exit 1 "vpod slurm-test-5 has no bandwidth" as_slurmctld prolog 5 'node[0-1]'
}

# comment_of JOB
comment_of() {
	scontrol show job "$1" | sed -n 's/^   AdminComment=//p'
}

test_a_job_learns_its_vpod_and_its_faults() {
	local job
	start_slurm 3
	job=$(submit --hold --nodelist=node0,node2)
	scontrol update "JobId=$job" AdminComment="the site's own"
	scontrol release "$job"
	eventually test -e "started-$job"
	prints "UALINK_VPOD=slurm-test-$job"$'\nUALINK_VPOD_ACCELERATORS=0-3,8-11' \
		grep ^UALINK_VPOD <(sort -t= -k1,1 "environment-$job")
	sim fail link 9/2
	eventually json_is 'length > 0' ualctl event list --vpod "slurm-test-$job" --severity warning -o json
	sweep
	expect_match "own ualink-vpod=slurm-test-$job [^ ]+ ualink-fault=bandwidth 5/6: accelerator 9 " "$(comment_of "$job")"
	finish "$job"
	eventually grep "epilog of job $job: its vpod had a fault at .* accelerator 9 " syslog

	# Each task of an array has its own, even the one whose ID is the array's.
	submit --array=0-1 --nodes=1 --exclude=cpu0 >/dev/null
	for job in $((job + 1)) $((job + 2)); do
		eventually test -e "started-$job"
		grep -x "UALINK_VPOD=slurm-test-$job" "environment-$job"
		expect_match "ualink-vpod=slurm-test-$job " "$(comment_of "$job")"
	done
}

test_a_heterogeneous_job_has_one_vpod() {
	local job
	start_slurm 3
	job=$(start_job --nodelist=node0 : --nodelist=node2)
	json_is 'map(.accelerators) == [[0, 1, 2, 3, 8, 9, 10, 11]]' cat "started-$job"
	grep -x UALINK_VPOD_ACCELERATORS=0-3,8-11 "environment-$job"
	sweep
	# As if its first part alone had ended.
	SLURM_HET_JOB_ID=$job as_slurmctld epilog "$job" node0
	prints "slurm-test-$job ready 0,1,2,3,8,9,10,11" vpods
	touch "end-$job"
	eventually prints "" vpods
}

test_a_job_that_shrinks_gives_up_its_nodes() {
	local big small
	start_slurm 3
	big=$(start_job 'node[0-1]')
	scontrol update "JobId=$big" NodeList=node0
	sweep
	prints "slurm-test-$big ready 0,1,2,3" vpods
	# The next job does not wait for a sweep.
	finish "$big"
	big=$(start_job 'node[0-2]')
	scontrol update "JobId=$big" 'NodeList=node[0-1]'
	small=$(start_job node2)
	prints "slurm-test-$big ready 0,1,2,3,4,5,6,7; slurm-test-$small ready 8,9,10,11" vpods
}

# With the manual's lines for slurm.conf. Debian 12's Slurm has no block plugin.
test_a_job_stays_in_one_vpod_or_is_refused() {
	local a b lines
	start_rack 4
	ualctl vpod create train --nodes 'node[0-1]'
	ualctl vpod create serve --nodes 'node[2-3]'
	ualctl topology export --format slurm >topology.conf
	ualctl topology export --format slurm-partitions >ualink-partitions.conf
	mapfile -t lines < <(sed -n '/^TopologyPlugin=/,/^Include/p' "$TOP/Documentation/operate/schedulers.md")
	[[ $(slurmd -V) != *' 22.'* ]] || lines=("${lines[@]:1}")
	start_slurm 4 "${lines[@]}"
	[[ $(slurmd -V) == *' 22.'* ]] || expect_match 'small-serve.*node\[2-3\]' "$(scontrol show topology)"

	expect_exit 1 "[Nn]ode (count|configuration)|More processors" submit --nodes=3
	# With one node of each vPod taken, two are idle, but not together.
	a=$(start_job --nodelist=node0 --exclusive --partition=small-train)
	start_job --nodelist=node2 --exclusive --partition=small-serve
	b=$(submit --nodes=2 --exclusive)
	eventually prints Resources squeue --noheader --jobs="$b" --format=%r
	finish "$a"
	eventually test -e "started-$b"
	grep -xF 'SLURM_JOB_NODELIST=node[0-1]' "environment-$b"
}

# Enough for scontrol to expand host lists.
configure_slurm() {
	printf 'ClusterName=test\nSlurmctldHost=localhost\n' >slurm.conf
	mkdir bin
	export SLURM_CONF=$PWD/slurm.conf UALINK_SLURM_RACKS=$PWD/racks PATH=$PWD/bin:$PATH
	stand_in logger true
	stand_in scontrol "[[ \$2 != hostnames ]] || exec $(type -P scontrol) \"\$@\""
	echo "$UALCTL_SERVER" >racks
}

# rename_nodes NAME0 NAME1: what ualctl node list calls the simulated node0 and node1.
rename_nodes() {
	stand_in ualctl "set -o pipefail
		$(PATH=${PATH#*:} type -P ualctl) \"\$@\" | sed 's/\"node0\"/\"$1\"/; s/\"node1\"/\"$2\"/'"
}

# prolog_takes NODES ACCELERATORS
prolog_takes() {
	as_slurmctld prolog 5 "$1"
	prints "slurm-test-5 ready $2" vpods
	as_slurmctld epilog 5 "$1"
}

test_a_node_matches_with_or_without_its_domain() {
	configure_slurm
	start_manager small-8
	rename_nodes node0 Node1.hpc.example.org
	prolog_takes 'node[0-1]' 0,1,2,3,4,5,6,7
	prolog_takes NODE0.example.org,node1.hpc 0,1,2,3,4,5,6,7
	expect_exit 0 "no rack has node1.example.org" as_slurmctld prolog 6 node1.example.org
	expect_exit 1 "node0.a and node0.b may each be node0" as_slurmctld prolog 6 node0.a,node0.b

	rename_nodes gpu.a gpu.b
	expect_exit 1 "gpu may be gpu.a at .* or gpu.b at " as_slurmctld prolog 6 gpu
	prolog_takes gpu.b 4,5,6,7
	rename_nodes gpu.a gpu
	prolog_takes gpu 4,5,6,7

	# A second address stands for a second rack, with the same names.
	ln -s api.sock other.sock
	echo "unix:$PWD/other.sock" >>racks
	expect_exit 1 "gpu may be gpu at .*api.sock or gpu at .*other.sock" as_slurmctld prolog 6 gpu
	prints "" vpods
}

test_a_job_does_not_start_without_one_of_its_gpu_nodes() {
	configure_slurm
	start_manager small-8
	cat >>slurm.conf <<-END
		SlurmUser=$(id -un)
		AuthType=auth/none
		CredType=cred/none
		MailProg=/bin/true
		MessageTimeout=60
		StateSaveLocation=$PWD
		SlurmctldPidFile=$PWD/slurmctld.pid
		GresTypes=gpu
		NodeName=node0,lost0 NodeHostname=localhost Port=7000-7001 Gres=gpu:big:4
		NodeName=small0 NodeHostname=localhost Port=7002 Gres=gpu:small:1
		NodeName=cpu0 NodeHostname=localhost Port=7003
		PartitionName=all Nodes=ALL
	END
	slurmctld -D -c &>slurmctld.log &
	eventually sinfo
	expect_exit 1 "no rack has lost0, with the same GPUs" as_slurmctld prolog 5 node0,lost0,cpu0
	prints "" vpods
	expect_exit 0 "no rack has cpu0,small0, so" as_slurmctld prolog 5 node0,cpu0,small0
	prints "slurm-test-5 ready 0,1,2,3" vpods
}

test_the_scripts_read_ualctls_contexts() {
	configure_slurm
	unset UALINK_SLURM_RACKS
	expect_exit 1 "contexts.yaml: lists no rack" as_slurmctld prolog 5 a1
	start_racks a b
	as_slurmctld prolog 5 a1,b2
	prints '[["a",["a1"]],["b",["b2"]]]' json 'map([.rack, .nodes])' vpod list --all-contexts
	as_slurmctld epilog 5 a1,b2
	prints '[]' json . vpod list --all-contexts
	echo 'contexts: none' >"$UALCTL_CONFIG"
	expect_exit 1 "contexts.yaml:1: contexts: not a list" as_slurmctld prolog 5 a1
}

test_racks_and_host_lists() {
	local first=$UALCTL_SERVER name
	configure_slurm
	start_manager helios-72

	printf '%s\n' "unix:$PWD/dead.sock" "$first" >racks
	as_slurmctld prolog 5 'node[2-3,17]'
	prints "slurm-test-5 ready 8,9,10,11,12,13,14,15,68,69,70,71" vpods
	expect_exit 1 "a manager does not answer" as_slurmctld prolog 6 elsewhere0

	# Slurm's own parser must read our host lists.
	name=$(ualctl topology export --format slurm | sed -n 's/^BlockName=.* Nodes=//p')
	prints $'node2\nnode3\nnode17' scontrol show hostnames "$name"

	expect_exit 1 "dead.sock" as_slurmctld epilog 5 'node[2-3,17]'
	prints "" vpods

	# So must ualctl, to which padding is part of a name.
	prints '[8,9,10,11,12,13,14,15,68,69,70,71]' json .accelerators vpod create again --nodes "$name"
	refused 1 'node "node00" is unknown' ualctl vpod create padded --nodes 'node[00-01]'
}
