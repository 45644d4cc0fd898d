"""What pbconform needs of the operating system: processes, threads, time and files."""
