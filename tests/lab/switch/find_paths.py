# SPDX-License-Identifier: Apache-2.0
"""Usage: ualgnmi paths | find_paths.py TREE

Looks each leaf up in yanglint's tree diagram: its name, the module and the keys of each node above
it, and whether it can be written.
"""

import re
import sys

NODE = re.compile(r"([ |]*)[+xo]--(r[wo]) ([\w:.-]+)[?!*]?(?: +\[(.*)\])?")
PREFIXES = {"oc-eth": "openconfig-if-ethernet", "oc-vlan": "openconfig-vlan"}

known = set()
module = None
with open(sys.argv[1]) as tree:
    for line in tree:
        if line.startswith("module: "):
            module, above = line.split()[1], []
        elif line.startswith("  augment "):
            module = None  # It is shown again where it belongs.
        elif module and (node := NODE.match(line)):
            indent, access, name, keys = node.groups()
            prefix, _, name = name.rpartition(":")
            above = [(depth, step) for depth, step in above if depth < len(indent)]
            owner = PREFIXES.get(prefix, prefix) or module
            keys = "".join(f"[{key}]" for key in (keys or "").split())
            above.append((len(indent), f"/{owner}:{name}{keys}"))
            known.add("".join(step for _, step in above) + " " + access)

wanted = sys.stdin.read().splitlines()
missing = [path for path in wanted if path not in known]
print(f"{len(wanted) - len(missing)} of {len(wanted)} leaves are in the models", *missing, sep="\n")
sys.exit(bool(missing) or not wanted)
