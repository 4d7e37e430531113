"""Place heap (MemProf) profiles on source lines.

1. `declarations` finds the source position of each frame of an indexed or YAML profile, which has
   only function GUIDs and line offsets. A raw profile arrives symbolized.
2. `contexts` indexes the allocation contexts by the call sites (`frames`) on their stacks.
3. `verdicts` classifies and adds up the contexts through a call site, under the user's thresholds.

`placer` runs steps 1 and 2 once, and step 3 for one file at a time.
"""
