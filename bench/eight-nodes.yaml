# For bench/measure-collectives: eight nodes of one accelerator, each with one link to one switch.
name: bench
profile: ualoe
nodes: 8
accelerators_per_node: 1
stations_per_accelerator: 1
ports_per_station: 1
switch_trays: 1
switches_per_tray: 1
port_speed: 400G
memory_per_accelerator: 432GB
