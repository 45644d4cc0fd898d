format: 1
known_failures: []
