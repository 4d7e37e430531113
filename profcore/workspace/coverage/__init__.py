"""The coverage of a workspace: all its instrumented code, whether or not it ran."""
