format: 2
known_failures: []
