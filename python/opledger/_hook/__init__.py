"""What `opledger profile` puts into each Python process of a job. docs/profile.md says what it does.

The command carries these files, and those of the package that they import, and writes them to a private folder. So
nothing here may import the rest of the package, which needs the C library.
"""
