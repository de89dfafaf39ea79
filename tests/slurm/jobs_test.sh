# SPDX-License-Identifier: Apache-2.0
# shellcheck shell=bash
# The prolog, epilog and sweep, under a real slurmctld and real slurmds. Run by tests/slurm/run.
# shellcheck source=tests/cli/lib.sh
source "$TOP/tests/cli/lib.sh"

# node0 and node1 are the rack; cpu0 is in none.
start_slurm() {
	local name
	start_manager small-8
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
		SchedulerParameters=batch_sched_delay=0,sched_interval=1,sched_min_interval=0
		PrologSlurmctld=$PWD/bin/prolog
		EpilogSlurmctld=$PWD/bin/epilog
		NodeName=node[0-1],cpu0 NodeHostname=localhost Port=7000-7002
		PartitionName=all Nodes=ALL Default=YES OverSubscribe=EXCLUSIVE
	END
	slurmctld -D -c &>slurmctld.log &
	eventually scontrol ping
	for name in node0 node1 cpu0; do
		slurmd -D -N "$name" &>"$name.log" &
	done
	eventually prints 'idle 3' sinfo --noheader --format='%t %D'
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

# submit NODES: prints the ID of a job that notes the vPods as it starts, and runs until `finish`.
submit() {
	sbatch --parsable --nodelist="$1" --output=/dev/null --wrap "
		ualctl vpod list -o json >seen.\$SLURM_JOB_ID
		mv seen.\$SLURM_JOB_ID started-\$SLURM_JOB_ID
		while [ -e $PWD/slurm.conf ] && [ ! -e end-all ] && [ ! -e end-\$SLURM_JOB_ID ]; do
			sleep 0.2
		done"
}

start_job() {
	local job
	job=$(submit "$1")
	eventually test -e "started-$job"
	echo "$job"
}

finish() {
	touch "end-$1"
	eventually job_is "$1" COMPLETED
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
	"$TOP/integrations/slurm/sweep"
	prints "$before" vpods
	ualctl vpod create slurm-test-80 --accels 7 --label slurm/cluster=test --label slurm/job=80
	SQUEUE_USERS=nobody "$TOP/integrations/slurm/sweep"
	prints "$before" vpods
	as_slurmctld epilog 77 node1
	expect_exit 1 "vpod mine is in the way" as_slurmctld prolog 81 node1
	prints "$before" vpods

	stand_in squeue 'exit 1'
	expect_exit 1 "squeue failed" "$TOP/integrations/slurm/sweep"
	expect_exit 1 "squeue failed" as_slurmctld prolog 82 node0
	prints "$before" vpods
	rm bin/squeue
	hash -r

	finish "$b"
	prints "$before" vpods
	"$TOP/integrations/slurm/sweep"
	prints "mine ready 6; slurm-other-78 ready 5; slurm-test-77 ready 4" vpods

	# A job that cannot have its vPod does not start.
	a=$(submit node1)
	eventually grep "prolog of job $a: vpod mine is in the way" syslog
	eventually job_is "$a" PENDING
	[[ ! -e started-$a ]] || fail "job $a ran"
}

# Enough for scontrol to expand host lists.
configure_slurm() {
	printf 'ClusterName=test\nSlurmctldHost=localhost\n' >slurm.conf
	mkdir bin
	export SLURM_CONF=$PWD/slurm.conf UALINK_SLURM_RACKS=$PWD/racks PATH=$PWD/bin:$PATH
	stand_in logger true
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
