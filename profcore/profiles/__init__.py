"""What spans the kinds of profile: telling them apart, reading, merging and writing files."""
