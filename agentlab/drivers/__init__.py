"""All the waiting: the only threads, event loops, processes and requests in the core. Start with driver.py."""
