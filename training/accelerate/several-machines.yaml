# Run on each machine, with --machine_rank and --main_process_ip. `num_processes` counts all GPUs.
# The machines must share the output folder and EGO_CAPTIONING_CACHE.
compute_environment: LOCAL_MACHINE
distributed_type: MULTI_GPU
num_machines: 2
num_processes: 16
main_process_port: 29500
rdzv_backend: static
same_network: true
