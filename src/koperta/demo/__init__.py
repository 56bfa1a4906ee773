"""A simulated orchestrator and the small project that it works on."""
