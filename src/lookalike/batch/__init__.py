"""Work over many files: streams of inputs, watching, sorting, safe moves, Parquet and Dask."""
