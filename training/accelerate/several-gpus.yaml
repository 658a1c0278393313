# One machine. Pass --num_processes for another number of GPUs.
compute_environment: LOCAL_MACHINE
distributed_type: MULTI_GPU
num_machines: 1
num_processes: 2
