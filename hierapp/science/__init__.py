"""The methods: arrays in, arrays out. No Qt and no files."""
