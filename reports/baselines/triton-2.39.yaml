format: 1
unclean_stop: A decoupled request whose execute failed is never released, so its model never unloads.
known_failures: []
