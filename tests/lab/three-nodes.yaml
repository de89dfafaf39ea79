# Two nodes keep traffic going while the third is lost: 12 accelerators, 4 switches, 48 links.
name: three
profile: ualoe
nodes: 3
accelerators_per_node: 4
stations_per_accelerator: 2
ports_per_station: 2
switch_trays: 2
switches_per_tray: 2
port_speed: 400G
memory_per_accelerator: 432GB
