"""Place sample profiles on source lines and functions.

A sample profile names functions and gives line offsets or pseudo probe ids, but no files. So:

1. `matching` picks the binaries that the profile describes.
2. `functions` looks the profile's names up in their debug information.
3. `records` decides which of the profile's records belong to each function of a file.
4. `lines` turns a function's offsets or probe ids into line numbers.
5. `totals` adds the samples up by line and by function.

`file` runs steps 3 to 5 for one file. `account` says where a whole profile's samples went.
"""
