"""Place sample profiles on source lines and functions.

A sample profile names functions and gives line offsets or pseudo probe ids, but no files. So:

1. `matching` picks the binaries that the profile describes.
2. `functions` looks the profile's names up in their debug information.
3. `records` decides which of the profile's records belong to each function of a file.
4. `lines` turns a function's offsets or probe ids into line numbers.
5. `totals` adds the samples up by line and by function.

For a function that has changed since it was profiled, step 4 compares its two `outlines`: `changes`
weighs the evidence, and `alignment` lines them up by their calls. `remap` and `renames` give old
names today's spelling before step 3, and `rewrite` writes the outcome as a new profile.

`file` runs steps 3 to 5 for one file. `account` says where a whole profile's samples went.
"""
