"""The reference as a target, with its host in this process or in a child."""
