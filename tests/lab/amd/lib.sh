# SPDX-License-Identifier: Apache-2.0
# shellcheck shell=bash
# The stand-in for AMD's driver: see tests/support/amd_driver/control.c.
# Its ports are devices of the first namespace.

standin=/sys/kernel/debug/ifoe_standin
kfd=/run/amd-class/kfd/kfd

# load_standin [PARAMETER...]
load_standin() {
	busybox insmod "$UALLAB_MODULES/../../standin/$UALLAB_KERNEL/ifoe_standin.ko" "$@"
	mkdir -p "$kfd/proc"
}

# add_gpu BUS ID TAKES_VPODS NETDEV...: stations have two ports, and amdgpu has its pPod and that ID.
# KFD calls the GPU by its bus, which is 1 to 9.
add_gpu() {
	local node=$kfd/topology/nodes/$1
	echo "0000:0$1:00.1 2 ${*:3}" >"$standin/add"
	echo "$2" >"$standin/0000:0$1:00.1/ppod"
	mkdir -p "$node"
	echo "$1" >"$node/gpu_id"
	printf 'location_id %d\ndomain 0\n' $(($1 << 8)) >"$node/properties"
}

# load_back_to_back [PARAMETER...]: the node that harness.py expects.
load_back_to_back() {
	cable_back_to_back
	load_standin "$@"
	add_gpu 1 8 1 a0p{0..3}
	add_gpu 2 9 1 a1p{0..3}
}

unload_standin() {
	local hang port
	[[ -d $standin ]] || return 0
	for hang in "$standin"/*/hang; do [[ ! -e $hang ]] || echo 0 >"$hang"; done
	eventually busybox rmmod ifoe_standin
	rm -rf /run/amd-class
	for port in /sys/class/net/a0p?; do
		[[ ! -e $port ]] || echo "link del ${port##*/}"
	done | ip -batch -
}

# held BUS NAME: a line of the device's state.
held() {
	local name value
	while IFS='=' read -r name value; do
		[[ $name != "$2" ]] || echo "$value"
	done <"$standin/0000:0$1:00.1/state"
}

# holds BUS NAME VALUE
holds() {
	expect_eq "$3" "$(held "$1" "$2")" "$2"
}
