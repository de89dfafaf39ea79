# SPDX-License-Identifier: Apache-2.0
# shellcheck shell=bash
# For the tests that use harness.py.

# cable_back_to_back [NAMESPACE]: two accelerators of four ports.
cable_back_to_back() {
	local port
	for port in 0 1 2 3; do
		echo "link add a0p$port up type veth peer name a1p$port"
		echo "link set a1p$port up"
	done | ip ${1:+-n "$1"} -batch -
}

# Puts harness.py and the modules that it needs within Python's reach.
setup() {
	local modules=/run/node-protocol
	export PYTHONPATH=$modules:$TOP/tests/lab/contract:$TOP/tests/lab/amd PYTHONDONTWRITEBYTECODE=1
	mkdir "$modules" 2>/dev/null || return 0
	protoc -I "$TOP/proto" --python_out="$modules" ualink/node/v1/node.proto \
		ualink/telemetry/v1/{node_,}telemetry.proto
}
