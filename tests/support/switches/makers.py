# SPDX-License-Identifier: Apache-2.0
"""The OpenConfig leaves that the scripted target knows, and which of them each maker lacks.

tests/makers/check-models compares these with what the makers publish.
"""

from dataclasses import dataclass

PORT = "interfaces/interface"
SWITCHED = f"{PORT}/ethernet/switched-vlan"
NEIGHBOR = "lldp/interfaces/interface/neighbors/neighbor"
INSTANCE = "network-instances/network-instance"
VLAN = f"{INSTANCE}/vlans/vlan"
ENTRY = f"{INSTANCE}/fdb/mac-table/entries/entry"
ENTRY_PORT = f"{ENTRY}/interface/interface-ref"
PART = "components/component"
MODULE = f"{PART}/transceiver"
LANE = f"{MODULE}/physical-channels/channel"

LIST_KEYS = {
    PORT: ["name"],
    "lldp/interfaces/interface": ["name"],
    NEIGHBOR: ["id"],
    INSTANCE: ["name"],
    VLAN: ["vlan-id"],
    ENTRY: ["mac-address", "vlan"],
    PART: ["name"],
    LANE: ["index"],
}

# Each of these is under both config and state.
CONFIGURABLE = {
    PORT: "mtu",
    SWITCHED: "interface-mode access-vlan native-vlan trunk-vlans",
    INSTANCE: "type",
    f"{INSTANCE}/fdb": "mac-learning",
    VLAN: "vlan-id name status",
    ENTRY: "mac-address vlan",
    ENTRY_PORT: "interface",
}
STATE_ONLY = {
    "system": "hostname software-version boot-time",
    "lldp": "chassis-id",
    NEIGHBOR: "chassis-id port-id system-name",
    PORT: "oper-status transceiver physical-channel counters/in-pkts counters/out-pkts",
    f"{PORT}/ethernet": "counters/fec-corrected-blocks counters/fec-uncorrectable-blocks",
    ENTRY: "entry-type",
    PART: "type serial-no part-no temperature/instant",
    MODULE: "serial-no vendor-part fec-corrected-bits fec-corrected-blocks fec-uncorrectable-blocks"
    " pre-fec-ber/instant input-power/instant output-power/instant",
    LANE: "input-power/instant output-power/instant",
}
LEAVES = [
    f"{holder}/{side}/{name}"
    for table, side in [(CONFIGURABLE, "config"), (CONFIGURABLE, "state"), (STATE_ONLY, "state")]
    for holder, names in table.items()
    for name in names.split()
]


def is_under(path: str, top: str) -> bool:
    return f"{path}/".startswith(f"{top}/") or not top


@dataclass
class Maker:
    port_name: str  # With a place for the port's number.
    instance: str
    lacks: list  # Each path stands for all that is below it.
    needs_vlan_names: bool = False  # One for each VLAN, and none twice.
    suspends: bool = True  # If not, it stores a VLAN's status and leaves the VLAN active.


MAKERS = {
    "openconfig": Maker("swp{}", "DEFAULT", []),
    "eos": Maker(
        "Ethernet{}/1",
        "default",
        [
            f"{SWITCHED}/state",
            f"{INSTANCE}/state/type",
            f"{INSTANCE}/fdb/config",
            f"{INSTANCE}/fdb/state",
            f"{ENTRY}/config",
            f"{ENTRY_PORT}/config",
            f"{PORT}/ethernet/state/counters/fec-corrected-blocks",
            f"{PORT}/ethernet/state/counters/fec-uncorrectable-blocks",
            f"{MODULE}/state/fec-corrected-bits",
            f"{MODULE}/state/fec-corrected-blocks",
            f"{MODULE}/state/fec-uncorrectable-blocks",
            f"{MODULE}/state/pre-fec-ber",
            f"{MODULE}/state/input-power",
            f"{MODULE}/state/output-power",
        ],
    ),
    "junos": Maker(
        "et-0/0/{}",
        "DEFAULT",
        [
            f"{MODULE}/state/pre-fec-ber",
            # No deviations: Juniper's copies of the models are older than these leaves.
            f"{PORT}/ethernet/state/counters/fec-corrected-blocks",
            f"{PORT}/ethernet/state/counters/fec-uncorrectable-blocks",
            f"{MODULE}/state/fec-corrected-blocks",
        ],
        needs_vlan_names=True,
    ),
    # Only its switching: the manager refuses it before it reads the hardware's health.
    "srlinux": Maker(
        "ethernet-1/{}", "default", [SWITCHED, f"{INSTANCE}/vlans", f"{INSTANCE}/fdb"]
    ),
}
