"""Real Triton as a target."""
