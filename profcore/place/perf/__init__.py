"""Put perf recordings on source lines: own samples, totals with callees, and who calls whom."""
