"""Several ops that spell out one."""
