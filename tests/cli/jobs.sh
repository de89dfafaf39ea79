# SPDX-License-Identifier: Apache-2.0
# shellcheck shell=bash

# run_jobs: makes more events than the manager holds in memory. Their labels fill that sooner than
# their number would. Each job has the label job=ROUND.NUMBER, and no vPod is left.
run_jobs() {
	local round i labels
	labels=$(printf "k%s: %0250d, " {1..60}{,})
	for round in {1..5}; do
		{
			echo vpods:
			for i in {1..50}; do echo "- {name: job$round.$i, accelerators: [], labels: {$labels job: '$round.$i'}}"; done
		} >jobs.yaml
		ualctl apply -f jobs.yaml --prune --timeout 300 >/dev/null
	done
	echo 'vpods: []' | ualctl apply -f - --prune --timeout 300 >/dev/null
}
