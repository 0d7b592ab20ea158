"""Running one task over many files. The Rust core does the work within a file, except for Parquet."""
