"""What people write (config, agent files, local skills): reading it, and editing it in place."""
