"""Sample profiles (AutoFDO and CSSPGO): their model, encodings, merge and conversions."""
