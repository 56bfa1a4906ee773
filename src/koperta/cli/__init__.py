"""The commands. Each imports what it needs when it runs, to start quickly.

A command takes the parsed options. It returns its exit code, or nothing if that can only be 0.
"""
