# Kubernetes needs most of an emulated machine, so the rack is small: 8 accelerators, 2 switches.
name: small
profile: ualoe
nodes: 2
accelerators_per_node: 4
stations_per_accelerator: 2
ports_per_station: 1
switch_trays: 2
switches_per_tray: 1
port_speed: 400G
memory_per_accelerator: 432GB
