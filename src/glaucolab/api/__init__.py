"""The functions that `import glaucolab` offers: Python's values in, data frames out.

Like a command, each is a thin layer over `workflows`, and imports what it needs when it is called.
"""
