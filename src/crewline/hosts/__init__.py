"""One package for each host: it translates the host's events, wakes it and installs into it."""
