"""Many runs: planning them, and carrying them out on this machine or through Slurm."""
