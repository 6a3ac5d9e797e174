"""What the black-box suites share: running the program, and making its inputs."""
