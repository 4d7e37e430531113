"""What `proflens show` prints for each kind of profile."""
