"""Files in, results out: batching, precision, sharding and heat maps."""
