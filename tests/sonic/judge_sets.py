# SPDX-License-Identifier: Apache-2.0
"""Usage: judge_sets.py MODELS RECORD

Each CONFIG_DB that a recorded Set led to must get the same verdict from yanglint as from the
stand-in. So the Sets that it refused show that the check can fail.
"""

import collections
import json
import pathlib
import re
import subprocess
import sys
from xml.etree import ElementTree

# The module that holds each table, and the leaves that make up its key.
TABLES = {
    "PORT": ("sonic-port", ["name"]),
    "INTERFACE": ("sonic-interface", ["name"]),
    "VLAN": ("sonic-vlan", ["name"]),
    "VLAN_MEMBER": ("sonic-vlan", ["name", "port"]),
}
models, record = map(pathlib.Path, sys.argv[1:])


def to_xml(config: dict) -> str:
    modules = {}
    for table, (module, key_names) in TABLES.items():
        text = (models / f"{module}.yang").read_text()
        namespace = re.search(r'namespace\s+"(.*)"', text)[1]
        top = modules.setdefault(module, ElementTree.Element(module, xmlns=namespace))
        container = ElementTree.SubElement(top, table)
        for key, fields in config.get(table, {}).items():
            entry = ElementTree.SubElement(container, table + "_LIST")
            for name, value in [*zip(key_names, key.split("|"), strict=True), *fields.items()]:
                ElementTree.SubElement(entry, name).text = value
    return "".join(ElementTree.tostring(top, "unicode") for top in modules.values())


def complaint_about(config: dict) -> str:
    data = models / "config.xml"
    data.write_text(to_xml(config))
    files = sorted({str(models / f"{module}.yang") for module, _ in TABLES.values()})
    command = ["yanglint", "-i", "-i", "-p", models, "-t", "config", *files, data]
    result = subprocess.run(command, capture_output=True, text=True)
    errors = [line for line in result.stderr.splitlines() if " err " in line]
    return (errors or ["failed"])[0] if result.returncode else ""


def fields_of(path: list, value) -> set:
    if value is None:
        return set()
    if len(path) == 3:
        return {path[2]}
    entries = [value] if len(path) == 2 else value.values()
    return {field for entry in entries for field in entry}


written = collections.defaultdict(set)
verdicts = collections.Counter()
for line in sorted(set(record.read_text().splitlines())):
    sent = json.loads(line)
    for path, value in sent["operations"]:
        written[sent["database"], path[0]] |= fields_of(path, value)
    if sent["database"] == "CONFIG_DB":
        complaint = complaint_about(sent["result"])
        if sent["valid"] == bool(complaint):
            sys.exit(f"yanglint disagrees about {sent['operations']}: {complaint or 'it is valid'}")
        verdicts[complaint or "valid"] += 1

for (database, table), fields in sorted(written.items()):
    pattern = re.compile(rf"container\s+{table}\s")
    has_model = any(pattern.search(file.read_text()) for file in models.glob("*.yang"))
    checked = database == "CONFIG_DB" and table in TABLES
    print(database, table, *sorted(fields), "(checked)" if checked else "(no model)")
    if not checked and (has_model or database == "CONFIG_DB"):
        sys.exit(f"add {table} to TABLES")
for verdict, count in verdicts.most_common():
    print(count, verdict)
if "valid" not in verdicts or len(verdicts) < 2:
    sys.exit("the record lacks valid Sets, or invalid ones")
