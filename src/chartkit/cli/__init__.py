"""The command line: options in, a library call, print.

Every command's module is imported to build the help, so each imports the library only when it runs.
"""
