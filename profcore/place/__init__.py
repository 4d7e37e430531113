"""Put a profile's figures on the lines and functions of one source file."""
