"""Lessons 01 and 08: what goes to a server and what comes back. Nothing here sends anything."""
