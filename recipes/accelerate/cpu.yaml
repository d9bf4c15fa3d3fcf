# Two processes on one machine's CPU. accelerate starts only one for MULTI_CPU without MPI, so this says MULTI_GPU;
# pass --use_cpu to the command if the machine has a GPU. Set OMP_NUM_THREADS to cores / processes.
compute_environment: LOCAL_MACHINE
distributed_type: MULTI_GPU
num_machines: 1
num_processes: 2
main_process_ip: 127.0.0.1
main_process_port: 29672
mixed_precision: "no"
