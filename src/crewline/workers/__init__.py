"""Real hosts that Crewline runs headless, each under a supervisor that outlives the hub."""
