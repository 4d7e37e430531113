"""Find a source file, know which text was compiled, and follow later edits."""
